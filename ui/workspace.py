"""The result that is open in the dock, shared by its panels."""

from __future__ import annotations

from collections.abc import Callable, Collection
from html import escape
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsExpressionContextUtils, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ..engine.errors import VestigiaError
from ..engine.language import tr
from ..engine.result.styles import THRESHOLD_VARIABLE
from ..engine.result.tidy import tidy_file
from ..engine.review.backdrops import Backdrop, backdrops
from ..engine.review.catalogue import Catalogue
from ..engine.review.decisions import Decisions, Step
from ..engine.values import OPERATING_CONFIDENCE
from .backdrops import show_backdrops
from .edit_watcher import EditWatcher
from .jobs import Job, Jobs
from .layers import result_layers, show_result
from .library import installed_detectors

# A larger step is saved in the background, so that QGIS never stalls.
_INSTANT_FEATURES = 2000


class Workspace(QObject):
    loaded = pyqtSignal()  # another catalogue, or none
    changed = pyqtSignal()  # values within it
    threshold_changed = pyqtSignal()
    detectors_changed = pyqtSignal(str)  # with the name of the one to offer first
    packages_changed = pyqtSignal()
    busy_changed = pyqtSignal(bool)

    def __init__(self, iface: Any, parent: QObject) -> None:
        super().__init__(parent)
        self.iface = iface
        self.jobs = Jobs()
        self.detectors = installed_detectors()
        self.catalogue: Catalogue | None = None
        self.decisions = Decisions(Path())
        self.backdrops: dict[str, list[Backdrop]] = {}  # by a run's `source`
        self.threshold = OPERATING_CONFIDENCE
        self.reviewer: str = QgsApplication.userFullName() or QgsApplication.userLoginName()
        self._working = 0
        self._watcher = EditWatcher(lambda: self.open(self.path), self)
        # Open attribute tables reload in full, so that waits for a pause in the decisions.
        self._table_refresh = QTimer(self, singleShot=True, interval=1500)
        self._table_refresh.timeout.connect(self._reload_layers)
        QgsProject.instance().cleared.connect(self.close)

    @property
    def path(self) -> Path:
        return self.decisions.path

    @property
    def is_busy(self) -> bool:
        return self._working > 0

    def layer(self) -> QgsVectorLayer | None:
        """The map layer under review, unless the user has removed it."""
        return result_layers(self.path).get(self.catalogue.layer) if self.catalogue else None

    def reload_detectors(self, offered: str = "") -> None:
        self.detectors = installed_detectors()
        if provider := QgsApplication.processingRegistry().providerById("vestigia"):
            provider.refreshAlgorithms()
        self.detectors_changed.emit(offered)

    def say(self, text: str, level: Any = Qgis.MessageLevel.Success) -> None:
        seconds = 8 if level == Qgis.MessageLevel.Success else 20
        self.iface.messageBar().pushMessage("Vestigia", escape(text, quote=False), level=level, duration=seconds)

    def warn(self, problem: object) -> None:
        self.say(str(problem), Qgis.MessageLevel.Warning)

    def attempt(self, action: Callable[[], Any]) -> bool:
        """Run quick engine work now. False, and a message, if it is refused."""
        try:
            action()
        except VestigiaError as error:
            self.warn(error)
            return False
        return True

    def work(self, title: str, work: Callable[[Job], Any], then: Callable[[Any], None], long: bool = False) -> None:
        """Run engine work in the background, with the result's panels locked."""

        def end(outcome: Any) -> None:
            self._working -= 1
            self.busy_changed.emit(self.is_busy)
            (self.warn if isinstance(outcome, VestigiaError) else then)(outcome)

        self._working += 1
        self.busy_changed.emit(True)
        self.jobs.start(title, work, end, long)

    def has_unsaved_edits(self) -> bool:
        """If so, the user is told."""
        unsaved = [layer.name() for layer in result_layers(self.path).values() if layer.isModified()]
        if unsaved:
            self.warn(tr("{unsaved} has unsaved edits; save or discard them first.", unsaved=unsaved[0]))
        return bool(unsaved)

    def rework(self, title: str, work: Callable[..., Any], then: Callable[[Any], None], long: bool = False) -> None:
        """Like `work`, for work on the whole file: it needs saved edits, and is followed by a reload.

        `work` gets the path; if `long`, also a way to report progress and one to ask whether it is cancelled.
        """
        path = self.path
        if not self.has_unsaved_edits():
            self.work(
                title,
                lambda job: work(path, job.report, job.isCanceled) if long else work(path),
                lambda outcome: self.open(path, then=lambda: then(outcome)),
                long,
            )

    def open(self, path: Path, layer: str | None = None, then: Callable[[], None] = lambda: None) -> None:
        path = path.resolve()
        is_open = self.catalogue is not None and path == self.path
        if layer is None and self.catalogue is not None and is_open:
            layer = self.catalogue.layer

        known = set(self.backdrops) if is_open else set()

        def read(job: Job) -> tuple[Catalogue, dict[str, list[Backdrop]]]:
            tidy_file(path)
            catalogue = Catalogue(path, layer)
            runs = {run["source"]: run for run in catalogue.runs.values()}
            return catalogue, {key: backdrops(run) for key, run in runs.items() if key not in known}

        def show(opened: tuple[Catalogue, dict[str, list[Backdrop]]]) -> None:
            catalogue, new_backdrops = opened
            if not is_open:
                self.decisions, self.backdrops = Decisions(path), {}
            self.backdrops |= new_backdrops
            show_backdrops(backdrop for each in new_backdrops.values() for backdrop in each)
            self.catalogue = catalogue
            show_result(path, catalogue.map_layers)
            self._watcher.watch(result_layers(path).values())
            self._filter_layers()
            self.loaded.emit()
            then()

        self.work(tr("Opening {name}", name=path.name), read, show)

    def close(self) -> None:
        self.catalogue, self.decisions = None, Decisions(Path())
        self._watcher.watch([])
        self.loaded.emit()

    def shut_down(self) -> None:
        self.jobs.abandon()
        QgsProject.instance().cleared.disconnect(self.close)
        self.close()

    def set_threshold(self, confidence: float) -> None:
        self.threshold = confidence
        self._filter_layers()
        self.threshold_changed.emit()

    def decide(self, uuids: Collection[str], status: str, bulk: bool, then: Callable[[], None] = lambda: None) -> None:
        self._save(lambda: self.decisions.decide(uuids, status, self.reviewer, bulk), len(uuids), lambda _: then())

    def annotate(self, uuids: Collection[str], **values: Any) -> None:
        self._save(lambda: self.decisions.change(uuids, values), len(uuids), lambda _: None)

    def add(self, geometry: Any) -> None:
        if self.catalogue is not None:
            layer = f"{self.catalogue.detector}_points"
            self._save(lambda: self.decisions.add(layer, geometry, self.reviewer), 1, lambda _: None)

    def undo(self, then: Callable[[Step], None] = lambda _: None) -> None:
        if self.decisions.undoable:
            self._save(self.decisions.undo, self.decisions.undoable, then)

    def _save(self, change: Callable[[], Step], size: int, then: Callable[[Step], None]) -> None:
        def show(step: Step) -> None:
            if self.catalogue is None:
                return
            self.catalogue.apply(step)
            if step.adds_or_removes:
                self._reload_layers()
            for layer in result_layers(self.path).values():
                layer.triggerRepaint()
            self._table_refresh.start()
            (self.loaded if step.adds_or_removes else self.changed).emit()
            then(step)

        if size > _INSTANT_FEATURES:
            self.work(tr("Saving decisions"), lambda job: change(), show)
            return
        self.attempt(lambda: show(change()))

    def _filter_layers(self) -> None:
        for layer in result_layers(self.path).values():
            QgsExpressionContextUtils.setLayerVariable(layer, THRESHOLD_VARIABLE, self.threshold)
            layer.triggerRepaint()

    def _reload_layers(self) -> None:
        for layer in result_layers(self.path).values():
            layer.reload()
