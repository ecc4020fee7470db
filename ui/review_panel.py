"""The Review tab: a queue, one key a decision."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shapely
from qgis.PyQt.QtWidgets import QWidget

from ..engine.errors import VestigiaError
from ..engine.language import tr
from ..engine.review.decisions import Step
from ..engine.values import STATUSES
from .chips import Chips
from .edit_bar import EditBar
from .feature_card import FeatureCard
from .gallery import Gallery
from .inputs import visible_extent
from .map_tools import Overlay, centre_on
from .slider import ConfidenceSlider
from .widgets import KEYS, STATUS_NAMES, VERBS, button, choice, form, label, refill, row, shortcut
from .workspace import Workspace

_QUEUES = {
    "confident": tr("Most confident first"),
    "uncertain": tr("Most uncertain first"),
    "line": tr("Along each line"),
    "extent": tr("In the visible extent"),
    "sample": tr("Accuracy sample"),
    **{status: tr("Already {status_names}", status_names=STATUS_NAMES[status]) for status in STATUSES[1:]},
}
_MAP_OVER_CHIP = {"points": 3.5, "lines": 1.5, "polygons": 2.5, "gaps": 12}


class ReviewPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._canvas = workspace.iface.mapCanvas()
        self._overlay = Overlay(self._canvas)
        self._queue: list[int] = []
        self._position: int | None = None
        self._current_uuid = ""
        self._extent: Any = None

        self.layer = choice({})
        self.layer.activated.connect(lambda: workspace.open(workspace.path, self.layer.currentData()))
        self.order = choice(_QUEUES)
        self.order.activated.connect(lambda: self.start())
        self.confidence = ConfidenceSlider()
        self.confidence.slider.valueChanged.connect(lambda percent: workspace.set_threshold(percent / 100))
        self._threshold, self.counts, self.position = label(), label(), label()
        self.chips = Chips(workspace, self)
        self.card = FeatureCard(workspace, self.chips)
        self.gallery = Gallery(workspace, self.chips, self)
        self.gallery.chosen.connect(lambda place: self._go(self._queue.index(place)))
        self.card.modern_layer_changed.connect(lambda: self.gallery.show_places(self._queue))
        self.edit_bar = EditBar(workspace, lambda: self.current, self._advance_if_decided)

        actions: dict[str, tuple[str, Callable[[], None]]] = {
            **{status: (verb, partial(self._decide, status)) for status, verb in VERBS.items()},
            "back": (tr("Back"), partial(self._step, -1)),
            "next": (tr("Skip"), partial(self._step, 1)),
            "undo": (tr("Undo"), partial(workspace.undo, self._return_to)),
        }
        self.buttons = {name: button(f"{text} ({KEYS[name]})", action) for name, (text, action) in actions.items()}
        # On the main window, so that the keys also work while the map has the focus.
        window = workspace.iface.mainWindow()
        self._shortcuts = [shortcut(KEYS[name], window, partial(self._press, name)) for name in actions]
        self._arm_keys(False)
        self.start_button = button(tr("Start"), self.start, tr("Centre the map on the first feature of the queue"))
        buttons = list(self.buttons.values())
        form(
            self,
            row(self.layer, self.order),
            (self._threshold, self.confidence),
            self.counts,
            row(self.position, self.start_button, button(tr("Gallery"), self.gallery.show)),
            self.card,
            row(*buttons[:3]),
            row(*buttons[3:]),
            self.edit_bar,
        )
        workspace.loaded.connect(self._load)
        workspace.changed.connect(self._refresh)
        workspace.threshold_changed.connect(self._requeue)
        self._refresh()

    @property
    def current(self) -> int | None:
        """The place in the catalogue of the feature on show."""
        return None if self._position is None else self._queue[self._position]

    def start(self, order: str = "") -> None:
        catalogue = self._workspace.catalogue
        if catalogue is None:
            return
        refill(self.order, _QUEUES, order or None)
        if self.order.currentData() == "extent":
            try:
                self._extent = visible_extent(self._canvas).within(catalogue.space)[0]
            except VestigiaError as error:
                self._workspace.warn(error)
                return
        self._current_uuid = ""
        self._requeue()
        self._go(0, zoom=True)
        self._canvas.setFocus()

    def shut_down(self) -> None:
        self.card.save_note()
        self.gallery.close()
        self.chips.clear()
        self.edit_bar.add_button.release()
        self._overlay.remove()
        self._arm_keys(False)
        for binding in self._shortcuts:
            binding.deleteLater()

    def showEvent(self, event: Any) -> None:
        self._arm_keys(True)

    def hideEvent(self, event: Any) -> None:
        self._arm_keys(False)
        self.edit_bar.add_button.release()

    def _arm_keys(self, armed: bool) -> None:
        for binding in self._shortcuts:
            binding.setEnabled(armed)

    def _press(self, name: str) -> None:
        if not self.visibleRegion().isEmpty():  # not while the dock is behind another
            self.buttons[name].click()

    def _load(self) -> None:
        catalogue = self._workspace.catalogue
        names = catalogue.feature_layers if catalogue else []
        refill(self.layer, {name: name.replace("_", " ").capitalize() for name in names}, catalogue and catalogue.layer)
        self._position = None
        self.confidence.show_confidences(catalogue.confidence if catalogue else np.empty(0))
        self._requeue()

    def _requeue(self) -> None:
        """The feature on show stays on show."""
        catalogue, extent = self._workspace.catalogue, self._extent or shapely.Polygon()
        self._queue = catalogue.queue(self.order.currentData(), self._workspace.threshold, extent) if catalogue else []
        place = catalogue.index.get(self._current_uuid) if catalogue else None
        if place is not None and place not in self._queue:
            self._queue.insert(0, place)
        self._position = None if place is None else self._queue.index(place)
        self.gallery.show_places(self._queue)
        self._refresh()

    def _go(self, position: int, zoom: bool = False) -> None:
        catalogue = self._workspace.catalogue
        zoom = zoom or self._position is None
        self._position = position if 0 <= position < len(self._queue) else None
        self._refresh()
        if catalogue is not None and self.current is not None:
            space, xy, width = catalogue.view(self.current)
            centre_on(
                self._canvas, space, xy, _MAP_OVER_CHIP[catalogue.kind] * width, zoom or catalogue.kind != "points"
            )
            for place in self._queue[position + 1 : position + 3]:
                self.chips.picture(place)  # so that they are ready in time

    def _step(self, by: int) -> None:
        start = len(self._queue) if self._position is None else self._position
        self._go(max(start + by, 0))

    def _decide(self, status: str) -> None:
        self.card.save_note()
        self._workspace.decide([self._current_uuid], status, False, self._advance)

    def _advance(self) -> None:
        """To the next feature that is still to be judged."""
        catalogue, queue = self._workspace.catalogue, self.order.currentData()
        if catalogue is not None and self._position is not None:
            later = range(self._position + 1, len(self._queue))
            self._go(next((at for at in later if catalogue.is_open(self._queue[at], queue)), len(self._queue)))

    def _advance_if_decided(self) -> None:
        catalogue = self._workspace.catalogue
        if catalogue and self.current is not None and not catalogue.is_open(self.current, self.order.currentData()):
            self._advance()

    def _return_to(self, step: Step) -> None:
        catalogue = self._workspace.catalogue
        if catalogue is not None and not step.adds_or_removes:
            places = {catalogue.index.get(key) for key in step.values.get(catalogue.layer, ())}
            position = next((at for at, place in enumerate(self._queue) if place in places), None)
            if position is not None:
                self._go(position)

    def _refresh(self) -> None:
        workspace, current = self._workspace, self.current
        catalogue = workspace.catalogue
        self._threshold.setText(tr("Confidence ≥ {threshold:.2f}", threshold=workspace.threshold))
        counts = catalogue.counts(workspace.threshold) if catalogue else {}
        weaker = catalogue.counts(0)["pending"] - counts["pending"] if catalogue else 0
        texts = [f"{count:,} {STATUS_NAMES[status]}" for status, count in counts.items()]
        self.counts.setText(", ".join(texts + [tr("{count:,} below the slider", count=weaker)] * bool(weaker)))
        if catalogue is not None and current is not None and self._position is not None:
            self._current_uuid = catalogue.rows[current]["uuid"]
            self._overlay.show(catalogue.rows[current]["geometry"], catalogue.space)
            self.position.setText(tr("{position:,} of {count:,}", position=self._position + 1, count=len(self._queue)))
        else:
            self._current_uuid = ""
            self._overlay.hide()
            queue = self.order.currentData()
            left = catalogue is not None and any(catalogue.is_open(place, queue) for place in self._queue)
            self.position.setText(tr("Press Start") if left else tr("None left"))
        for name in (*VERBS, "next"):
            self.buttons[name].setEnabled(current is not None)
        self.buttons["back"].setEnabled(bool(self._queue))
        self.buttons["undo"].setEnabled(bool(workspace.decisions.undoable))
        self.card.show_feature(current)
