"""Noticing when the user saves edits made with QGIS's own tools."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject


class EditWatcher(QObject):
    def __init__(self, on_saved: Callable[[], None], parent: QObject) -> None:
        super().__init__(parent)
        self._on_saved = on_saved
        self._layer_ids: list[str] = []

    def watch(self, layers: Iterable[QgsVectorLayer]) -> None:
        """These layers, in place of those watched so far."""
        for layer in filter(None, map(QgsProject.instance().mapLayer, self._layer_ids)):
            layer.afterCommitChanges.disconnect(self._on_saved)
        self._layer_ids = []
        for layer in layers:
            self._layer_ids.append(layer.id())
            layer.afterCommitChanges.connect(self._on_saved)
