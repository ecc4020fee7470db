"""One raster: where it lies, and which of its bands show the ground."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from osgeo import gdal

from .errors import RasterError, UnknownScaleError, reason
from .geo import Space, strict_gdal
from .grid import Window
from .language import tr
from .values import Array

PRODUCT_KEY = "VESTIGIA_PRODUCT"  # in the metadata of the rasters that Vestigia writes
GAPS_KEY = "VESTIGIA_GAPS"  # in that of fetched imagery, whose gaps are ground that could not be read: why

_RGB = (gdal.GCI_RedBand, gdal.GCI_GreenBand, gdal.GCI_BlueBand)


@dataclass(frozen=True)
class Raster:
    name: str
    uri: str  # a path, or the XML of a virtual raster
    space: Space
    transform: tuple[float, ...]
    width: int
    height: int
    layout: tuple[
        Any, ...
    ]  # the number of bands, then all else that is equal between tiles that GDAL can join as they are
    bands: tuple[int, ...] = ()  # the user's choice

    @property
    def is_north_up(self) -> bool:
        return self.transform[2] == self.transform[4] == 0 and self.transform[1] > 0 > self.transform[5]

    def to_space(self, xy_px: Array) -> Array:
        matrix = np.reshape(self.transform, (2, 3))
        return xy_px @ matrix[:, 1:].T + matrix[:, 0]

    def to_pixels(self, xy: Array) -> Array:
        matrix = np.reshape(self.transform, (2, 3))
        return (xy - matrix[:, 0]) @ np.linalg.inv(matrix[:, 1:]).T

    def outline(self) -> shapely.Polygon:
        frame = shapely.box(0, 0, self.width, self.height).segmentize(max(self.width, self.height) / 16)
        return shapely.transform(frame, self.to_space)

    def pixel_m(self) -> Array:
        """A pixel's width and height on the ground, at the centre."""
        xy = self.to_space(np.array(((0, 0), (1, 0), (0, 1))) + (self.width / 2, self.height / 2))
        return self.space.distances_m(xy[:1], xy[1:])


def for_reading() -> Any:
    """GDAL's settings while rasters are opened or read."""
    return gdal.config_options(
        {
            "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",  # or each of thousands of tiles would list all the others
            "GTIFF_DIRECT_IO": "YES",  # a window of an uncompressed file is read without the rest of its rows
        }
    )


def open_dataset(uri: str) -> gdal.Dataset:
    with for_reading():
        return gdal.OpenEx(uri, gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR)


@strict_gdal()
def open_raster(
    uri: str, pixel_size_m: float | None = None, crs: str = "", name: str = "", scale_needed: bool = True
) -> Raster:
    """`crs` overrides the file's own. `pixel_size_m` gives a scale to a raster that has none."""
    name = name or Path(uri).name
    try:
        dataset = open_dataset(uri)
        if not dataset.RasterCount:
            raise RasterError(tr("{name} holds several rasters or none; name one of its subdatasets.", name=name))
        transform = dataset.GetGeoTransform(can_return_null=True)
        if transform is None and dataset.GetGCPCount():
            warped = gdal.Warp("", dataset, format="VRT", dstAlpha=True, resampleAlg="cubic")
            return open_raster(virtual_xml(warped), pixel_size_m, crs, name, scale_needed)
    except RuntimeError as error:
        raise RasterError(
            tr("{name} cannot be read as a raster ({reason}); choose another file.", name=name, reason=reason(error))
        ) from error

    space = Space.named(crs) if crs else Space.of(dataset.GetSpatialRef())
    if transform is None or transform == (0, 1, 0, 0, 0, 1):
        space, transform = Space(""), (0, 1, 0, 0, 0, -1)  # where QGIS draws a bare scan
    pixel_area = abs(transform[1] * transform[5] - transform[2] * transform[4])
    if not pixel_area > 0:
        raise RasterError(tr("{name} has pixels of no size; georeference it again.", name=name))
    if not space.wkt and (scale_needed or pixel_size_m):
        if pixel_size_m is None:
            raise UnknownScaleError(
                tr("{name} has no known scale; give its CRS, or its pixel size in metres.", name=name)
            )
        space = Space("", pixel_size_m / math.sqrt(pixel_area))
    band = dataset.GetRasterBand(1)
    layout = (dataset.RasterCount, space, band.DataType, f"{transform[1]:.9g} {transform[5]:.9g}")
    raster = Raster(
        name,
        uri,
        space,
        tuple(transform),
        dataset.RasterXSize,
        dataset.RasterYSize,
        (*layout, repr(band.GetNoDataValue()), band.GetColorInterpretation(), band.GetColorTable() and uri),
    )
    own_m = math.sqrt(raster.pixel_m().prod())
    if pixel_size_m is not None and not math.isclose(own_m, pixel_size_m, rel_tol=0.05):
        raise RasterError(
            tr(
                "{name} is georeferenced at {own_m:.3g} m a pixel, not {pixel_size_m:g} m; leave the pixel "
                "size out or correct the georeferencing.",
                name=name,
                own_m=own_m,
                pixel_size_m=pixel_size_m,
            )
        )
    return raster


def with_bands(raster: Raster, bands: Sequence[int]) -> Raster:
    count = raster.layout[0]
    if len(bands) not in (0, 1, 3) or not all(1 <= number <= count for number in bands):
        raise RasterError(
            tr(
                "{name} has bands 1 to {count}; choose one of them, or three as red, green and blue.",
                name=raster.name,
                count=count,
            )
        )
    return replace(raster, bands=tuple(bands))


@strict_gdal()
def cropped(raster: Raster, window: Window) -> Raster:
    part = gdal.Translate(
        "", open_dataset(raster.uri), format="VRT", srcWin=(window.left, window.top, *window.shape[::-1])
    )
    x, y = raster.to_space(np.array((window.left, window.top))).tolist()
    transform = (x, *raster.transform[1:3], y, *raster.transform[4:])
    return replace(raster, uri=virtual_xml(part), transform=transform, width=part.RasterXSize, height=part.RasterYSize)


def is_product(dataset: gdal.Dataset) -> bool:
    return dataset.GetMetadataItem(PRODUCT_KEY) is not None


@strict_gdal()
def is_product_file(path: Path) -> bool:
    """False for a file that cannot be opened."""
    with suppress(RuntimeError):
        return path.suffix.lower() in (".tif", ".tiff") and is_product(open_dataset(str(path)))
    return False


def virtual_xml(dataset: gdal.Dataset) -> str:
    return dataset.GetMetadata("xml:VRT")[0]


@strict_gdal()
def has_colour(raster: Raster) -> bool:
    dataset = open_dataset(raster.uri)
    band, *others = visible_bands(dataset, raster.bands)
    return bool(others or band.GetColorTable())


@strict_gdal()
def white_level(raster: Raster) -> float:
    """The top of the least usual range that holds a sample of the raster, so that 11 bits in 16 are not dark."""
    dataset = open_dataset(raster.uri)
    bands = visible_bands(dataset, raster.bands)
    if bands[0].DataType == gdal.GDT_Byte:
        return 255
    try:
        brightest = max(band.ComputeRasterMinMax(True)[1] for band in bands)
    except RuntimeError as error:
        raise RasterError(
            tr("{name} has no readable pixels ({reason}); choose another file.", name=raster.name, reason=reason(error))
        ) from error
    return next((level for level in (1, 255, 1023, 2047, 4095, 16383, 65535) if brightest <= level), brightest)


def visible_bands(dataset: gdal.Dataset, chosen: Sequence[int] = ()) -> list[gdal.Band]:
    """The `chosen`; or red, green and blue if the file names them; otherwise its first three bands, or its first."""
    if chosen:
        return [dataset.GetRasterBand(number) for number in chosen]
    bands = [dataset.GetRasterBand(number + 1) for number in range(dataset.RasterCount)]
    by_colour = {band.GetColorInterpretation(): band for band in bands}
    if all(colour in by_colour for colour in _RGB):
        return [by_colour[colour] for colour in _RGB]
    opaque = [band for band in bands if band.GetColorInterpretation() != gdal.GCI_AlphaBand]
    return opaque[:3] if len(opaque) >= 3 else bands[:1]
