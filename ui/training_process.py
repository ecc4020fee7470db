"""`vestigia train` in a process of its own, so that torch never loads into QGIS."""

from __future__ import annotations

import json

from qgis.core import Qgis, QgsMessageLog
from qgis.PyQt.QtCore import QObject, QProcess, QProcessEnvironment, pyqtSignal

from ..engine.bundles import TRAINING, folder_of
from ..engine.language import tr
from ..engine.python import child_environment, vestigia_command
from .packages import packages_home


class TrainingProcess(QObject):
    said = pyqtSignal(dict)
    ended = pyqtSignal(str)  # what went wrong, if anything did

    def __init__(self, arguments: list[str], parent: QObject) -> None:
        super().__init__(parent)
        program, *words = vestigia_command(["train", "--json", *arguments])
        environment = QProcessEnvironment()
        for name, value in child_environment(folder_of(packages_home(), TRAINING)).items():
            environment.insert(name, value)
        self._cancelled = False
        self._process = process = QProcess(self)
        process.setProcessEnvironment(environment)
        process.readyReadStandardOutput.connect(self._read)
        process.finished.connect(self._finish)
        process.errorOccurred.connect(self._fail)
        process.setProgram(program)
        process.setArguments(words)

    def start(self) -> None:
        self._process.start()

    def cancel(self) -> None:
        """Safe at any moment: files appear whole, and the checkpoint stays."""
        self._cancelled = True
        self._process.kill()
        self._process.waitForFinished(3000)

    def _read(self) -> None:
        while self._process.canReadLine():
            line = bytes(self._process.readLine()).decode(errors="replace")
            if line.startswith("{"):  # libraries may print too
                self.said.emit(json.loads(line))

    def _fail(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self.ended.emit(
                tr(
                    "Training could not start ({errorString}); train from the command line.",
                    errorString=self._process.errorString(),
                )
            )

    def _finish(self, code: int, status: QProcess.ExitStatus) -> None:
        self._read()
        errors = bytes(self._process.readAllStandardError()).decode(errors="replace").strip()
        if self._cancelled:
            self.ended.emit(tr("Cancelled. Train again under the same name to go on from the last epoch."))
        elif status != QProcess.ExitStatus.NormalExit:
            self.ended.emit(tr("Training was stopped from outside, perhaps for lack of memory; train again to go on."))
        else:
            if code:
                QgsMessageLog.logMessage(errors, "Vestigia", Qgis.MessageLevel.Warning)
            self.ended.emit((errors.splitlines() or [tr("Training failed.")])[-1] if code else "")
