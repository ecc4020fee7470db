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
from ..engine.language import tr
from ..engine.report.page import write_report
from ..engine.values import EXPORTED_STATUSES
from .conflicts_dialog import ConflictsDialog
from .inputs import basemap_input
from .widgets import STATUS_NAMES, button, choice, chosen_path, file_choice, form, group, label, layer_choice, row
from .workspace import Workspace

_FORMATS = {
    "_field.gpkg": tr("GeoPackage for QField"),
    ".gpx": tr("GPX for a GPS"),
    ".kml": tr("KML for Google Earth"),
    ".csv": tr("CSV for a spreadsheet"),
    "_public.gpkg": tr("For publication (coarse positions)"),
}


class FieldPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown_for = Path()
        self.format = choice(_FORMATS)
        self.format.currentIndexChanged.connect(self._suggest_output)
        self.statuses = {
            status: QCheckBox(STATUS_NAMES[status].capitalize(), checked=True) for status in EXPORTED_STATUSES
        }
        self.basemap = layer_choice(Qgis.LayerFilter.RasterLayer, tr("None"))
        self.output = file_choice(tr("Export (*.gpkg *.gpx *.kml *.csv)"), save=True)
        self.export_button = button(tr("Export"), self._export)
        self.field_file = file_choice(tr("Field file (*.gpkg)"), save=False)
        self.merge_button = button(tr("Merge"), self._merge)
        self.conflicts = ConflictsDialog(workspace, self)
        self.conflicts_button = button(tr("Conflicts…"), self.conflicts.show_conflicts)
        self.public_report = QCheckBox(tr("For publication"))
        self.report_button = button(tr("Write report"), self._report)
        self.status = label()
        export_rows = (
            (tr("As"), self.format),
            row(*self.statuses.values()),
            (tr("Basemap"), self.basemap),
            (tr("Save to"), self.output),
        )
        form(
            self,
            group(tr("Export"), *export_rows, self.export_button),
            group(
                tr("Bring visits back"),
                (tr("Field file"), self.field_file),
                row(self.merge_button, self.conflicts_button),
            ),
            group(tr("Report"), row(self.public_report, self.report_button)),
            self.status,
        )
        workspace.loaded.connect(self._load)
        workspace.threshold_changed.connect(self._load)

    def _load(self) -> None:
        workspace = self._workspace
        self.statuses["pending"].setText(tr("Pending from {threshold:.2f}", threshold=workspace.threshold))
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
            tr("Exporting"), lambda path: export(path, output, statuses, threshold, basemap, public), self._tell
        )

    def _merge(self) -> None:
        if not self.field_file.filePath():
            self._workspace.warn(tr("There is no field file to merge; choose the GeoPackage that came back."))
            return
        field_file = Path(self.field_file.filePath())

        def show(merged: Merged) -> None:
            self._tell(merged)
            self.conflicts.show_conflicts()

        self._workspace.rework(tr("Merging"), lambda path: merge_field_file(path, field_file), show)

    def _report(self) -> None:
        public = self.public_report.isChecked()
        output = self._beside_result("_public_report.html" if public else "_report.html")

        def show(_: None) -> None:
            self._tell(tr("Wrote {output}.", output=output))
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(output)))

        self._workspace.rework(tr("Writing the report"), lambda path: write_report(path, output, public), show)
