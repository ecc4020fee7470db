"""The dock: one tab for each stage of the work."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsApplication
from qgis.gui import QgsDockWidget
from qgis.PyQt.QtWidgets import QFrame, QScrollArea, QTabWidget, QToolButton, QVBoxLayout, QWidget

from ..engine.language import tr
from .check_panel import CheckPanel
from .detect_panel import DetectPanel
from .field_panel import FieldPanel
from .help_dialog import HelpDialog
from .layers import result_in_project
from .review_panel import ReviewPanel
from .teach_panel import TeachPanel
from .widgets import file_choice, form
from .workspace import Workspace


class Dock(QgsDockWidget):
    def __init__(self, iface: Any) -> None:
        super().__init__("Vestigia", iface.mainWindow())
        self.setObjectName("VestigiaDock")
        self.workspace = workspace = Workspace(iface, self)
        self.detect = DetectPanel(workspace)
        self.review = ReviewPanel(workspace)
        self.check = CheckPanel(workspace, self._review_sample)
        self.teach = TeachPanel(workspace)
        self.field = FieldPanel(workspace)
        self.result = file_choice(tr("Vestigia result (*.gpkg)"), save=False)
        self.result.lineEdit().setPlaceholderText(tr("Detect, or open an earlier result"))
        self.result.fileChanged.connect(self._open_chosen)

        self.tabs = QTabWidget()
        for title, panel in (
            (tr("Detect"), self.detect),
            (tr("Review"), self.review),
            (tr("Check"), self.check),
            (tr("Teach"), self.teach),
            (tr("Field"), self.field),
        ):
            scroll = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
            scroll.setWidget(panel)
            self.tabs.addTab(scroll, title)
        self.help: HelpDialog | None = None
        self.help_button = QToolButton(autoRaise=True, toolTip=tr("Manual, diagnosis and packages"))
        self.help_button.setIcon(QgsApplication.getThemeIcon("/mActionHelpContents.svg"))
        self.help_button.clicked.connect(self._show_help)
        self.tabs.setCornerWidget(self.help_button)
        self._result_row = QWidget()
        form(self._result_row, (tr("Result"), self.result))
        body = QWidget()
        layout = QVBoxLayout(body)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.tabs)
        layout.addWidget(self._result_row)
        self.setWidget(body)
        self.setMinimumWidth(350)

        self.tabs.currentChanged.connect(self._refresh)
        self.detect.run.review_requested.connect(lambda: self.tabs.setCurrentIndex(1))
        workspace.loaded.connect(self._refresh)
        workspace.busy_changed.connect(self._refresh)
        self.opened.connect(self._resume)
        self.tabs.currentChanged.connect(self._resume)
        self._refresh()

    def shut_down(self) -> None:
        self.review.shut_down()
        self.check.shut_down()
        self.teach.train.cancel()
        self.workspace.shut_down()

    def _show_help(self) -> None:
        self.help = self.help or HelpDialog(self.workspace, self)
        self.help.show()
        self.help.raise_()

    def _refresh(self) -> None:
        workspace = self.workspace
        for panel in (self.review, self.check, self.teach.learn_box, self.field):
            panel.setEnabled(workspace.catalogue is not None and not workspace.is_busy)
        self._result_row.setVisible(self.tabs.currentIndex() > 0)
        if not workspace.is_busy:
            self.result.blockSignals(True)
            self.result.setFilePath(str(workspace.path) if workspace.catalogue else "")
            self.result.blockSignals(False)

    def _open_chosen(self, text: str) -> None:
        if Path(text).is_file():
            self.workspace.open(Path(text))

    def _resume(self) -> None:
        """Take up the result of a saved project."""
        if self.workspace.catalogue is None and not self.workspace.is_busy and (path := result_in_project()):
            self.workspace.open(path)

    def _review_sample(self) -> None:
        self.tabs.setCurrentIndex(1)
        self.review.start("sample")
