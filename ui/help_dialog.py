"""The manual, a diagnosis, and the packages that Vestigia installed."""

from __future__ import annotations

import sys

from qgis.core import Qgis
from qgis.PyQt.QtCore import QT_VERSION_STR
from qgis.PyQt.QtWidgets import QApplication, QDialog, QPlainTextEdit, QTabWidget, QVBoxLayout, QWidget

from ..engine.bundles import READY, RUNTIME, TRAINING, activate, folder_of
from ..engine.doctor import diagnosis
from ..engine.installer import remove
from ..engine.language import tr
from .install_box import InstallBox, runtime_offers
from .manual import Manual
from .packages import packages_home
from .widgets import button, form, label
from .workspace import Workspace


class HelpDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, windowTitle="Vestigia")
        self._workspace = workspace
        self.manual, self.diagnosis = Manual(), QPlainTextEdit(readOnly=True)
        self.copy_button = button(tr("Copy"), lambda: QApplication.clipboard().setText(self.diagnosis.toPlainText()))
        self.installed, self.remove_button = label(), button(tr("Remove them"), self._remove)
        why = tr("This replaces the onnxruntime that Vestigia uses. QGIS's own packages stay as they are.")
        self.install = InstallBox(workspace.jobs, tr("Another runtime"), why, runtime_offers())
        self.install.installed.connect(self._changed)
        doctor, packages, self.tabs = QWidget(), QWidget(), QTabWidget()
        layout = QVBoxLayout(doctor)
        for widget in (
            label(tr("Paste this into a bug report. It names no site and none of your files.")),
            self.diagnosis,
            self.copy_button,
        ):
            layout.addWidget(widget)
        form(packages, self.installed, self.remove_button, self.install)
        for page, title in ((self.manual, tr("Manual")), (doctor, tr("Diagnosis")), (packages, tr("Packages"))):
            self.tabs.addTab(page, title)
        self.tabs.currentChanged.connect(self._refresh)
        QVBoxLayout(self).addWidget(self.tabs)
        self.resize(860, 640)

    def _refresh(self) -> None:
        folders = filter(None, (folder_of(packages_home(), slot) for slot in (RUNTIME, TRAINING)))
        names = ", ".join(name for folder in folders for name in (folder / READY).read_text().split())
        self.installed.setText(
            tr("Vestigia has installed {names}.", names=names) if names else tr("Vestigia has installed nothing.")
        )
        self.remove_button.setEnabled(bool(names))
        if self.diagnosis.isVisible():
            extra = {"QGIS": f"{Qgis.version()}, Qt {QT_VERSION_STR}", "Installed by Vestigia": names or "nothing"}
            self.diagnosis.setPlainText(tr("Checking…"))
            self._workspace.jobs.start(
                tr("Diagnosis"), lambda job: diagnosis(extra), lambda text: self.diagnosis.setPlainText(str(text))
            )

    def _remove(self) -> None:
        def work(job: object) -> None:
            for slot in (RUNTIME, TRAINING):
                remove(home, slot)

        home = packages_home()
        self._workspace.jobs.start(tr("Removing packages"), work, lambda _: self._changed())

    def _changed(self) -> None:
        activate(packages_home())
        self._refresh()
        self._workspace.packages_changed.emit()
        if "onnxruntime" in sys.modules:
            self.installed.setText(tr("{text} Restart QGIS for the change to take effect.", text=self.installed.text()))
