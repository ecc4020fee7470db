"""A window of chips, for judging dozens at a glance."""

from __future__ import annotations

from functools import partial
from typing import Any

from qgis.PyQt.QtCore import QAbstractListModel, QModelIndex, QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAbstractItemView, QDialog, QListView, QVBoxLayout, QWidget

from ..engine.language import tr
from .chips import CHIP_PX, Chips
from .widgets import ANSWERS, KEYS, VERBS, button, choice, label, row, shortcut
from .workspace import Workspace

_MARKS = {"pending": "", "accepted": tr("✔ accepted"), "rejected": tr("✘ rejected"), "unsure": tr("? unsure")}


class _Model(QAbstractListModel):
    def __init__(self, workspace: Workspace, chips: Chips, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace, self._chips = workspace, chips
        self.places: list[int] = []

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.places)

    def data(self, index: QModelIndex, role: int) -> Any:
        catalogue, place = self._workspace.catalogue, self.places[index.row()]
        if catalogue is None:
            return None
        if role == Qt.ItemDataRole.DecorationRole:
            return QIcon(self._chips.picture(place))
        if role == Qt.ItemDataRole.DisplayRole:
            feature = catalogue.rows[place]
            return f"{feature['site_code']}  {_MARKS.get(feature['status']) or f'{catalogue.confidence[place]:.2f}'}"
        return None


class Gallery(QDialog):
    chosen = pyqtSignal(int)

    def __init__(self, workspace: Workspace, chips: Chips, parent: QWidget) -> None:
        super().__init__(parent, windowTitle=tr("Vestigia gallery"))
        self._workspace, self._chips = workspace, chips
        self.model = _Model(workspace, chips, self)
        self.view = QListView(viewMode=QListView.ViewMode.IconMode, uniformItemSizes=True, spacing=3)
        self.view.setModel(self.model)
        self.view.setMovement(QListView.Movement.Static)
        self.view.setResizeMode(QListView.ResizeMode.Adjust)
        self.view.setLayoutMode(QListView.LayoutMode.Batched)
        self.view.setBatchSize(2000)
        self.view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.view.doubleClicked.connect(lambda index: self.chosen.emit(self.model.places[index.row()]))
        actions = {status: (verb, partial(self._decide, status)) for status, verb in VERBS.items()}
        actions["undo"] = (tr("Undo"), partial(workspace.undo))
        buttons = [button(f"{text} ({KEYS[name]})", action) for name, (text, action) in actions.items()]
        for name, (_, action) in actions.items():
            shortcut(KEYS[name], self, action)
        self.survives = choice({None: tr("Survives today…")} | ANSWERS)
        self.survives.activated.connect(self._record_survival)
        layout = QVBoxLayout(self)
        layout.addWidget(
            label(tr("Select with a drag, Ctrl or Shift, then decide. Double-click a chip to see it on the map."))
        )
        layout.addWidget(self.view)
        layout.addLayout(row(*buttons, self.survives))
        self.resize(1060, 620)
        chips.ready.connect(self._repaint)
        workspace.changed.connect(self._repaint)

    def show_places(self, places: list[int]) -> None:
        self.view.setIconSize(QSize((CHIP_PX + 2) * (2 if self._chips.modern_layer_id else 1), CHIP_PX))
        self.model.beginResetModel()
        self.model.places = places
        self.model.endResetModel()

    def _repaint(self) -> None:
        self.view.viewport().update()

    def _selected(self) -> list[str]:
        catalogue, spans = self._workspace.catalogue, self.view.selectionModel().selection()
        places = {place for span in spans for place in self.model.places[span.top() : span.bottom() + 1]}
        return [catalogue.rows[place]["uuid"] for place in places] if catalogue else []

    def _decide(self, status: str) -> None:
        if uuids := self._selected():
            self._workspace.decide(uuids, status, len(uuids) > 1, self.view.clearSelection)

    def _record_survival(self) -> None:
        if self.survives.currentData() and (uuids := self._selected()):
            self._workspace.annotate(uuids, survives=self.survives.currentData())
        self.survives.setCurrentIndex(0)
