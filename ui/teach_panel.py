"""The Teach tab: learning from the review in seconds, or training a detector."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtWidgets import QWidget

from ..engine.language import tr
from ..engine.review.rescore import rescore, undo_rescore
from .train_box import TrainBox
from .widgets import button, form, group, label, row
from .workspace import Workspace

_HINT = tr("Decide about 50 features one by one, most uncertain first. The pending ones are then rescored to match.")


class TeachPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.gain = label(_HINT)
        self.learn_button = button(tr("Learn from my review"), self._learn)
        self.undo_button = button(tr("Undo"), self._undo, tr("Restore the detector's own confidences"))
        self.train = TrainBox(workspace)
        self.learn_box = group(tr("Rescore this result"), self.gain, row(self.learn_button, self.undo_button))
        form(self, self.learn_box, group(tr("Train a detector"), self.train))

    def _layer(self) -> str | None:
        return self._workspace.catalogue.layer if self._workspace.catalogue else None

    def _learn(self) -> None:
        layer, detectors = self._layer(), self._workspace.detectors

        def learn(path: Any, report: Any, is_cancelled: Any) -> str:
            return rescore(path, layer, detectors, report, is_cancelled)

        self._workspace.rework(tr("Learning from the review"), learn, self.gain.setText, long=True)

    def _undo(self) -> None:
        layer = self._layer()
        self._workspace.rework(tr("Restoring confidences"), lambda path: undo_rescore(path, layer), self.gain.setText)
