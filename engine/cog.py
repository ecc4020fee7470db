"""Writing a cloud-optimised GeoTIFF block by block."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from osgeo import gdal

from .errors import ResultError
from .files import refuse_existing, written_whole
from .geo import Space, strict_gdal
from .grid import Window
from .language import tr
from .raster import PRODUCT_KEY, is_product_file
from .values import Array


@contextmanager
def writing_cog(
    path: Path, space: Space, grid: tuple[Window, float, tuple[float, float]], bands: Sequence[str]
) -> Iterator[Callable[[Window, Array], None]]:
    """`grid` is a window, a pixel size and an origin. Only a raster that Vestigia wrote is replaced."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise ResultError(tr("{name} is not a GeoTIFF name; end it in .tif.", name=path.name))
    if not is_product_file(path):
        refuse_existing(path)
    window, pixel_m, (x, y) = grid
    west, _, _, north = window.bounds(pixel_m)
    with written_whole(path) as draft, strict_gdal():
        options = ["TILED=YES", "SPARSE_OK=YES", "INTERLEAVE=BAND", "BIGTIFF=IF_SAFER"]
        tiles = gdal.GetDriverByName("GTiff").Create(
            f"{draft}.tiles", *window.shape[::-1], len(bands), gdal.GDT_Float32, options
        )
        try:
            tiles.SetGeoTransform((x + west, pixel_m, 0, y + north, 0, -pixel_m))
            tiles.SetProjection(space.wkt)
            tiles.SetMetadataItem(PRODUCT_KEY, "yes")
            for number, name in enumerate(bands, 1):
                tiles.GetRasterBand(number).SetDescription(name)
                tiles.GetRasterBand(number).SetNoDataValue(np.nan)

            def write(block: Window, values: Array) -> None:
                tiles.WriteArray(np.ascontiguousarray(values), block.left - window.left, block.top - window.top)
                tiles.FlushCache()

            yield write
            options = ["COMPRESS=ZSTD", "LEVEL=1", "PREDICTOR=YES", "RESAMPLING=AVERAGE", "NUM_THREADS=ALL_CPUS"]
            gdal.GetDriverByName("COG").CreateCopy(str(draft), tiles, options=[*options, "BIGTIFF=IF_SAFER"]).Close()
        finally:
            tiles.Close()
    Path(f"{path}.aux.xml").unlink(missing_ok=True)  # the statistics of the raster that was replaced
