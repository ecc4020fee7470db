"""Engine work in the background."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsMessageLog, QgsTask
from qgis.PyQt.QtCore import Qt, pyqtSignal

from ..engine.errors import CancelledError, VestigiaError, reason
from ..engine.language import tr
from ..engine.values import Progress


class Job(QgsTask):
    """`work` runs in another thread and touches nothing of QGIS; `then` gets its value or error."""

    advanced = pyqtSignal(object)
    _returned = pyqtSignal(bool)

    def __init__(self, title: str, work: Callable[[Job], Any], then: Callable[[Any], None]) -> None:
        super().__init__(title, QgsTask.Flag.CanCancel)
        self._work, self.then = work, then
        self._outcome: Any = CancelledError(tr("Cancelled before it started; nothing was written."))
        self._thread: threading.Thread | None = None

    def start_quietly(self) -> None:
        """QGIS's task manager would queue it behind long tasks, and one added as another ended has never run."""
        self._returned.connect(self.finished, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=lambda: self._returned.emit(self.run()), name=self.description())
        self._thread.start()

    def stop(self) -> None:
        self.cancel()
        (self._thread.join if self._thread else self.waitForFinished)()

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
        if self._thread is not None:
            self._thread.join()
        self.then(self._outcome)


class Jobs:
    """Holds each job until it ends: QGIS crashes on a task that Python has collected."""

    def __init__(self) -> None:
        self.running: list[Job] = []

    def start(self, title: str, work: Callable[[Job], Any], then: Callable[[Any], None], long: bool = False) -> Job:
        """A `long` job shows among QGIS's tasks, where it can be cancelled."""

        def end(outcome: Any) -> None:
            if job in self.running:
                self.running.remove(job)
                if not long:
                    job.deleteLater()  # in this thread, and not in whichever collects it
                then(outcome)

        job = Job(title, work, end)
        self.running.append(job)
        if long:
            QgsApplication.taskManager().addTask(job)
        else:
            job.start_quietly()
        return job

    def abandon(self) -> None:
        """Stop all jobs, and call nobody back."""
        jobs, self.running = self.running, []
        for job in jobs:
            job.stop()
