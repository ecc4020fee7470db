"""Prints the terrain tables of docs/speed.md. Run it on an idle machine.

./run exec python -m vestigia.benchmarks.relief_speed ../shared/data
"""

from __future__ import annotations

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

from ..engine.detector import load_detector
from ..engine.geo import strict_gdal
from ..engine.relief.views import VIEWS
from ..engine.sample import placed
from ..engine.values import Array
from ..training.relief.scene import populate
from ..training.relief.terrain import labelled, read_sheet
from .desk import by_command, by_processing, detection_table, open_dock, seconds
from .rvt_views import RVT_VIEWS
from .tables import print_table

_PAPERS_PIXEL_M = 0.5
_TILE = "terrain/ground/test/xanten_318_5731.tif"


def views_table(heights: Array) -> None:
    """One thread each, on arrays in memory; the best of three."""
    rows = []
    for name, view in VIEWS.items():
        cells = [f"`{name}`"]
        for pixel_m in (_PAPERS_PIXEL_M, 1):
            ours, theirs = (
                min(seconds(partial(each, heights, pixel_m)) for _ in range(3)) for each in (view, RVT_VIEWS[name])
            )
            cells.append(f"{theirs / ours:.1f} ({heights.size / ours / 1e6:.0f} Mpx/s)")
        rows.append(cells)
    print_table(["Times as fast as rvt-py", "At 0.5 m", "At 1 m"], rows)


@strict_gdal()
def write_terrain(sheet: Array, path: Path, side_px: int) -> Path:
    """A real tile with archaeology simulated into one corner, mirrored out to the size."""
    land = labelled(sheet[:320, :320], False, np.random.default_rng(3))
    before = land.heights.copy()
    populate(land, with_archaeology=True)
    heights = sheet[..., 0].copy()
    heights[:320, :320] += land.heights - before
    dataset = placed(np.pad(heights, (0, side_px - len(heights)), "symmetric"), 1)
    gdal.GetDriverByName("GTiff").CreateCopy(str(path), dataset, options=["TILED=YES"]).Close()
    return path


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    sheet = read_sheet(parser.parse_args().data / _TILE)
    views_table(sheet[..., 0].copy())
    dock = open_dock()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rasters = {side**2: write_terrain(sheet, folder / f"{side}.tif", side) for side in (1000, 8000)}
        detection_table(dock, load_detector("relief"), rasters, 1)
        ways: tuple[Any, ...] = (partial(by_processing, "relief"), partial(by_command, ["relief"]))
        rows = [
            [f"{count / 1e6:g} Mpx", *(f"{seconds(partial(way, raster, folder / 'view.tif')):.1f} s" for way in ways)]
            for count, raster in rasters.items()
        ]
        print_table(["Fusion, file to file", "Processing", "Command line"], rows)
    os._exit(0)  # Qt's objects would be destroyed in no safe order


if __name__ == "__main__":
    main()
