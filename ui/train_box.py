"""Training a detector from the dock."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from qgis.core import Qgis
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QCheckBox, QLineEdit, QProgressBar, QWidget

from ..engine.bundles import training_bundle
from ..engine.errors import TrainingError, VestigiaError
from ..engine.values import HEIGHT_UNITS, detector_name
from .curves import Curves
from .inputs import raster_input, saved_copy, visible_extent_layer
from .install_box import InstallBox
from .library import place_for
from .packages import packages_home
from .training_process import TrainingProcess
from .widgets import button, choice, file_choice, form, group, label, layer_choice, metres, refill, row, show_row
from .workspace import Workspace

_LABELS = {
    "review": "My review of this result",
    "layer": "A vector layer",
    "folder": "A folder of pictures",
    "file": "A COCO or CSV file",
}
_COMPLETE = {
    "": "Nowhere: decisions only",
    "extent": "In the visible extent",
    "polygons": "Inside polygons",
    "everywhere": "Everywhere",
}
_KINDS = {
    "": "As the labels suggest",
    "points": "Points",
    "regions": "Areas",
    "boxes": "Boxes",
    "tiles": "A class for each window",
}
_FOLDS = 5


class TrainBox(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._output = workspace, Path()
        self.process: TrainingProcess | None = None
        self.install: InstallBox | None = None
        self._copies = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.labels = choice(_LABELS)
        self.layer, self.raster = layer_choice(Qgis.LayerFilter.HasGeometry), layer_choice(Qgis.LayerFilter.RasterLayer)
        self.folder, self.file = file_choice("", save=False), file_choice("Boxes (*.json *.csv)", save=False)
        self.folder.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        self.complete = choice(_COMPLETE)
        self.complete.setToolTip("Where every feature is labelled. Elsewhere, ground without a label is unknown.")
        self.polygons = layer_choice(Qgis.LayerFilter.PolygonLayer)
        self.base, self.kind = choice({}), choice(_KINDS)
        self.name = QLineEdit(placeholderText="Such as kilns")
        self.radius, self.pixel_size = metres(unset="From their spacing"), metres(unset="As the rasters say")
        self.height_unit = choice({"": "As the file says"} | {name: name for name in HEIGHT_UNITS})
        self.cross_validate = QCheckBox(f"Cross-validate ({_FOLDS + 1} times the work)")
        self.train_button, self.cancel_button = button("Train", self._start), button("Cancel", self.cancel)
        self.progress, self.curves, self.status = QProgressBar(), Curves(), label()
        self.card_button = button("Open its card", self._open_card)
        options = (("Point radius", self.radius), ("Pixel size", self.pixel_size), ("Heights in", self.height_unit))
        self._form = form(
            self,
            ("Labels", self.labels),
            ("Layer", self.layer),
            ("On raster", self.raster),
            ("Folder", self.folder),
            ("File", self.file),
            ("Complete", self.complete),
            ("Polygons", self.polygons),
            ("Start from", self.base),
            ("To give", self.kind),
            ("Name", self.name),
            group("Options", *options, self.cross_validate, collapsed=True),
            self.train_button,
            row(self.progress, self.cancel_button),
            self.curves,
            self.status,
            self.card_button,
        )
        self._form.setContentsMargins(0, 0, 0, 0)
        self.labels.currentIndexChanged.connect(self._suggest)
        for combo in (self.complete, self.base):
            combo.currentIndexChanged.connect(self._refresh)
        workspace.detectors_changed.connect(self._suggest)
        workspace.loaded.connect(self._follow_result)
        self._detector = ""
        self._suggest()

    def cancel(self) -> None:
        if self.process is not None:
            self.process.cancel()

    def _follow_result(self) -> None:
        detector = self._workspace.catalogue.detector if self._workspace.catalogue else ""
        if detector != self._detector:
            self._detector = detector
            self._suggest()

    def _suggest(self) -> None:
        is_review = self.labels.currentData() == "review"
        bases = {each.name: each.title for each in self._workspace.detectors if each.network}
        refill(self.base, {"": "Nothing: a new detector"} | bases, self._detector if is_review else "")
        refill(self.complete, {key: text for key, text in _COMPLETE.items() if key or is_review}, "")
        self._refresh()

    def _refresh(self) -> None:
        source, running = self.labels.currentData(), self.process is not None
        on_map = source in ("review", "layer")
        shown = {self.layer: source == "layer", self.raster: source == "layer", self.complete: on_map}
        shown |= {self.folder: source == "folder", self.file: source == "file", self.kind: not self.base.currentData()}
        shown[self.polygons] = on_map and self.complete.currentData() == "polygons"
        for widget, visible in shown.items():
            show_row(self._form, widget, visible)
        self.train_button.setEnabled(not running)
        for widget in (self.progress, self.cancel_button):
            widget.setVisible(running)
        self.curves.setVisible(bool(self.curves.epochs))
        self.card_button.setVisible(not running and self._output.is_file())

    def _label_arguments(self) -> list[str]:
        workspace, source, copies = self._workspace, self.labels.currentData(), Path(self._copies.name)
        if source in ("folder", "file"):
            if not (path := getattr(self, source).filePath()):
                raise TrainingError(f"There is no {source} of labels; choose one.")
            return ["--", path]
        complete = self.complete.currentData()
        if complete in ("extent", "polygons"):
            area = (
                self.polygons.currentLayer()
                if complete == "polygons"
                else visible_extent_layer(workspace.iface.mapCanvas())
            )
            complete = saved_copy(area, copies / "complete.gpkg")
        if source == "layer":
            uri, crs = raster_input(self.raster.currentLayer())
            labels = saved_copy(self.layer.currentLayer(), copies / "labels.gpkg")
            return [f"--complete={complete}", f"--crs={crs}", f"--rasters={uri}", "--", labels]
        if workspace.catalogue is None:
            raise TrainingError("No result is open; detect or open one, or choose other labels.")
        return [f"--complete={complete}", f"--detector={workspace.catalogue.detector}", "--", str(workspace.path)]

    def _offer_packages(self) -> bool:
        """True if training lacks some."""
        if bundle := training_bundle(packages_home()):
            if self.install is None:
                why = "Training needs torch, which QGIS does not include. It goes into a folder of Vestigia's own."
                self.install = InstallBox(self._workspace.jobs, "One more step", why, {"Install and train": bundle})
                self.install.installed.connect(self._start)
                self._form.addRow(self.install)
            self.train_button.hide()
        if self.install is not None:
            self.install.setVisible(bundle is not None)
        return bundle is not None

    def _start(self) -> None:
        self.train_button.show()
        if self._offer_packages():
            return
        if self.labels.currentData() == "review" and self._workspace.has_unsaved_edits():
            return
        base = next((each for each in self._workspace.detectors if each.name == self.base.currentData()), None)
        options = {
            "from": base and base.path,
            "kind": not base and self.kind.currentData(),
            "radius": self.radius.value(),
            "pixel-size": self.pixel_size.value(),
            "height-unit": self.height_unit.currentData(),
            "folds": self.cross_validate.isChecked() * _FOLDS,
        }
        try:
            if not any(letter.isascii() and letter.isalpha() for letter in self.name.text()):
                raise TrainingError("The detector has no name in Latin letters; give it one, such as kilns.")
            self._output = place_for(detector_name(self.name.text()))
            words = [f"--{name}={value}" for name, value in options.items() if value] + ["--new"] * (base is None)
            self.process = TrainingProcess([f"--output={self._output}", *words, *self._label_arguments()], self)
        except VestigiaError as error:
            self._finish(str(error))
            return
        self.process.said.connect(self._advance)
        self.process.ended.connect(self._finish)
        self.curves.epochs = []
        self.progress.setRange(0, 0)
        self.status.setText("Starting…")
        self._refresh()
        self.process.start()

    def _advance(self, news: dict[str, Any]) -> None:
        self.status.setText(news["text"].partition(" Wrote ")[0])
        if "number" in news:
            self.curves.add(news)
            self.progress.setRange(0, news["most"])
            self.progress.setValue(news["number"])
            minutes = (news["most"] - news["number"]) * news["seconds"] / 60
            self.status.setText(f"Epoch {news['number']} of {news['most']}; at most {minutes + 1:.0f} min left.")
            self._refresh()

    def _finish(self, problem: str) -> None:
        self.process = None
        if problem:
            self._output = Path()
            self.status.setText(problem)
            self._workspace.warn(problem)
        else:
            self._workspace.reload_detectors(self._output.stem)
            self._workspace.say(f"The detector {self._output.stem} is ready in the Detect tab.")
        self._refresh()

    def _open_card(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._output.with_suffix(".html"))))
