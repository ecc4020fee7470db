"""The Check tab: accuracy, known sites and position."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import Qgis
from qgis.PyQt.QtWidgets import QWidget

from ..engine.language import tr
from ..engine.review.accuracy import draw_sample, estimate
from ..engine.review.register import Agreement, compare_with_register, read_register
from ..engine.values import MATCH_RADIUS_M
from .inputs import shapes_of, space_of
from .position_box import PositionBox
from .widgets import button, crs_choice, file_choice, form, group, label, layer_choice, metres, row, show_row
from .workspace import Workspace


class CheckPanel(QWidget):
    def __init__(self, workspace: Workspace, review_sample: Callable[[], None]) -> None:
        super().__init__()
        self._workspace, self._review_sample = workspace, review_sample
        self.accuracy = label()
        self.accuracy_button = button(
            tr("Check accuracy"), self._check_accuracy, tr("Judge a random sample, one by one")
        )
        self.redraw_button = button(
            tr("New sample"), self._draw, tr("Replace the sample, for example after another run")
        )
        self.register_layer = layer_choice(Qgis.LayerFilter.HasGeometry, tr("A file"))
        self.register_file = file_choice(
            tr("Register (*.csv *.tsv *.txt *.gpkg *.shp *.geojson *.kml);;All files (*)"), False
        )
        self.register_crs = crs_choice(tr("The result's"))
        self.radius = metres(MATCH_RADIUS_M)
        self.compare_button = button(tr("Compare"), self._compare)
        self.agreement = label()
        self.position = PositionBox(workspace)
        self._register_box = group(
            tr("Known sites"),
            (tr("Register"), self.register_layer),
            (tr("File"), self.register_file),
            (tr("CRS of x, y"), self.register_crs),
            (tr("Match within"), row(self.radius, self.compare_button)),
            self.agreement,
        )
        accuracy_box = group(tr("Accuracy"), self.accuracy, row(self.accuracy_button, self.redraw_button))
        form(self, accuracy_box, self._register_box, group(tr("Date and position"), self.position))
        self.register_layer.layerChanged.connect(self._show_register_rows)
        workspace.loaded.connect(self._show_accuracy)
        workspace.changed.connect(self._show_accuracy)
        self._show_accuracy()

    def shut_down(self) -> None:
        self.position.pick_button.release()
        self.position.overlay.remove()

    def hideEvent(self, event: Any) -> None:
        self.position.pick_button.release()

    def _show_register_rows(self) -> None:
        for widget in (self.register_file, self.register_crs):
            show_row(self._register_box.layout(), widget, self.register_layer.currentLayer() is None)

    def _show_accuracy(self) -> None:
        catalogue = self._workspace.catalogue
        self.redraw_button.setEnabled(bool(catalogue and catalogue.sample))
        if catalogue is None or not catalogue.sample:
            self.accuracy.setText(tr("Judge about 100 random detections to learn how many of them are real."))
            return
        places = (catalogue.index.get(drawn["feature_uuid"]) for drawn in catalogue.sample)
        features = {catalogue.rows[place]["uuid"]: catalogue.rows[place] for place in places if place is not None}
        self.accuracy.setText(str(estimate(catalogue.sample, features)))

    def _check_accuracy(self) -> None:
        catalogue = self._workspace.catalogue
        (self._review_sample if catalogue and catalogue.sample else self._draw)()

    def _draw(self) -> None:
        if self._workspace.catalogue is not None:
            layer = self._workspace.catalogue.layer
            self._workspace.rework(
                tr("Sampling"), lambda path: draw_sample(path, layer), lambda _: self._review_sample()
            )

    def _compare(self) -> None:
        layer, source = self.register_layer.currentLayer(), self.register_file.filePath()
        if layer is None and not source:
            self._workspace.warn(tr("There is no register to compare with; choose a layer or a file."))
            return
        shapes = None if layer is None else shapes_of(layer.name(), layer.crs(), layer.getFeatures())
        crs, radius_m = space_of(self.register_crs.crs()).wkt, self.radius.value()

        def compare(path: Path) -> Agreement:
            return compare_with_register(path, shapes or read_register(source, path, crs), radius_m)

        def show(agreement: Agreement) -> None:
            listed = tr(" They are in the layer Missed sites.") if agreement.missed else ""
            self.agreement.setText(f"{agreement}{listed}")

        self._workspace.rework(tr("Comparing with the register"), compare, show)
