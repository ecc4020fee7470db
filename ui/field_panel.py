"""The Field tab: export, merge and report."""

from __future__ import annotations

from pathlib import Path

from qgis.core import Qgis
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QCheckBox, QWidget

from ..engine.errors import VestigiaError
from ..engine.field.export import export
from ..engine.field.merge import Merged, merge_field_file
from ..engine.files import unused_name
from ..engine.report.page import write_report
from ..engine.values import EXPORTED_STATUSES
from .conflicts_dialog import ConflictsDialog
from .inputs import basemap_input
from .widgets import button, choice, chosen_path, file_choice, form, group, label, layer_choice, row
from .workspace import Workspace

_FORMATS = {
    "_field.gpkg": "GeoPackage for QField",
    ".gpx": "GPX for a GPS",
    ".kml": "KML for Google Earth",
    ".csv": "CSV for a spreadsheet",
    "_public.gpkg": "For publication (coarse positions)",
}


class FieldPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown_for = Path()
        self.format = choice(_FORMATS)
        self.format.currentIndexChanged.connect(self._suggest_output)
        self.statuses = {status: QCheckBox(status.capitalize(), checked=True) for status in EXPORTED_STATUSES}
        self.basemap = layer_choice(Qgis.LayerFilter.RasterLayer, "None")
        self.output = file_choice("Export (*.gpkg *.gpx *.kml *.csv)", save=True)
        self.export_button = button("Export", self._export)
        self.field_file = file_choice("Field file (*.gpkg)", save=False)
        self.merge_button = button("Merge", self._merge)
        self.conflicts = ConflictsDialog(workspace, self)
        self.conflicts_button = button("Conflicts…", self.conflicts.show_conflicts)
        self.public_report = QCheckBox("For publication")
        self.report_button = button("Write report", self._report)
        self.status = label()
        export_rows = (
            ("As", self.format),
            row(*self.statuses.values()),
            ("Basemap", self.basemap),
            ("Save to", self.output),
        )
        form(
            self,
            group("Export", *export_rows, self.export_button),
            group("Bring visits back", ("Field file", self.field_file), row(self.merge_button, self.conflicts_button)),
            group("Report", row(self.public_report, self.report_button)),
            self.status,
        )
        workspace.loaded.connect(self._load)
        workspace.threshold_changed.connect(self._load)

    def _load(self) -> None:
        workspace = self._workspace
        self.statuses["pending"].setText(f"Pending from {workspace.threshold:.2f}")
        self.conflicts_button.setEnabled(bool(workspace.catalogue and workspace.catalogue.conflicts))
        if workspace.path != self._shown_for:
            self._shown_for = workspace.path
            self.conflicts.close()
            self.status.clear()
            self._suggest_output()

    def _beside_result(self, ending: str) -> Path:
        return self._workspace.path.with_name(self._workspace.path.stem + ending)

    def _suggest_output(self) -> None:
        self.basemap.setEnabled(self.format.currentData() == "_field.gpkg")
        if self._workspace.catalogue is not None:
            self.output.setFilePath(str(unused_name(self._beside_result(self.format.currentData()))))

    def _tell(self, text: object) -> None:
        self.status.setText(str(text))
        self._workspace.say(str(text))

    def _export(self) -> None:
        ending, threshold = self.format.currentData(), self._workspace.threshold
        statuses = [status for status, box in self.statuses.items() if box.isChecked()]
        layer = self.basemap.currentLayer() if self.basemap.isEnabled() else None
        try:
            output = chosen_path(self.output, ending[ending.index(".") :])
            basemap = basemap_input(layer)
        except VestigiaError as error:
            self._workspace.warn(error)
            return
        public = ending == "_public.gpkg"
        self._workspace.rework(
            "Exporting", lambda path: export(path, output, statuses, threshold, basemap, public), self._tell
        )

    def _merge(self) -> None:
        if not self.field_file.filePath():
            self._workspace.warn("There is no field file to merge; choose the GeoPackage that came back.")
            return
        field_file = Path(self.field_file.filePath())

        def show(merged: Merged) -> None:
            self._tell(merged)
            self.conflicts.show_conflicts()

        self._workspace.rework("Merging", lambda path: merge_field_file(path, field_file), show)

    def _report(self) -> None:
        public = self.public_report.isChecked()
        output = self._beside_result("_public_report.html" if public else "_report.html")

        def show(_: None) -> None:
            self._tell(f"Wrote {output}.")
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(output)))

        self._workspace.rework("Writing the report", lambda path: write_report(path, output, public), show)
