"""The foot of the Detect tab: starting, following, cancelling and resuming a run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QProgressBar, QWidget

from ..engine.detect import detect
from ..engine.errors import LargeRunError, VestigiaError
from ..engine.journal import unfinished_request
from ..engine.language import tr
from ..engine.request import Request, Summary
from ..engine.values import Progress
from .jobs import Job
from .widgets import ask, button, form, label, row
from .workspace import Workspace


class RunBox(QWidget):
    failed = pyqtSignal(object)
    review_requested = pyqtSignal()

    def __init__(self, workspace: Workspace, chosen: Callable[[], Request]) -> None:
        super().__init__()
        self._workspace, self._chosen = workspace, chosen
        self._job: Job | None = None
        self._output: Path | None = None
        self._unfinished: Request | None = None
        self._is_ready = True
        self.start_button = button("", self._start)
        self.start_button.setMinimumHeight(34)
        self.start_button.setStyleSheet("font-weight: bold")
        self.resume_button = button(tr("Resume the unfinished run"), self._resume)
        self.progress, self.cancel_button, self.status = QProgressBar(), button(tr("Cancel"), self._cancel), label()
        self.review_button = button(tr("Review the result"), self.review_requested.emit)
        self.review_button.hide()
        rows = (self.start_button, self.resume_button, row(self.progress, self.cancel_button), self.status)
        form(self, *rows, self.review_button).setContentsMargins(0, 0, 0, 0)

    def offer(self, action: str, is_ready: bool) -> None:
        self.start_button.setText(action)
        self._is_ready = is_ready
        self._refresh()

    def follow_output(self, path: Path | None) -> None:
        """Offer to resume the run that it holds, if it does."""

        def show(request: Request | VestigiaError | None) -> None:
            if path == self._output:
                self._unfinished = request if isinstance(request, Request) else None
                self._refresh()

        self._output = path
        show(None)
        if path is not None and path.is_file():
            self._workspace.jobs.start(tr("Reading {name}", name=path.name), lambda job: unfinished_request(path), show)

    def _refresh(self) -> None:
        running = self._job is not None
        self.start_button.setEnabled(self._is_ready and not running)
        self.resume_button.setVisible(self._unfinished is not None and not running)
        for widget in (self.progress, self.cancel_button):
            widget.setVisible(running)

    def _start(self) -> None:
        try:
            self._run(self._chosen())
        except VestigiaError as error:
            self._finish(error)

    def _resume(self) -> None:
        if self._unfinished is not None:
            self._run(self._unfinished)

    def _run(self, request: Request) -> None:
        def end(outcome: Summary | VestigiaError) -> None:
            self._finish(outcome)
            if isinstance(outcome, LargeRunError):
                question = tr("{size}. You can cancel at any time, and resume later. Go on?", size=outcome.size)
                self.question = ask(self, question, lambda: self._run(replace(request, may_be_large=True)))

        self.review_button.hide()
        self._job = self._workspace.jobs.start(
            request.detector.action, lambda job: detect(request, job.report, job.isCanceled), end, long=True
        )
        self._job.advanced.connect(self._advance)
        self.progress.setValue(0)
        self.status.setText(tr("Fetching imagery…") if request.service else tr("Searching…"))
        self._refresh()

    def _advance(self, progress: Progress) -> None:
        self.progress.setValue(round(100 * progress.share))
        doing = tr("Fetching imagery") if progress.stage == "fetching" else tr("Searching")
        if progress.share == 1:
            self.status.setText(tr("Searching…") if progress.stage == "fetching" else tr("Linking and saving…"))
        elif (seconds := progress.seconds_left) is not None:
            left = f"{seconds:.0f} s" if seconds < 90 else tr("{minutes:.0f} min", minutes=seconds / 60)
            self.status.setText(tr("{doing}; about {left} left.", doing=doing, left=left))

    def _cancel(self) -> None:
        if self._job is not None:
            self.status.setText(tr("Cancelling…"))
            self._job.cancel()

    def _finish(self, outcome: Summary | VestigiaError) -> None:
        self._job = None
        self.follow_output(self._output)
        if isinstance(outcome, VestigiaError):
            self.status.setText(str(outcome))
            self.failed.emit(outcome)
            if not isinstance(outcome, LargeRunError):  # that is a question
                self._workspace.warn(outcome)
            return
        self.status.setText(f"{outcome.problem} {outcome}".strip())
        (self._workspace.warn if outcome.problem else self._workspace.say)(outcome.problem or outcome.found)
        self._workspace.open(outcome.output, outcome.layers[0], self.review_button.show)
