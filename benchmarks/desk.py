"""A QGIS window with the plugin in it, a stopwatch, and the three ways to run a job."""

from __future__ import annotations

import os
import subprocess  # nosec B404
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback, QgsProject, QgsRasterLayer
from qgis.gui import QgsLayerTreeMapCanvasBridge, QgsMessageBar
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest

from .. import classFactory
from ..engine.detector import Detector, load_detector
from ..engine.session import Session
from .tables import print_table


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def open_dock() -> Any:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from qgis.testing import start_app
    from qgis.testing.mocked import get_iface

    start_app(cleanup=False)
    iface = get_iface()
    iface.messageBar.return_value = QgsMessageBar()
    iface.activeLayer.return_value = None
    window, canvas = iface.mainWindow(), iface.mapCanvas()
    QgsLayerTreeMapCanvasBridge(QgsProject.instance().layerTreeRoot(), canvas, window)
    plugin = classFactory(iface)
    plugin.initGui()
    plugin.show_dock()
    window.setCentralWidget(canvas)
    window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, plugin.dock)
    window.resize(1366, 768)
    window.show()
    plugin.dock.plugin = plugin  # QGIS holds a plugin; here nothing else would
    return plugin.dock


def wait_while(busy: Callable[[], Any]) -> float:
    """Returns the longest time for which the window did not respond."""
    longest = 0.0
    while busy():
        longest = max(longest, seconds(lambda: QTest.qWait(2)))
    return longest


def by_dock(dock: Any, detector: str, raster: Path, output: Path) -> None:
    QgsProject.instance().clear()
    dock.detect.detector.setCurrentText(load_detector(detector).title)
    dock.detect.from_folder.setChecked(raster.is_dir())
    if raster.is_dir():
        dock.detect.folder.setFilePath(str(raster))
    else:
        dock.detect.raster.setLayer(QgsProject.instance().addMapLayer(QgsRasterLayer(str(raster))))
    dock.detect.output.setFilePath(str(output))
    dock.detect.run_button.click()
    wait_while(lambda: dock.workspace.jobs.running)


def by_processing(name: str, raster: Path, output: Path) -> None:
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"vestigia:{name}")
    parameters = {"FOLDER" if raster.is_dir() else "INPUT": str(raster), "OUTPUT": str(output)}
    algorithm.run(parameters, QgsProcessingContext(), QgsProcessingFeedback(), catchExceptions=False)


def by_command(words: list[str], raster: Path, output: Path) -> None:
    command = [sys.executable, "-m", "vestigia", *words, str(raster), "-o", str(output)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)  # nosec B603


def three_ways(dock: Any, detector: Detector, source: Path) -> list[float]:
    """Seconds through the dock, Processing and the command line."""
    ways: tuple[Any, ...] = (
        partial(by_dock, dock, detector.name),
        partial(by_processing, f"detect_{detector.name}"),
        partial(by_command, ["detect", "--detector", detector.name]),
    )
    return [seconds(partial(way, source, source.with_suffix(f".{n}.gpkg"))) for n, way in enumerate(ways)]


def detection_table(dock: Any, detector: Detector, rasters: dict[int, Path], pixel_m: float) -> None:
    """`rasters` are keyed by their pixels. Each time comes with its speed as a share of the bare session's."""
    session, block = Session(detector), np.random.default_rng(0).random((1024, 1024), np.float32)
    windows = list(block.reshape(-1, detector.window_px or 1024, detector.window_px or 1024))
    run = partial(session.run_windows, windows, False) if detector.window_px else partial(session.run, block)
    bare_px_per_s = block.size / np.median([seconds(run) for _ in range(30)])
    rows = []
    for count, raster in rasters.items():
        bare_s = count * (pixel_m / detector.resolution_m) ** 2 / bare_px_per_s
        times = three_ways(dock, detector, raster)
        rows.append([f"{count / 1e6:g} Mpx", *(f"{each:.1f} s ({bare_s / each:.0%})" for each in times)])
    print(f"The bare session: {bare_px_per_s / 1e6:.0f} Mpx/s")
    print_table(["Detection", "Dock", "Processing", "Command line"], rows)
