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
from ..engine.language import tr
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
    "review": tr("My review of this result"),
    "layer": tr("A vector layer"),
    "folder": tr("A folder of pictures"),
    "file": tr("A COCO or CSV file"),
}
_COMPLETE = {
    "": tr("Nowhere: decisions only"),
    "extent": tr("In the visible extent"),
    "polygons": tr("Inside polygons"),
    "everywhere": tr("Everywhere"),
}
_KINDS = {
    "": tr("As the labels suggest"),
    "points": tr("Points"),
    "regions": tr("Areas"),
    "boxes": tr("Boxes"),
    "tiles": tr("A class for each window"),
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
        self.folder, self.file = file_choice("", save=False), file_choice(tr("Boxes (*.json *.csv)"), save=False)
        self.folder.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        self.complete = choice(_COMPLETE)
        self.complete.setToolTip(tr("Where every feature is labelled. Elsewhere, ground without a label is unknown."))
        self.polygons = layer_choice(Qgis.LayerFilter.PolygonLayer)
        self.base, self.kind = choice({}), choice(_KINDS)
        self.name = QLineEdit(placeholderText=tr("Such as kilns"))
        self.radius, self.pixel_size = metres(unset=tr("From their spacing")), metres(unset=tr("As the rasters say"))
        self.height_unit = choice({"": tr("As the file says")} | {name: name for name in HEIGHT_UNITS})
        self.cross_validate = QCheckBox(tr("Cross-validate ({folds} times the work)", folds=_FOLDS + 1))
        self.train_button, self.cancel_button = button(tr("Train"), self._start), button(tr("Cancel"), self.cancel)
        self.progress, self.curves, self.status = QProgressBar(), Curves(), label()
        self.card_button = button(tr("Open its card"), self._open_card)
        options = (
            (tr("Point radius"), self.radius),
            (tr("Pixel size"), self.pixel_size),
            (tr("Heights in"), self.height_unit),
        )
        self._form = form(
            self,
            (tr("Labels"), self.labels),
            (tr("Layer"), self.layer),
            (tr("On raster"), self.raster),
            (tr("Folder"), self.folder),
            (tr("File"), self.file),
            (tr("Fully labelled"), self.complete),
            (tr("Polygons"), self.polygons),
            (tr("Start from"), self.base),
            (tr("To give"), self.kind),
            (tr("Name"), self.name),
            group(tr("Options"), *options, self.cross_validate, collapsed=True),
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
        refill(self.base, {"": tr("Nothing: a new detector")} | bases, self._detector if is_review else "")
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
                raise TrainingError(tr("There is no {source} of labels; choose one.", source=source))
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
            raise TrainingError(tr("No result is open; detect or open one, or choose other labels."))
        return [f"--complete={complete}", f"--detector={workspace.catalogue.detector}", "--", str(workspace.path)]

    def _offer_packages(self) -> bool:
        """True if training lacks some."""
        if bundle := training_bundle(packages_home()):
            if self.install is None:
                why = tr("Training needs torch, which QGIS does not include. It goes into a folder of Vestigia's own.")
                self.install = InstallBox(
                    self._workspace.jobs, tr("One more step"), why, {tr("Install and train"): bundle}
                )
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
                raise TrainingError(tr("The detector has no name in Latin letters; give it one, such as kilns."))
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
        self.status.setText(tr("Starting…"))
        self._refresh()
        self.process.start()

    def _advance(self, news: dict[str, Any]) -> None:
        self.status.setText(news["text"].partition(" Wrote ")[0])
        if "number" in news:
            self.curves.add(news)
            self.progress.setRange(0, news["most"])
            self.progress.setValue(news["number"])
            minutes = (news["most"] - news["number"]) * news["seconds"] / 60
            self.status.setText(
                tr(
                    "Epoch {news} of {news2}; at most {minutes:.0f} min left.",
                    news=news["number"],
                    news2=news["most"],
                    minutes=minutes + 1,
                )
            )
            self._refresh()

    def _finish(self, problem: str) -> None:
        self.process = None
        if problem:
            self._output = Path()
            self.status.setText(problem)
            self._workspace.warn(problem)
        else:
            self._workspace.reload_detectors(self._output.stem)
            self._workspace.say(tr("The detector {stem} is ready in the Detect tab.", stem=self._output.stem))
        self._refresh()

    def _open_card(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._output.with_suffix(".html"))))
