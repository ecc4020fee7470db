"""Inputs of any size for the speed benchmarks: one picture, mirrored out."""

from __future__ import annotations

import shutil
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array
from PIL import Image

from ..engine.geo import Space, strict_gdal
from ..engine.samples.qanats import CORNER, CRS, generate_sample
from ..engine.values import Array
from ..training.relief.scene import populate
from ..training.relief.terrain import labelled, read_sheet

TERRAIN = "terrain/ground/test/xanten_318_5731.tif"
_ROWS_AT_ONCE = 1024


def picture_for(detector: str, data: Path) -> Array:
    """Real ground, with generated features where the data has none."""
    if detector == "relief":
        sheet = read_sheet(data / TERRAIN)
        land = labelled(sheet[:320, :320], False, np.random.default_rng(3))
        before = land.heights.copy()
        populate(land, with_archaeology=True)
        sheet[:320, :320, 0] += land.heights - before
        return sheet[..., 0]
    path = min(data.glob("uav/train/*.jpg" if detector == "mining" else "aerial/test/*.tif"))
    grey = np.array(Image.open(path).convert("L"))
    if detector == "qanat":
        grey = np.pad(grey, [(0, max(1200 - side, 0)) for side in grey.shape], "symmetric")
        grey[:160, :500] = generate_sample(500, 160, seed=7).grey
    return grey


@strict_gdal()
def write_mirrored(picture: Array, path: Path, side_px: int, pixel_m: float, filled: float = 1) -> Path:
    """A tiled, compressed GeoTIFF. Only the top share `filled` of it has data."""
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(picture.dtype)
    options = ["TILED=YES", "COMPRESS=ZSTD", "ZSTD_LEVEL=1", "BIGTIFF=IF_SAFER"]
    rows, columns = (np.pad(np.arange(side), (0, side_px), "symmetric")[:side_px] for side in picture.shape)
    with gdal.GetDriverByName("GTiff").Create(str(path), side_px, side_px, 1, kind, options) as dataset:
        dataset.SetGeoTransform((CORNER[0], pixel_m, 0, CORNER[1], 0, -pixel_m))
        dataset.SetSpatialRef(Space.named(CRS).srs())
        if filled < 1:
            dataset.GetRasterBand(1).SetNoDataValue(0)
        rows = rows[: round(side_px * filled)]
        for top in range(0, len(rows), _ROWS_AT_ONCE):
            dataset.WriteArray(picture[rows[top : top + _ROWS_AT_ONCE]].take(columns, 1), 0, top)
            dataset.FlushCache()
    return path


@strict_gdal()
def write_tiles(raster: Path, folder: Path, side_px: int) -> Path:
    folder.mkdir()
    dataset = gdal.Open(str(raster))
    for top in range(0, dataset.RasterYSize, side_px):
        for left in range(0, dataset.RasterXSize, side_px):
            gdal.Translate(str(folder / f"{top}_{left}.tif"), dataset, srcWin=(left, top, side_px, side_px))
    return folder


def write_flight(data: Path, folder: Path, count: int) -> Path:
    """Copies of a real photo with its EXIF, enlarged to 12 Mpx."""
    folder.mkdir()
    with Image.open(min(data.glob("uav/train/*.jpg"))) as image:
        image.resize((4000, 3000)).save(folder / "0.jpg", quality=92, exif=image.getexif())
    for number in range(1, count):
        shutil.copy(folder / "0.jpg", folder / f"{number}.jpg")
    return folder
