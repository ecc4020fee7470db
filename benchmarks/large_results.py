"""What many features cost. Run it on an idle machine.

./run exec python -m vestigia.benchmarks.large_results
"""

from __future__ import annotations

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsProject

from ..engine.confidence import confidence
from ..engine.decode import Block, stitched
from ..engine.detector import load_detector
from ..engine.field.export import export
from ..engine.field.merge import merge_field_file
from ..engine.geo import Space
from ..engine.grid import Window
from ..engine.points import Points
from ..engine.report.page import write_report
from ..engine.request import Request, run_row
from ..engine.result.file import extending
from ..engine.result.lines import relink_file
from ..engine.result.runs import add_run
from ..engine.samples.qanats import CORNER, CRS, generate_sample
from ..engine.search import Findings
from ..engine.store import store
from .desk import by_dock, open_dock, wait_while
from .scenes import write_mirrored
from .tables import print_table, seconds


def large_result_table(dock: Any, folder: Path) -> None:
    result, review, workspace = folder / "crowded.gpkg", dock.review, dock.workspace
    raster = write_mirrored(generate_sample(1000, 1600, seed=7).grey, folder / "crowded.tif", 16_800, 2)
    stalls: list[float] = []
    times = {"Detect, save and show": seconds(lambda: stalls.append(by_dock(dock, "qanat", raster, result)))}
    times["Longest stall meanwhile"] = stalls[0]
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


def save(request: Request, points: Points) -> None:
    detector, space, ground = (
        request.detector,
        Space.named(CRS),
        shapely.multipoints(points.xy_m[::20]).envelope.buffer(900),
    )
    points, boxes, regions = stitched([Block(Window(0, 0, 0, 0), points=points)], detector)
    findings = Findings(points, confidence(points, detector), boxes, regions, ground, {"searched": ground}, "", False)
    with extending(request.output, space) as result:
        run = add_run(result, run_row(request) | {"source": "", "source_hash": ""})
        store(result, run, detector, findings, metric=space, class_numbers=[0], min_confidence=0, outlines=False)


def saving_table(folder: Path) -> None:
    """From what the blocks give to the closed file."""
    rng, detector, rows = np.random.default_rng(0), load_detector("qanat"), []
    for count in (10_000, 100_000, 1_000_000):
        starts = rng.uniform(0, 120 * count**0.5, (count // 20, 1, 2))
        headings = rng.uniform(0, 2 * np.pi, (count // 20, 1)) + rng.normal(0, 0.08, (count // 20, 20)).cumsum(1)
        xy_m = (starts + 28 * np.stack((np.cos(headings), np.sin(headings)), 2).cumsum(1)).reshape(-1, 2)
        points = Points(xy_m + CORNER, rng.uniform(0.3, 1, count), rng.uniform(14, 20, count))
        request = Request([], detector, folder / f"{count}.gpkg")
        taken = seconds(partial(save, request, points))
        rows.append([f"{count:,}", f"{taken:.1f} s", f"{1e6 * taken / count:.0f} µs"])
    print_table(["Shafts scored, linked and saved", "Time", "Each"], rows)


def main() -> None:
    dock = open_dock()
    with tempfile.TemporaryDirectory() as folder:
        large_result_table(dock, Path(folder))
        saving_table(Path(folder))
    os._exit(0)  # Qt's objects would be destroyed in no safe order


if __name__ == "__main__":
    main()
