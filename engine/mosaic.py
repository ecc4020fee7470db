"""Finding a folder's tiles, and joining the tiles of one product so that their seams do not show."""

from __future__ import annotations

import glob
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array

from .errors import RasterError
from .files import files_under
from .geo import strict_gdal
from .language import tr
from .raster import Raster, for_reading, is_product_file, open_dataset, open_raster, virtual_xml
from .values import Array

MOSAIC_OPENING = "<VRTDataset"

_SUFFIXES = (".tif", ".tiff", ".asc", ".xyz", ".img", ".jp2", ".bil", ".flt", ".dem")
_PICTURES = (".jpg", ".jpeg", ".png")
_SIDECARS = (".xml", ".ovr", ".msk", ".aux", ".prj", ".hdr", ".wld", ".tfw", ".jgw", ".pgw", ".j2w")

HeightScale = tuple[float, float] | None


@dataclass(frozen=True)
class Part:
    raster: Raster
    pixel_m: Array
    height_scale: HeightScale


def is_local(uri: str) -> bool:
    return not uri.startswith(MOSAIC_OPENING) and os.path.exists(uri)  # noqa: PTH110 (Path raises on a long address)


def absolute(uri: str) -> str:
    """A path or a pattern as it reads from any folder."""
    is_path = is_local(uri) or ("*" in uri and "://" not in uri and not uri.startswith(MOSAIC_OPENING))
    return str(Path(uri).resolve()) if is_path else uri


def matching(name: str) -> list[str]:
    """What a name with * or ? stands for. Windows' command line leaves that to programs."""
    if name.startswith(MOSAIC_OPENING) or not ("*" in name or "?" in name) or "://" in name or is_local(name):
        return [name]
    names = sorted(glob.glob(name.replace("[", "[[]"), recursive=True))  # noqa: PTH207 (it may be absolute)
    names = [each for each in names if Path(each).suffix.lower() not in _SIDECARS and not is_product_file(Path(each))]
    if not names:
        raise RasterError(tr("No raster matches {name}; check the folder and the pattern.", name=name))
    return names


@strict_gdal()
def expanded(uri: str) -> list[str]:
    """A folder stands for the rasters in and under it, except those that Vestigia wrote."""
    if uri.startswith(MOSAIC_OPENING):  # as the dock shows tiles in QGIS
        return [name for name in open_dataset(uri).GetFileList() if not name.startswith(MOSAIC_OPENING)]
    path = Path(uri)
    if not path.exists():
        return [uri]
    if not path.is_dir() or (path / "hdr.adf").exists():  # an ArcInfo grid is a folder
        return [str(path.resolve())]
    tiles = [str(file) for file in files_under(path.resolve(), _SUFFIXES) if not is_product_file(file)]
    tiles = tiles or [str(file) for file in files_under(path.resolve(), _PICTURES)]  # else they are previews
    if not tiles:
        raise RasterError(
            tr(
                "{name} holds no raster ({names}); unpack the tiles, or name them.",
                name=path.name,
                names=", ".join(_SUFFIXES + _PICTURES),
            )
        )
    return tiles


@strict_gdal()
def join_tiles(
    rasters: Sequence[Raster], scales: Sequence[HeightScale], pixel_size_m: float | None, crs: str
) -> list[Part]:
    groups: dict[tuple[object, HeightScale], list[Raster]] = defaultdict(list)
    for raster, scale in zip(rasters, scales, strict=True):
        west, width, _, north, _, height = raster.transform
        phase = tuple(round(cells % 1, 2) % 1 for cells in (west / (width or 1), north / (height or 1)))
        groups[(raster.layout, phase) if raster.is_north_up else raster.uri, scale].append(raster)
    parts = []
    for (_, scale), tiles in groups.items():
        raster = tiles[0]
        if len(tiles) > 1:
            uris = [tile.uri for tile in tiles]
            with for_reading():
                mosaic = gdal.BuildVRT("", uris, strict=True, allowProjectionDifference=True, **_gap_options(raster))
            name = tr("{name} or a tile beside it", name=raster.name)
            joined = open_raster(virtual_xml(mosaic), pixel_size_m, crs or raster.space.wkt, name)
            raster = replace(joined, bands=raster.bands)
        parts.append(Part(raster, raster.pixel_m(), scale))
    return parts


def _gap_options(tile: Raster) -> dict[str, object]:
    """How to mark the gaps between tiles that have no mask of their own."""
    dataset = open_dataset(tile.uri)
    band = dataset.GetRasterBand(1)
    if not band.GetMaskFlags() & gdal.GMF_ALL_VALID:
        return {}
    if band.DataType in (gdal.GDT_Byte, gdal.GDT_UInt16):  # GDAL heeds an alpha band of no other type
        return {"addAlpha": True}
    dtype = np.dtype(gdal_array.GDALTypeCodeToNumericTypeCode(band.DataType))
    return {"VRTNodata": "nan" if dtype.kind == "f" else str(np.iinfo(dtype).max)}
