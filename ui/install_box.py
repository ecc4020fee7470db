"""The offer to install what QGIS lacks. It imports nothing that could be lacking."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QFileDialog, QGroupBox, QProgressBar

from ..engine.bundles import Bundle, activate, driver_cuda, runtime_bundle
from ..engine.errors import VestigiaError
from ..engine.installer import install
from ..engine.language import tr
from .jobs import Job, Jobs
from .packages import packages_home, proxy_variables
from .widgets import button, form, label, row


def runtime_offers() -> dict[str, Bundle]:
    offers = {tr("Install for the CPU"): runtime_bundle(packages_home())}
    if cuda := driver_cuda():
        offers[tr("Install for the GPU")] = runtime_bundle(packages_home(), cuda)
    return offers


class InstallBox(QGroupBox):
    installed = pyqtSignal()

    def __init__(self, jobs: Jobs, title: str, why: str, offers: dict[str, Bundle]) -> None:
        super().__init__(title)
        self._jobs, self._offers = jobs, offers
        self._job: Job | None = None
        self.why, self.status, self.progress = label(why), label(), QProgressBar(minimum=0, maximum=0)
        self.buttons = [
            button(
                tr("{install} ({size} download)", install=text, size=_size(bundle.download_mb)),
                partial(self.start, bundle),
            )
            for text, bundle in offers.items()
        ]
        self.buttons.append(button(tr("No network? Install from a folder…"), self._choose_folder))
        self.cancel_button = button(tr("Cancel"), self.cancel)
        form(self, self.why, *self.buttons, row(self.progress, self.cancel_button), self.status)
        self._refresh()

    def start(self, bundle: Bundle, wheels: Path | None = None) -> None:
        home, proxy = packages_home(), proxy_variables()
        self._job = self._jobs.start(
            tr("Installing for Vestigia"),
            lambda job: install(bundle, home, wheels, proxy, job.advanced.emit, job.isCanceled),
            self._finish,
            long=True,
        )
        self._job.advanced.connect(self._advance)
        self.status.setText(tr("Starting…"))
        self._refresh()

    def start_from(self, wheels: Path) -> None:
        """The GPU's bundle, if the folder holds it."""
        bundles = [*self._offers.values()]
        self.start(bundles[-1 if any(wheels.glob("onnxruntime_gpu*.whl")) else 0], wheels)

    def cancel(self) -> None:
        if self._job is not None:
            self._job.cancel()

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("A folder of .whl files")):
            self.start_from(Path(folder))

    def _advance(self, line: str) -> None:
        if line.startswith(("Collecting", "Downloading", "Installing")):
            self.status.setText(line[:120])

    def _finish(self, outcome: VestigiaError | None) -> None:
        self._job = None
        self.status.setText(str(outcome or ""))
        self._refresh()
        if outcome is None:
            activate(packages_home())
            self.installed.emit()

    def _refresh(self) -> None:
        for widget in (*self.buttons, self.progress, self.cancel_button):
            widget.setVisible((widget in self.buttons) == (self._job is None))
        self.status.setVisible(bool(self.status.text()))


def runtime_box(jobs: Jobs) -> InstallBox:
    why = tr("Detecting needs onnxruntime, which QGIS does not include. It goes into a folder of Vestigia's own.")
    return InstallBox(jobs, tr("One more step"), why, runtime_offers())


def _size(megabytes: int) -> str:
    return f"{megabytes} MB" if megabytes < 1000 else f"{megabytes / 1000:g} GB"
