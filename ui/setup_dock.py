"""What opens in place of the dock while QGIS lacks packages that even reviewing needs."""

from __future__ import annotations

from qgis.gui import QgsDockWidget
from qgis.PyQt.QtWidgets import QWidget

from .install_box import runtime_box
from .jobs import Jobs
from .widgets import form


class SetupDock(QgsDockWidget):
    def __init__(self, window: QWidget) -> None:
        super().__init__("Vestigia", window)
        self.setObjectName("VestigiaSetupDock")
        self.jobs, body = Jobs(), QWidget()
        self.box = runtime_box(self.jobs)
        form(body, self.box)
        self.setWidget(body)

    def shut_down(self) -> None:
        self.jobs.abandon()
