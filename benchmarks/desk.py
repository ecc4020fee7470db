"""A QGIS window with the plugin in it, and a stopwatch."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

from qgis.gui import QgsLayerTreeMapCanvasBridge, QgsMessageBar
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest

from .. import classFactory


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def open_dock() -> Any:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from qgis.core import QgsProject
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
    return plugin.dock


def wait_while(busy: Callable[[], Any]) -> float:
    """Returns the longest time for which the window did not respond."""
    longest = 0.0
    while busy():
        longest = max(longest, seconds(lambda: QTest.qWait(2)))
    return longest
