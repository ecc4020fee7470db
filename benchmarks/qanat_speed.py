"""Prints the qanat tables of docs/speed.md. Run it on an idle machine.

./run exec python -m vestigia.benchmarks.qanat_speed
"""

from __future__ import annotations

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal
from qgis.core import QgsProject

from ..engine.confidence import confidence
from ..engine.detector import load_detector
from ..engine.field.export import export
from ..engine.field.merge import merge_field_file
from ..engine.geo import strict_gdal
from ..engine.linking import link
from ..engine.points import Points
from ..engine.report.page import write_report
from ..engine.result.lines import relink_file
from ..engine.sample import CORNER, Sample, generate_sample, write_sample
from .desk import by_dock, detection_table, open_dock, seconds, wait_while
from .tables import print_table

_CORONA_PIXEL_M = 2.75


def write_scene(path: Path, side_px: int, crowded: bool) -> Path:
    """About 5 shafts per km², or 90 if `crowded`, at CORONA's pixel size."""
    tile = generate_sample(1000, 1600, seed=7).grey
    if not crowded:
        tile[160:] = np.resize(np.concatenate((tile[:24], tile[23::-1])), tile[160:].shape)
        tile[:, 500:] = np.resize(tile[160:, 500:], tile[:, 500:].shape)
    write_sample(Sample(np.tile(tile, (side_px // 1600 + 1, side_px // 1000 + 1))[:side_px, :side_px], []), path)
    with strict_gdal(), gdal.Open(str(path), gdal.GA_Update) as dataset:
        dataset.SetGeoTransform((CORNER[0], _CORONA_PIXEL_M, 0, CORNER[1], 0, -_CORONA_PIXEL_M))
    return path


def large_result_table(dock: Any, folder: Path) -> None:
    result, review, workspace = folder / "crowded.gpkg", dock.review, dock.workspace
    raster = write_scene(folder / "crowded.tif", 16_800, crowded=True)
    times = {"Detect, save and show": seconds(partial(by_dock, dock, "qanat", raster, result))}
    dock.tabs.setCurrentIndex(1)
    review.start()
    canvas = workspace.iface.mapCanvas()

    def decide() -> None:
        drawn: list[bool] = []
        connection = canvas.mapCanvasRefreshed.connect(lambda: drawn.append(True))
        review.buttons["accepted"].click()
        wait_while(lambda: not drawn)
        canvas.mapCanvasRefreshed.disconnect(connection)

    steps = [seconds(decide) for _ in range(60)]
    times["Key to next feature drawn, median"], times["The same, 95th percentile"] = np.quantile(steps, (0.5, 0.95))
    count = len(workspace.catalogue.rows)
    QgsProject.instance().clear()
    times["Relink"] = seconds(partial(relink_file, result))
    times["Export"] = seconds(partial(export, result, folder / "field.gpkg"))
    times["Merge"] = seconds(partial(merge_field_file, result, folder / "field.gpkg"))
    times["Report"] = seconds(partial(write_report, result, folder / "report.html"))
    print_table([f"A result of {count:,} shafts", "Time"], [[name, f"{each:.3g} s"] for name, each in times.items()])


def linking_table() -> None:
    rng, detector, rows = np.random.default_rng(0), load_detector("qanat"), []
    for count in (10_000, 100_000, 1_000_000):
        starts = rng.uniform(0, 120 * count**0.5, (count // 20, 1, 2))
        headings = rng.uniform(0, 2 * np.pi, (count // 20, 1)) + rng.normal(0, 0.08, (count // 20, 20)).cumsum(1)
        xy_m = (starts + 28 * np.stack((np.cos(headings), np.sin(headings)), 2).cumsum(1)).reshape(-1, 2)
        points = Points.joined([Points(xy_m, rng.uniform(0.3, 1, count), rng.uniform(14, 20, count))])
        taken = seconds(partial(confidence, points, detector)) + seconds(partial(link, points))
        rows.append([f"{count:,}", f"{taken:.1f} s", f"{1e6 * taken / count:.0f} µs"])
    print_table(["Candidates scored and linked", "Time", "Each"], rows)


def main() -> None:
    dock = open_dock()
    with tempfile.TemporaryDirectory() as folder:
        rasters = {side**2: write_scene(Path(folder) / f"{side}.tif", side, crowded=False) for side in (1000, 10_000)}
        detection_table(dock, load_detector("qanat"), rasters, _CORONA_PIXEL_M)
        large_result_table(dock, Path(folder))
    linking_table()
    os._exit(0)  # Qt's objects would be destroyed in no safe order


if __name__ == "__main__":
    main()
