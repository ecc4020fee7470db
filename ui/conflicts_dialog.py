"""Choosing between the office's value and the field's."""

from __future__ import annotations

from functools import partial

from qgis.PyQt.QtWidgets import QAbstractItemView, QDialog, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from ..engine.field.conflicts import open_conflicts, resolve, sides
from ..engine.language import tr
from ..engine.result.table import Row
from .widgets import button, label, row
from .workspace import Workspace


class ConflictsDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, windowTitle=tr("Conflicts with the field"))
        self._workspace = workspace
        self._conflicts: list[Row] = []
        self.table = QTreeWidget(rootIsDecorated=False)
        self.table.setHeaderLabels([tr("Site"), tr("What"), tr("In the office"), tr("In the field"), tr("Field file")])
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.keep_button = button(tr("Keep the office's"), partial(self._resolve, False))
        self.take_button = button(tr("Take the field's"), partial(self._resolve, True))
        layout = QVBoxLayout(self)
        layout.addWidget(label(tr("Select rows and choose a side. Until you do, the office's value stands.")))
        layout.addWidget(self.table)
        layout.addLayout(row(self.keep_button, self.take_button, button(tr("Decide later"), self.close)))
        self.resize(760, 320)

    def show_conflicts(self) -> None:
        """Opens if there are any, and closes if not."""
        path = self._workspace.path
        self._workspace.work(tr("Listing conflicts"), lambda job: open_conflicts(path), self._fill)

    def _fill(self, conflicts: list[Row]) -> None:
        self._conflicts = conflicts
        self.table.clear()
        self.table.addTopLevelItems(
            QTreeWidgetItem([each["site_code"] or "", each["field"], *sides(each), each["file"]]) for each in conflicts
        )
        for column in range(self.table.columnCount()):
            self.table.resizeColumnToContents(column)
            self.table.setColumnWidth(column, min(self.table.columnWidth(column) + 16, 260))
        self.setVisible(bool(conflicts))

    def _resolve(self, take_field: bool) -> None:
        chosen = [self._conflicts[index.row()]["change_id"] for index in self.table.selectionModel().selectedRows()]
        if chosen:
            work = partial(resolve, change_ids=chosen, take_field=take_field)
            self._workspace.rework(tr("Settling conflicts"), work, lambda _: self.show_conflicts())
