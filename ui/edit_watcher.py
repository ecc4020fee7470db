"""Noticing which features the user has changed with QGIS's own tools."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject


class EditWatcher(QObject):
    def __init__(self, on_saved: Callable[[set[int]], None], parent: QObject) -> None:
        super().__init__(parent)
        self._on_saved = on_saved
        self._layer_ids: list[str] = []
        self._fids: set[int] = set()

    def watch(self, layers: Iterable[QgsVectorLayer]) -> None:
        """These layers, in place of those watched so far."""
        for layer in filter(None, map(QgsProject.instance().mapLayer, self._layer_ids)):
            for signal, slot in self._wiring(layer):
                signal.disconnect(slot)
        self._layer_ids = []
        for layer in layers:
            self._layer_ids.append(layer.id())
            for signal, slot in self._wiring(layer):
                signal.connect(slot)

    def _wiring(self, layer: QgsVectorLayer) -> list[tuple[Any, Any]]:
        return [
            (layer.committedFeaturesAdded, self._added),
            (layer.committedGeometriesChanges, self._changed),
            (layer.committedAttributeValuesChanges, self._changed),
            (layer.afterCommitChanges, self._saved),
        ]

    def _added(self, layer_id: str, features: Iterable[Any]) -> None:
        self._fids.update(feature.id() for feature in features)

    def _changed(self, layer_id: str, by_fid: Iterable[int]) -> None:
        self._fids.update(by_fid)

    def _saved(self) -> None:
        fids, self._fids = self._fids, set()
        self._on_saved(fids)
