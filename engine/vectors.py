"""Vector files that users bring: survey areas, labels, registers."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from osgeo import gdal

from .errors import VectorError, reason
from .geo import Space, polygons_of, strict_gdal
from .language import tr
from .values import Array


@dataclass(frozen=True)
class Shapes:
    """Geometries, the space they are in, and each one's attributes."""

    name: str
    space: Space
    geometries: Array
    attributes: list[dict[str, Any]]

    def within(self, space: Space) -> Array:
        return self.taken_as(space).shapes_to(space, self.geometries)

    def polygons(self) -> shapely.MultiPolygon:
        area = polygons_of(shapely.union_all([polygons_of(shape) for shape in self.geometries]))
        if area.is_empty:
            raise VectorError(
                tr("{name} holds no polygons; choose a polygon layer as the survey area.", name=self.name)
            )
        return area

    def area_under(self, frame_m: shapely.Polygon, imagery: Space, metric: Space) -> shapely.MultiPolygon:
        """The part of all polygons inside `frame_m`, in `metric`."""
        area, space = self.polygons(), self.taken_as(imagery)
        frame = metric.shapes_to(space, frame_m)
        # Edges get extra points, since they bend in another CRS.
        return polygons_of(space.shapes_to(metric, area.intersection(frame).segmentize(frame.length / 400)))

    def taken_as(self, other: Space) -> Space:
        """Over a bare scan, coordinates are taken as they stand."""
        if other.wkt and not self.space.wkt:
            raise VectorError(tr("{name} has no CRS; assign it one.", name=self.name))
        return self.space if other.wkt else other


@strict_gdal()
def read_shapes(source: str) -> Shapes:
    """`source` is a file with one layer, or `FILE|layername=NAME` as QGIS writes it."""
    path, _, layer_name = source.partition("|layername=")
    name = Path(path).name
    try:
        dataset = gdal.OpenEx(path, gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR)
        layers = [dataset.GetLayer(index) for index in range(dataset.GetLayerCount())]
        layers = [layer for layer in layers if layer.GetLayerDefn().GetGeomFieldCount()]
        names = ", ".join(layer.GetName() for layer in layers) or "none"
        if layer_name:
            layers = [layer for layer in layers if layer.GetName() == layer_name]
        elif len(layers) > 1:
            layers = [layer for layer in layers if layer.GetFeatureCount()]
        if len(layers) != 1:
            raise VectorError(
                tr(
                    "Name one layer of {name} with geometry, as '{name}|layername=NAME' (it has: {names}).",
                    name=name,
                    names=names,
                )
            )
        features = [feature for feature in layers[0] if feature.GetGeometryRef()]
        shapes = [bytes(feature.GetGeometryRef().GetLinearGeometry().ExportToIsoWkb()) for feature in features]
        geometries = shapely.force_2d(shapely.from_wkb(np.array(shapes, object)))
        kept = np.flatnonzero(~shapely.is_empty(geometries))
        return Shapes(name, Space.of(layers[0].GetSpatialRef()), geometries[kept], [features[i].items() for i in kept])
    except (RuntimeError, shapely.errors.GEOSException) as error:
        raise VectorError(
            tr(
                "{name} cannot be read as a vector layer ({reason}); choose another file.",
                name=name,
                reason=reason(error),
            )
        ) from error
