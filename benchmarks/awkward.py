"""What awkward inputs cost against a plain file of the same ground, and how soon a cancel takes effect.

./run exec python -m vestigia.benchmarks.awkward ../shared/data
"""

from __future__ import annotations

import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.PyQt.QtTest import QTest

from ..engine.detect import detect
from ..engine.detector import load_detector
from ..engine.geo import strict_gdal
from ..engine.request import Request
from .desk import open_dock, start_in_dock, wait_while
from .scenes import picture_for, write_mirrored, write_tiles
from .tables import print_table, seconds

_SIDE_PX = 10_000


@strict_gdal()
def inputs_table(data: Path, folder: Path) -> None:
    picture, detector = picture_for("qanat", data), load_detector("qanat")
    plain = write_mirrored(picture, folder / "plain.tif", _SIDE_PX, 2)
    gdal.Translate(str(folder / "strips.tif"), str(plain), creationOptions=["COMPRESS=LZW"])
    gdal.Warp(str(folder / "degrees.tif"), str(plain), dstSRS="EPSG:4326", dstNodata=0, creationOptions=["TILED=YES"])
    inputs = {
        "One tiled file": plain,
        "LZW strips": folder / "strips.tif",
        "2,500 tiles": write_tiles(plain, folder / "tiles", _SIDE_PX // 50),
        "In degrees": folder / "degrees.tif",
        "Nine times as much nodata around it": write_mirrored(picture, folder / "void.tif", 31_623, 2, 0.1),
    }
    times = [seconds(partial(detect, Request([str(p)], detector, p.with_suffix(".gpkg")))) for p in inputs.values()]
    rows = [[name, f"{each:.1f} s", f"{each / times[0]:.1f}"] for name, each in zip(inputs, times, strict=True)]
    print_table(["Qanats on 100 Mpx", "Time", "Against the first"], rows)


def cancel_table(dock: Any, data: Path, folder: Path) -> None:
    rows = []
    for name in ("qanat", "relief", "beacon", "mining"):
        raster = write_mirrored(
            picture_for(name, data), folder / f"{name}.tif", 20_000, load_detector(name).resolution_m
        )
        times = []
        for after_ms in (1000, 6000):
            start_in_dock(dock, name, raster, folder / f"{name}{after_ms}.gpkg")
            QTest.qWait(after_ms)
            dock.detect.run.cancel_button.click()
            times.append(seconds(lambda: wait_while(dock.detect.run.cancel_button.isVisible)))
            wait_while(lambda: dock.workspace.jobs.running)
        rows.append([f"`{name}`", *(f"{each:.1f} s" for each in times)])
    print_table(["From Cancel to the end", "After 1 s", "After 6 s"], rows)


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        inputs_table(data, Path(folder))
        cancel_table(open_dock(), data, Path(folder))
    os._exit(0)  # Qt's objects would be destroyed in no safe order


if __name__ == "__main__":
    main(Path(sys.argv[1]))
