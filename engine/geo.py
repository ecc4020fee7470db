"""Coordinate spaces, and true metres in any of them."""

from __future__ import annotations

import math
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import shapely
from osgeo import gdal, ogr, osr

from .errors import VectorError, reason
from .language import tr
from .values import Array

# A projection is searched in as it is if its metre is this close to a true one.
_SCALE_TOLERANCE = 0.005

# PROJ may be set to fetch datum grids on demand, which would tell a server where the survey is.
osr.SetPROJEnableNetwork(False)
# GDAL 3.8 asks for a choice for the whole process, though `strict_gdal` makes one for each call.
warnings.filterwarnings("ignore", r"Neither \w+.UseExceptions", FutureWarning)


@contextmanager
def strict_gdal() -> Iterator[None]:
    """GDAL raises in this thread, without changing how it behaves for other plugins."""
    gdal.ErrorReset()  # GDAL 3.8 raises its last error again whenever this choice changes
    with gdal.ExceptionMgr(), ogr.ExceptionMgr(), osr.ExceptionMgr(), gdal.quiet_errors():
        try:
            yield
        finally:
            gdal.ErrorReset()


@dataclass(frozen=True)
class Space:
    """A CRS, in x, y order. Without one (a bare scan), only the length of its unit is known."""

    wkt: str
    metres_per_unit: float = 1.0

    @classmethod
    def of(cls, srs: osr.SpatialReference | None, metres_per_unit: float = 1.0) -> Space:
        if srs is None or not (srs.IsProjected() or srs.IsGeographic()):
            return cls("", metres_per_unit)
        if srs.GetName().startswith("Undefined"):  # GeoPackage's way of saying none
            return cls("", metres_per_unit)
        return cls(srs.ExportToWkt(["FORMAT=WKT2_2019"]))

    @classmethod
    @lru_cache(64)
    @strict_gdal()
    def named(cls, name: str) -> Space:
        """From `EPSG:4326`, WKT or a PROJ string."""
        srs = osr.SpatialReference()
        try:
            if re.match(r"\s*(ESRI::)?\s*(https?:|/vsi)", name, re.IGNORECASE):  # GDAL would fetch it
                raise RuntimeError
            srs.SetFromUserInput(name)
        except RuntimeError as error:
            raise VectorError(tr("'{name}' is not a known CRS; give a code such as EPSG:4326.", name=name)) from error
        return cls.of(srs)

    @strict_gdal()
    def srs(self) -> osr.SpatialReference | None:
        if not self.wkt:
            return None
        srs = osr.SpatialReference(self.wkt)
        srs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
        return srs

    @strict_gdal()
    def to(self, other: Space, xy: Array) -> Array:
        """`xy` in the other space."""
        if self == other or len(xy) == 0:
            return xy
        if not self.wkt and not other.wkt:
            return xy * (self.metres_per_unit / other.metres_per_unit)
        if not self.wkt or not other.wkt:
            raise VectorError(
                tr("Data without a CRS cannot be combined with data that has one; assign the missing CRS.")
            )
        try:
            moved = np.array(_transformation(self, other, threading.get_ident()).TransformPoints(xy))
            if not np.isfinite(moved).all():
                raise ValueError(tr("out of range"))
        except (RuntimeError, ValueError) as error:
            raise VectorError(
                tr(
                    "Coordinates do not fit their CRS ({reason}); check that the right CRS is assigned.",
                    reason=reason(error),
                )
            ) from error
        return moved[:, :2]

    def shapes_to(self, other: Space, shapes: Any) -> Any:
        return shapely.transform(shapes, lambda xy: self.to(other, xy))

    def distances_m(self, start: Array, end: Array) -> Array:
        """Along the ground, for points up to some tens of kilometres apart."""
        if not self.wkt:
            return np.linalg.norm(end - start, axis=1) * self.metres_per_unit
        return np.linalg.norm(self._geocentric(end) - self._geocentric(start), axis=1)

    def lengths_m(self, lines: Any) -> Array:
        parts, line = shapely.get_parts(lines, return_index=True)
        xy, part = shapely.get_coordinates(parts, return_index=True)
        joined = part[1:] == part[:-1]
        steps_m = self.distances_m(xy[:-1][joined], xy[1:][joined])
        return np.bincount(line[part[1:][joined]], steps_m, len(lines))

    def areas_m2(self, polygons: Any) -> Array:
        metric = self.metric_near(shapely.get_coordinates(polygons))
        return shapely.area(self.shapes_to(metric, polygons))

    @strict_gdal()
    def metric_near(self, xy: Array) -> Space:
        """This space if its unit is a true metre around `xy`, otherwise the UTM zone there."""
        srs = self.srs()
        if srs is None:
            return Space("")
        if len(xy) == 0:
            return self
        centre = np.median(xy, axis=0)[None]
        if srs.IsProjected():
            steps = np.array([(1, 0), (0, 1), (math.sqrt(0.5), math.sqrt(0.5))])
            if np.abs(self.distances_m(centre, centre + steps) - 1).max() < _SCALE_TOLERANCE:
                return self
        longitude, latitude = self.to(wgs84(), centre)[0]
        zone = int((longitude + 180) // 6) % 60 + 1
        return Space.named(f"EPSG:{(32600 if latitude >= 0 else 32700) + zone}")

    def place(self, xy: Array) -> str:
        """For a message."""
        if not self.wkt:
            return tr("{xy:,.0f} m right of and {xy2:,.0f} m below the corner", xy=xy[0], xy2=-xy[1])
        longitude, latitude = self.to(wgs84(), np.array([xy]))[0]
        return f"{abs(latitude):.4f}° {'NS'[int(latitude < 0)]}, {abs(longitude):.4f}° {'EW'[int(longitude < 0)]}"

    def _geocentric(self, xy: Array) -> Array:
        longitude, latitude = np.radians(self.to(wgs84(), xy)).T
        eccentricity2 = 0.00669437999
        radius = 6378137 / np.sqrt(1 - eccentricity2 * np.sin(latitude) ** 2)
        ring = radius * np.cos(latitude)
        height = radius * (1 - eccentricity2) * np.sin(latitude)
        return np.column_stack((ring * np.cos(longitude), ring * np.sin(longitude), height))


@lru_cache(64)
def _transformation(source: Space, target: Space, thread: int) -> osr.CoordinateTransformation:
    """Making one takes milliseconds, and two threads cannot share it."""
    return osr.CoordinateTransformation(source.srs(), target.srs())


@cache
def wgs84() -> Space:
    return Space.named("EPSG:4326")


def polygons_of(shape: Any) -> shapely.MultiPolygon:
    """A valid multipolygon, without the stray lines and points that overlays leave."""
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shape)))
    return shapely.MultiPolygon([part for part in parts if part.geom_type == "Polygon" and not part.is_empty])
