"""Engine work in the background."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsMessageLog, QgsTask
from qgis.PyQt.QtCore import pyqtSignal

from ..engine.errors import CancelledError, VestigiaError, reason
from ..engine.language import tr
from ..engine.values import Progress


class Job(QgsTask):
    """`work` runs in another thread and touches nothing of QGIS; `then` gets its value or error."""

    advanced = pyqtSignal(object)

    def __init__(self, title: str, work: Callable[[Job], Any], then: Callable[[Any], None], flags: Any) -> None:
        super().__init__(title, flags)
        self._work, self.then = work, then
        self._outcome: Any = CancelledError(tr("Cancelled before it started; nothing was written."))

    def report(self, progress: Progress) -> None:
        self.setProgress(100 * progress.share)
        self.advanced.emit(progress)

    def run(self) -> bool:
        try:
            self._outcome = self._work(self)
        except VestigiaError as error:
            self._outcome = error
        except Exception as error:
            QgsMessageLog.logMessage(traceback.format_exc(), "Vestigia", Qgis.MessageLevel.Critical)
            self._outcome = VestigiaError(
                tr("Vestigia hit a fault ({reason}); please report it with the log.", reason=reason(error))
            )
        return not isinstance(self._outcome, VestigiaError)

    def finished(self, succeeded: bool) -> None:
        self.then(self._outcome)


class Jobs:
    """Holds each job until it ends: QGIS crashes on a task that Python has collected."""

    def __init__(self) -> None:
        self.running: list[Job] = []

    def start(self, title: str, work: Callable[[Job], Any], then: Callable[[Any], None], long: bool = False) -> Job:
        def end(outcome: Any) -> None:
            if job in self.running:
                self.running.remove(job)
                then(outcome)

        job = Job(title, work, end, QgsTask.Flag.CanCancel if long else QgsTask.Flag.Silent)
        self.running.append(job)
        QgsApplication.taskManager().addTask(job)
        return job

    def abandon(self) -> None:
        """Stop all jobs, and call nobody back."""
        jobs, self.running = self.running, []
        for job in jobs:
            job.cancel()
            job.waitForFinished()
