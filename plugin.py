"""What QGIS loads. The dock and the engine are imported only when first used."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtWidgets import QAction

from .engine.bundles import activate, missing_basics
from .engine.language import tr
from .ui.packages import packages_home
from .ui.processing.provider import Provider


class VestigiaPlugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: Any = None
        self.action: Any = None
        self.dock: Any = None

    def initProcessing(self) -> None:  # noqa: N802
        if self.provider is None:
            activate(packages_home())
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:  # noqa: N802
        self.initProcessing()
        self.action = QAction(self.provider.icon(), "Vestigia", self.iface.mainWindow())
        self.action.setToolTip(tr("Vestigia: detect and review archaeological features"))
        self.action.triggered.connect(self.show_dock)
        self.iface.addToolBarIcon(self.action)
        self.iface.addPluginToRasterMenu("&Vestigia", self.action)
        if result := os.environ.pop("VESTIGIA_OPEN", ""):
            QTimer.singleShot(0, lambda: self._open(Path(result)))

    def show_dock(self) -> None:
        if self.dock is None:
            if missing_basics():
                from .ui.setup_dock import SetupDock

                self.dock = SetupDock(self.iface.mainWindow())
                self.dock.box.installed.connect(self._reopen_dock)
            else:
                from .ui.dock import Dock

                self.dock = Dock(self.iface)
            self.iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.dock.setUserVisible(True)

    def unload(self) -> None:
        self._close_dock()
        if self.action is not None:
            self.iface.removeToolBarIcon(self.action)
            self.iface.removePluginRasterMenu("&Vestigia", self.action)
            self.action.deleteLater()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
        self.provider = self.action = None

    def _close_dock(self) -> None:
        if self.dock is not None:
            self.dock.shut_down()
            self.iface.removeDockWidget(self.dock)
            self.dock.deleteLater()
        self.dock = None

    def _reopen_dock(self) -> None:
        self._close_dock()
        self.show_dock()

    def _open(self, result: Path) -> None:
        self.show_dock()
        self.dock.workspace.open(result)
