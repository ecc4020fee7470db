"""Telling terrain from pictures of it, and its stored values from metres."""

from __future__ import annotations

import numpy as np
from osgeo import gdal

from ..errors import RasterError
from ..language import tr
from ..raster import Raster, is_product, open_dataset, visible_bands
from ..values import HEIGHT_UNITS, Array

_SPELLINGS = {
    "m": ("m", "meter", "meters", "metre", "metres"),
    "dm": ("dm", "decimeter", "decimetre"),
    "cm": ("cm", "centimeter", "centimeters", "centimetre", "centimetres"),
    "mm": ("mm", "millimeter", "millimeters", "millimetre", "millimetres"),
    "ft": ("ft", "foot", "feet", "international foot"),
    "us-ft": ("us-ft", "ftus", "us survey foot", "us survey feet", "foot_us"),
}
_DECLARED_UNITS = {text: HEIGHT_UNITS[unit] for unit, texts in _SPELLINGS.items() for text in texts}
_LOWEST_M = -990  # below this lie the usual undeclared voids: -999, -9999, -32768
_SAMPLE_PX = 256
_CURE = tr("choose the terrain model itself")


def height_scale(raster: Raster, unit_m: float | None) -> tuple[float, float]:
    """The factor and the offset from stored values to metres. `unit_m` overrides the file's unit."""
    dataset = open_dataset(raster.uri)
    band, *others = visible_bands(dataset, raster.bands)
    scale, offset = band.GetScale() or 1, band.GetOffset() or 0
    if others or band.GetColorTable() or is_product(dataset) or (band.DataType == gdal.GDT_Byte and scale == 1):
        raise RasterError(tr("{name} is a photo or a relief view, not heights; {cure}.", name=raster.name, cure=_CURE))
    unit_m = unit_m or _declared_unit_m(dataset, band, raster.name, scale != 1)
    return scale * unit_m, offset * unit_m


def is_heights(raster: Raster) -> bool:
    """Whether it is plainly terrain: decimals, or numbers in a stated unit, that vary as ground does."""
    try:
        refuse_unless_like_terrain(raster, height_scale(raster, None))
    except (RasterError, RuntimeError):
        return False
    return True


def in_metres(values: Array, scale: tuple[float, float]) -> Array:
    void = np.isin(values, (-9999, -32767, -32768)) if scale != (1, 0) else False
    heights = values * np.float32(scale[0]) + np.float32(scale[1]) if scale != (1, 0) else values
    heights[(heights < _LOWEST_M) | void] = np.nan
    return heights


def refuse_unless_like_terrain(raster: Raster, scale: tuple[float, float]) -> None:
    """Catches a hillshade that was saved as decimals, and centimetres taken for metres."""
    dataset = open_dataset(raster.uri)
    band = visible_bands(dataset, raster.bands)[0]
    width, height = min(raster.width, _SAMPLE_PX), min(raster.height, _SAMPLE_PX)
    places = [((raster.width - width) * n // 4, (raster.height - height) * n // 4, width, height) for n in (1, 2, 3)]
    values = np.stack([np.where(band.GetMaskBand().ReadAsArray(*at), band.ReadAsArray(*at), np.nan) for at in places])
    heights = in_metres(values.clip(-1e9, 1e9), scale)
    bends, spans = np.abs(np.diff(heights, 2)), np.abs(heights[..., 32:] - heights[..., :-32])
    if not np.isfinite(spans).any() or not np.isfinite(bends).any():
        return
    bend_m, span_m = np.nanpercentile(bends, 75), np.nanpercentile(spans, 75)
    low, middle, high = np.nanpercentile(heights, (0, 50, 100))
    if bend_m > 0.7 * max(raster.pixel_m().max(), 1) or (
        low >= 0 and middle > 0.3 and high <= 1 and span_m < 3 * bend_m
    ):
        raise RasterError(
            tr(
                "{name} looks like a hillshade or a photo, not like heights in metres; {cure}, or give its "
                "height unit.",
                name=raster.name,
                cure=_CURE,
            )
        )


def _declared_unit_m(dataset: gdal.Dataset, band: gdal.Band, name: str, is_scaled: bool) -> float:
    srs = dataset.GetSpatialRef()
    if unit_m := _DECLARED_UNITS.get(band.GetUnitType().strip().lower()):
        return unit_m
    if srs is not None and srs.IsCompound():
        return float(srs.GetTargetLinearUnits("VERT_CS"))
    if srs is not None and srs.IsProjected() and srs.GetLinearUnits() != 1:
        raise RasterError(
            tr("{name} is mapped in feet and does not say what its heights are in; give the height unit.", name=name)
        )
    if band.DataType not in (gdal.GDT_Float32, gdal.GDT_Float64) and not is_scaled:
        raise RasterError(
            tr(
                "{name} holds whole numbers in no stated unit; give the height unit or, if it is a picture, {cure}.",
                name=name,
                cure=_CURE,
            )
        )
    return 1
