"""A QGIS window with the plugin in it, and the three ways to run a job."""

from __future__ import annotations

import os
import subprocess  # nosec B404
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback, QgsProject, QgsRasterLayer
from qgis.gui import QgsLayerTreeMapCanvasBridge, QgsMessageBar
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest

from .. import classFactory
from ..engine.detector import load_detector
from .tables import seconds

_COMMAND = """
import sys
from vestigia.cli.main import main
sys.exit(main() or print(open("/proc/self/status").read()))
"""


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


def start_in_dock(dock: Any, detector: str, raster: Path, output: Path) -> None:
    QgsProject.instance().clear()
    dock.detect.detector.setCurrentText(load_detector(detector).title)
    dock.detect.source.from_folder.setChecked(raster.is_dir())
    if raster.is_dir():
        dock.detect.source.folder.setFilePath(str(raster))
    else:
        dock.detect.source.raster.setLayer(QgsProject.instance().addMapLayer(QgsRasterLayer(str(raster))))
    dock.detect.output.setFilePath(str(output))
    dock.detect.run.start_button.click()


def by_dock(dock: Any, detector: str, raster: Path, output: Path) -> float:
    """Returns the longest stall."""
    start_in_dock(dock, detector, raster, output)
    stall_s = wait_while(lambda: dock.workspace.jobs.running)
    if not dock.detect.run.review_button.isVisible():
        raise RuntimeError(dock.detect.run.status.text())
    return stall_s


def by_processing(name: str, raster: Path, output: Path) -> None:
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"vestigia:{name}")
    parameters = {"FOLDER" if raster.is_dir() else "INPUT": str(raster), "OUTPUT": str(output)}
    algorithm.run(parameters, QgsProcessingContext(), QgsProcessingFeedback(), catchExceptions=False)


def by_command(words: list[str], raster: Path, output: Path) -> int:
    """Returns its peak memory in bytes, as Linux counts it."""
    command = [sys.executable, "-c", _COMMAND, *words, str(raster), "-o", str(output)]
    return 1024 * int(subprocess.check_output(command, text=True).rpartition("VmHWM:")[2].split()[0])  # nosec B603
