"""One raster: where it lies, and its pixels as grey or colour."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal

from .errors import RasterError, UnknownScaleError, reason
from .geo import Space, strict_gdal
from .grid import Window
from .values import Array

PRODUCT_KEY = "VESTIGIA_PRODUCT"  # in the metadata of the rasters that Vestigia writes

LUMINANCE = np.array((0.299, 0.587, 0.114), np.float32)
_RGB = (gdal.GCI_RedBand, gdal.GCI_GreenBand, gdal.GCI_BlueBand)
# Float files often mark voids with the type's extreme without declaring it.
_LARGEST_REAL_VALUE = 1e15


@dataclass(frozen=True)
class Raster:
    name: str
    uri: str  # a path, or the XML of a virtual raster
    space: Space
    transform: tuple[float, ...]
    width: int
    height: int
    layout: tuple[object, ...]  # equal between tiles that GDAL can join as they are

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


def open_dataset(uri: str) -> gdal.Dataset:
    # Overviews are left alone: they may be stale or made by nearest neighbour.
    dataset = gdal.OpenEx(uri, gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR)
    if dataset.RasterCount and dataset.GetRasterBand(1).GetOverviewCount():
        return gdal.OpenEx(uri, gdal.OF_RASTER, open_options=["OVERVIEW_LEVEL=NONE"])
    return dataset


@strict_gdal()
def open_raster(
    uri: str, pixel_size_m: float | None = None, crs: str = "", name: str = "", scale_needed: bool = True
) -> Raster:
    """`crs` overrides the file's own. `pixel_size_m` gives a scale to a raster that has none."""
    name = name or Path(uri).name
    try:
        dataset = open_dataset(uri)
        if not dataset.RasterCount:
            raise RasterError(f"{name} holds several rasters or none; name one of its subdatasets.")
        transform = dataset.GetGeoTransform(can_return_null=True)
        if transform is None and dataset.GetGCPCount():
            warped = gdal.Warp("", dataset, format="VRT", dstAlpha=True, resampleAlg="cubic")
            return open_raster(virtual_xml(warped), pixel_size_m, crs, name, scale_needed)
    except RuntimeError as error:
        raise RasterError(f"{name} cannot be read as a raster ({reason(error)}); choose another file.") from error

    space = Space.named(crs) if crs else Space.of(dataset.GetSpatialRef())
    if transform is None or transform == (0, 1, 0, 0, 0, 1):
        space, transform = Space(""), (0, 1, 0, 0, 0, -1)  # where QGIS draws a bare scan
    pixel_area = abs(transform[1] * transform[5] - transform[2] * transform[4])
    if not pixel_area > 0:
        raise RasterError(f"{name} has pixels of no size; georeference it again.")
    if not space.wkt and (scale_needed or pixel_size_m):
        if pixel_size_m is None:
            raise UnknownScaleError(f"{name} has no known scale; give its CRS, or its pixel size in metres.")
        space = Space("", pixel_size_m / math.sqrt(pixel_area))
    band = dataset.GetRasterBand(1)
    layout = (space, dataset.RasterCount, band.DataType, f"{transform[1]:.9g} {transform[5]:.9g}")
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
            f"{name} is georeferenced at {own_m:.3g} m a pixel, not {pixel_size_m:g} m; "
            "leave the pixel size out or correct the georeferencing."
        )
    return raster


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


def read_pixels(dataset: gdal.Dataset, window: Window, shrink: tuple[int, int], colour: bool = False) -> Array:
    """Brightness, or red, green and blue, as float32 with NaN for no data, averaged over `shrink` (columns, rows)."""
    height, width = window.shape
    place = (window.left, window.top, width, height, width // shrink[0], height // shrink[1])
    bands = visible_bands(dataset)
    palette = bands[0].GetColorTable()
    if palette is not None:
        colours = np.array([palette.GetColorEntry(index) for index in range(palette.GetCount())], np.float32)
        tones = colours[:, :3].T if colour else colours[:, :3] @ LUMINANCE
        tones = np.where(colours[:, 3] > 0, tones, np.float32(np.nan))
        pixels = tones.take(bands[0].ReadAsArray(*place).astype(np.intp), axis=-1, mode="clip")
    else:
        numbers = [band.GetBand() for band in bands]
        planes = dataset.ReadAsArray(
            *place[:4], None, *place[4:], gdal.GDT_Float32, gdal.GRIORA_Average, band_list=numbers
        )
        pixels = planes if colour or len(bands) == 1 else np.einsum("b,brc->rc", LUMINANCE, planes)
    flags = bands[0].GetMaskFlags()
    if not flags & gdal.GMF_ALL_VALID:
        masked = bands[:1] if flags & gdal.GMF_PER_DATASET else bands
        masks = [band.GetMaskBand().ReadAsArray(*place, resample_alg=gdal.GRIORA_Average) for band in masked]
        pixels[..., np.maximum.reduce(masks) == 0] = np.nan
    if bands[0].DataType in (gdal.GDT_Float32, gdal.GDT_Float64):
        pixels[np.abs(pixels) > _LARGEST_REAL_VALUE] = np.nan
    return np.stack([pixels] * 3) if colour and pixels.ndim == 2 else pixels


@strict_gdal()
def has_colour(raster: Raster) -> bool:
    dataset = open_dataset(raster.uri)
    band, *others = visible_bands(dataset)
    return bool(others or band.GetColorTable())


@strict_gdal()
def white_level(raster: Raster) -> float:
    """The top of the least usual range that holds a sample of the raster, so that 11 bits in 16 are not dark."""
    dataset = open_dataset(raster.uri)
    bands = visible_bands(dataset)
    if bands[0].DataType == gdal.GDT_Byte:
        return 255
    try:
        brightest = max(band.ComputeRasterMinMax(True)[1] for band in bands)
    except RuntimeError as error:
        raise RasterError(f"{raster.name} has no readable pixels ({reason(error)}); choose another file.") from error
    return next((level for level in (1, 255, 1023, 2047, 4095, 16383, 65535) if brightest <= level), brightest)


def visible_bands(dataset: gdal.Dataset) -> list[gdal.Band]:
    """Red, green and blue if the file names them; otherwise its first three bands, or its first."""
    bands = [dataset.GetRasterBand(number + 1) for number in range(dataset.RasterCount)]
    by_colour = {band.GetColorInterpretation(): band for band in bands}
    if all(colour in by_colour for colour in _RGB):
        return [by_colour[colour] for colour in _RGB]
    opaque = [band for band in bands if band.GetColorInterpretation() != gdal.GCI_AlphaBand]
    return opaque[:3] if len(opaque) >= 3 else bands[:1]
