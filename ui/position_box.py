"""The imagery's date and error, and correcting its position from control points."""

from __future__ import annotations

import numpy as np
import shapely
from qgis.PyQt.QtWidgets import QLineEdit, QWidget

from ..engine.language import tr
from ..engine.result.correction import correct, undo_correction
from ..engine.result.runs import describe_imagery, source_name
from ..engine.result.table import Row
from ..engine.values import Array, counted
from .map_tools import ClickButton, Overlay
from .widgets import button, choice, form, label, metres, refill, row
from .workspace import Workspace


class PositionBox(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._clicks: list[Array] = []
        self._sources: dict[int, Row] = {}
        self.overlay = Overlay(workspace.iface.mapCanvas())
        self.source = choice({})
        self.source.activated.connect(self._show_source)
        self.date = QLineEdit(placeholderText=tr("1968-02-28, or just the year"))
        self.error = metres(unset=tr("Unknown"))
        self.date.editingFinished.connect(self._describe)
        self.error.editingFinished.connect(self._describe)
        self.pick_button = ClickButton(tr("Pick points"), tr("Pick control points on the map"), workspace, self._pick)
        self.apply_button = button(tr("Move"), self._apply, tr("Move everything found on this imagery"))
        self.hint = label()
        form(
            self,
            (tr("Imagery"), self.source),
            (tr("Date"), self.date),
            (tr("Position error"), self.error),
            self.hint,
            row(self.pick_button, button(tr("Clear points"), self._clear)),
            row(self.apply_button, button(tr("Undo move"), self._undo)),
        ).setContentsMargins(0, 0, 0, 0)
        workspace.loaded.connect(self._load)
        self._clear()

    def _load(self) -> None:
        catalogue = self._workspace.catalogue
        self._sources = {run["source_id"]: run for run in catalogue.runs.values()} if catalogue else {}
        refill(self.source, {key: source_name(run) for key, run in self._sources.items()})
        self._show_source()
        if catalogue is None:
            self._clear()

    def _show_source(self) -> None:
        run = self._sources.get(self.source.currentData(), {})
        self.date.setText(run.get("imagery_date") or "")
        self.error.setValue(run.get("position_error_m") or 0)

    def _describe(self) -> None:
        source_id, path = self.source.currentData(), self._workspace.path
        date, error_m = self.date.text().strip() or None, self.error.value() or None
        run = self._sources.get(source_id)
        if run is None or (date, error_m) == (run["imagery_date"], run["position_error_m"]):
            return
        if self._workspace.attempt(lambda: describe_imagery(path, source_id, date, error_m)):
            run.update(imagery_date=date, position_error_m=error_m)

    def _pick(self, xy: Array) -> None:
        self._clicks.append(xy)
        self._show_clicks()

    def _clear(self) -> None:
        self._clicks = []
        self.pick_button.release()
        self._show_clicks()

    def _show_clicks(self) -> None:
        pairs, half = divmod(len(self._clicks), 2)
        step = (
            tr("Now click where it really is.")
            if half
            else tr("Click a place on the misplaced imagery, then where it really is.")
        )
        self.hint.setText(
            tr("{step} One pair shifts, three or more warp. So far: {count}.", step=step, count=counted(pairs, "pair"))
        )
        self.apply_button.setEnabled(pairs > 0)
        self.overlay.hide()
        if self._clicks and self._workspace.catalogue is not None:
            arrows = shapely.MultiLineString([self._clicks[2 * i : 2 * i + 2] for i in range(pairs)])
            self.overlay.show(shapely.Point(self._clicks[-1]) if half else arrows, self._workspace.catalogue.space)

    def _apply(self) -> None:
        source_id, points = self.source.currentData(), np.reshape(self._clicks[: len(self._clicks) // 2 * 2], (-1, 4))
        self._workspace.rework(
            tr("Moving features"), lambda path: correct(path, source_id, points), lambda _: self._clear()
        )

    def _undo(self) -> None:
        source_id = self.source.currentData()
        self._workspace.rework(
            tr("Moving features back"), lambda path: undo_correction(path, source_id), lambda _: None
        )
