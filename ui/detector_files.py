"""Adding a detector from a file, passing one on, and removing one."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.gui import QgsDoubleSpinBox, QgsSpinBox
from qgis.PyQt.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLineEdit, QMessageBox, QWidget

from ..engine.deepness import LAYOUTS
from ..engine.detector import Detector, load_detector, save_described
from ..engine.errors import IncompleteModelError
from ..engine.language import tr
from .library import own_folder, place_for
from .widgets import button, choice, form, label, row
from .workspace import Workspace

_FILTER = tr("Detector (*.onnx)")


class ModelQuestions(QDialog):
    """Asks only for what someone else's model does not say."""

    def __init__(self, name: str, missing: list[str], parent: QWidget) -> None:
        super().__init__(parent, windowTitle=tr("About this model"))
        self.kind = choice({"Segmentor": tr("Areas (a segmenter)"), "Detector": tr("Boxes (YOLO)")})
        self.yolo = choice({layout: layout.replace("_", " ") for layout in LAYOUTS})
        self.resolution = QgsDoubleSpinBox(
            minimum=0, maximum=100_000, suffix=tr(" cm a pixel"), specialValueText=tr("Enter it")
        )
        self.classes = QLineEdit(placeholderText=tr("In the model's order, with commas"))
        self.tile = QgsSpinBox(minimum=32, maximum=4096, value=512, suffix=" px")
        self._missing = missing
        rows = {
            "model_type": (tr("It gives"), self.kind),
            "det_type": (tr("If boxes, as"), self.yolo),
            "resolution": (tr("Resolution"), self.resolution),
            "class_names": (tr("Classes"), self.classes),
            "tile_size": (tr("Tile size"), self.tile),
        }
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form(
            self,
            label(tr("{name} does not say the following. Its makers' notes should.", name=name)),
            *map(rows.get, missing),
            buttons,
        )
        self.setMinimumWidth(380)

    def answers(self) -> dict[str, Any]:
        given = {
            "model_type": self.kind.currentData(),
            "det_type": self.yolo.currentData(),
            "resolution": self.resolution.value(),
            "class_names": [name for name in self.classes.text().split(",") if name.strip()],
            "tile_size": self.tile.value(),
        }
        return {key: given[key] for key in self._missing}


class DetectorFiles(QWidget):
    def __init__(self, workspace: Workspace, chosen: Callable[[], Detector]) -> None:
        super().__init__()
        self._workspace, self._chosen = workspace, chosen
        add = button(tr("Add a detector…"), self._choose, tr("From a colleague, or a Deepness or YOLO model"))
        self.send_button = button(tr("Save a copy…"), self._send, tr("One file, to send to a colleague"))
        self.remove_button = button(tr("Remove"), self._remove)
        form(self, row(add, self.send_button, self.remove_button)).setContentsMargins(0, 0, 0, 0)

    def refresh(self) -> None:
        for widget in (self.send_button, self.remove_button):
            widget.setEnabled(self._chosen().path.parent == own_folder())

    def add(self, path: Path) -> None:
        answers: dict[str, Any] = {}
        while True:
            try:
                detector = load_detector(path, answers)
                break
            except IncompleteModelError as error:
                questions = ModelQuestions(path.name, error.missing, self)
                if not questions.exec():
                    return
                answers |= questions.answers()
        save_described(detector, place_for(detector.name))
        self._workspace.reload_detectors(detector.name)

    def _choose(self) -> None:
        if path := QFileDialog.getOpenFileName(self, tr("Add a detector"), "", _FILTER)[0]:
            self._workspace.attempt(lambda: self.add(Path(path)))

    def _send(self) -> None:
        detector, keep = self._chosen(), QFileDialog.Option.DontConfirmOverwrite
        suggested = str(Path.home() / detector.path.name)
        if path := QFileDialog.getSaveFileName(self, tr("Save a copy"), suggested, _FILTER, options=keep)[0]:
            self._workspace.attempt(lambda: save_described(detector, Path(path).with_suffix(".onnx")))

    def _remove(self) -> None:
        detector = self._chosen()
        question = tr("Delete the detector {name} and its card? Its results stay.", name=detector.name)
        if QMessageBox.question(self, "Vestigia", question) == QMessageBox.StandardButton.Yes:
            for path in (detector.path, detector.path.with_suffix(".html")):
                path.unlink(missing_ok=True)
            self._workspace.reload_detectors()
