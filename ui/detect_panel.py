"""The Detect tab."""

from __future__ import annotations

from qgis.core import Qgis, QgsRasterLayer
from qgis.PyQt.QtWidgets import QCheckBox, QWidget

from ..engine.bundles import has_runtime
from ..engine.detector import Detector
from ..engine.errors import MissingPackageError, UnknownScaleError, VectorError, VestigiaError
from ..engine.files import unused_name
from ..engine.language import tr
from ..engine.request import Request
from ..engine.samples.scenes import SCENES
from ..engine.values import HEIGHT_UNITS
from ..engine.vectors import Shapes
from .detector_files import DetectorFiles
from .inputs import shapes_of, terrain_input, visible_extent
from .install_box import runtime_box
from .run_box import RunBox
from .sample import load_sample
from .source_choice import SourceChoice
from .widgets import (
    button,
    choice,
    chosen_path,
    file_choice,
    form,
    group,
    label,
    layer_choice,
    refill,
    show_row,
)
from .workspace import Workspace

_AREAS = {"layer": tr("Whole layer"), "extent": tr("Visible extent"), "polygons": tr("Inside polygons")}
_DEVICES = {"auto": tr("GPU if there is one"), "cpu": tr("CPU"), "cuda": tr("GPU (CUDA)")}


class DetectPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._suggested_output = ""
        self.install = runtime_box(workspace.jobs)
        self.install.installed.connect(self._follow_packages)
        workspace.packages_changed.connect(self._follow_packages)

        self.source = SourceChoice(self)
        self.height_unit = choice({None: tr("As the file says")} | {size: name for name, size in HEIGHT_UNITS.items()})
        self.terrain = layer_choice(Qgis.LayerFilter.RasterLayer, tr("None: join towers by spacing"))
        self.terrain.setToolTip(tr("With heights, towers are joined only where they can see each other."))
        self.detector = choice({detector.name: detector.title for detector in workspace.detectors})
        self.sample_button = button(tr("Try a sample"), self._load_sample, tr("A generated scene for this detector"))
        self.evidence = label()
        self.area = choice(_AREAS)
        self.polygons = layer_choice(Qgis.LayerFilter.PolygonLayer)
        self.selected_only = QCheckBox(tr("Selected polygons only"))
        self.output = file_choice(tr("GeoPackage (*.gpkg)"), save=True)
        self.output.setToolTip(tr("An existing result is added to; nothing in it is lost."))
        self.thorough = QCheckBox(tr("Thorough (flips and rotations; 8 times the work)"))
        self.outlines = QCheckBox(tr("Also write outlines"))
        self.all_classes = QCheckBox(tr("Also roads, paths, farmland, water and dunes"))
        self.probabilities = QCheckBox(tr("Also write a probability raster"))
        self.device = choice(_DEVICES)
        self.run = RunBox(workspace, self._request)
        self.run.failed.connect(self._help_with)
        self.files = DetectorFiles(workspace, self._chosen_detector)
        # In a widget of their own, since a group that opens shows all of its direct children.
        self._extras = QWidget()
        form(self._extras, self.outlines, self.all_classes, self.probabilities).setContentsMargins(0, 0, 0, 0)
        self._form = form(
            self,
            self.install,
            (tr("Detector"), self.detector),
            self.evidence,
            *self.source.rows(self.sample_button),
            (tr("Terrain"), self.terrain),
            (tr("Heights in"), self.height_unit),
            (tr("Area"), self.area),
            (tr("Polygons"), self.polygons),
            ("", self.selected_only),
            (tr("Save to"), self.output),
            group(tr("Options"), self.thorough, self._extras, (tr("Run on"), self.device), self.files, collapsed=True),
            self.run,
        )
        self.source.changed.connect(self._follow_source)
        self.output.fileChanged.connect(self._follow_output)
        self.detector.currentIndexChanged.connect(self._refresh)
        self.terrain.layerChanged.connect(self._refresh)
        self.area.currentIndexChanged.connect(self._refresh)
        workspace.detectors_changed.connect(self._offer)
        active = workspace.iface.activeLayer()
        if active is not None and active.type() == Qgis.LayerType.Raster:
            self.source.raster.setLayer(active)
        self.source.follow()
        self._follow_packages()

    def _chosen_detector(self) -> Detector:
        return self._workspace.detectors[self.detector.currentIndex()]

    def _refresh(self) -> None:
        detector = self._chosen_detector()
        finest, coarsest = detector.best_pixel_m
        self.evidence.setText(
            tr(
                "For {input_name} of {finest:g} to {coarsest:g} m. {evidence_text}",
                input_name=detector.input_name,
                finest=finest,
                coarsest=coarsest,
                evidence_text=detector.evidence_text,
            )
        )
        self.run.offer(detector.action, self.install.isHidden())
        for widget in (self.polygons, self.selected_only):
            show_row(self._form, widget, self.area.currentData() == "polygons")
        self.source.show_for(detector, self._form)
        show_row(self._form, self.terrain, detector.has_routes)
        show_row(self._form, self.height_unit, detector.reads == "elevation" or self._terrain_layer() is not None)
        self.files.refresh()
        self.sample_button.setEnabled(detector.reference in SCENES)
        self.outlines.setVisible(detector.gives == "points")
        self.all_classes.setVisible(bool(detector.on_request))
        self.probabilities.setVisible(detector.gives == "regions")

    def _follow_packages(self) -> None:
        self.install.setVisible(not has_runtime())
        self._refresh()

    def _load_sample(self) -> None:
        def show(layer: QgsRasterLayer) -> None:
            self.source.from_folder.setChecked(False)
            self.source.raster.setLayer(layer)
            self.area.setCurrentIndex(0)
            self.output.setFilePath(self._suggest_output())
            self.run.status.setText(tr("This scene is generated, not real ground. Now click the button above."))

        load_sample(self._workspace, self._chosen_detector().name, show)

    def _terrain_layer(self) -> QgsRasterLayer | None:
        return self.terrain.currentLayer() if self._chosen_detector().has_routes else None

    def _follow_source(self) -> None:
        self.height_unit.setCurrentIndex(0)
        self._refresh()
        if self.source.location() and self.output.filePath() in ("", self._suggested_output):
            self.output.setFilePath(self._suggest_output())

    def _suggest_output(self) -> str:
        self._suggested_output = str(self.source.usual_output())
        return self._suggested_output

    def _offer(self, name: str) -> None:
        refill(self.detector, {detector.name: detector.title for detector in self._workspace.detectors}, name or None)
        self._refresh()

    def _follow_output(self) -> None:
        self.run.follow_output(chosen_path(self.output, ".gpkg") if self.output.filePath().strip() else None)

    def _survey_area(self) -> Shapes | None:
        if self.area.currentData() == "layer":
            return None
        if self.area.currentData() == "extent":
            return visible_extent(self._workspace.iface.mapCanvas())
        layer = self.polygons.currentLayer()
        if layer is None:
            raise VectorError(tr("The project has no polygon layer; add one or choose another area."))
        if self.selected_only.isChecked() and not layer.selectedFeatureCount():
            raise VectorError(
                tr("Nothing is selected in {name}; select polygons or untick the box.", name=layer.name())
            )
        features = layer.getSelectedFeatures() if self.selected_only.isChecked() else layer.getFeatures()
        return shapes_of(layer.name(), layer.crs(), features)

    def _request(self) -> Request:
        source, detector, output = self.source.values(), self._chosen_detector(), chosen_path(self.output, ".gpkg")
        with_probabilities = self.probabilities.isChecked() and detector.gives == "regions"
        probabilities = unused_name(output.with_name(f"{output.stem}_probability.tif"))
        return Request(
            **source,
            detector=detector,
            output=output,
            area=self._survey_area(),
            device=self.device.currentData(),
            thorough=self.thorough.isChecked(),
            outlines=self.outlines.isChecked(),
            height_unit_m=self.height_unit.currentData(),
            terrain=terrain_input(self._terrain_layer(), self.height_unit.currentData()),
            all_classes=self.all_classes.isChecked(),
            probabilities=probabilities if with_probabilities else None,
        )

    def _help_with(self, error: VestigiaError) -> None:
        if isinstance(error, UnknownScaleError):
            self.source.ask_for_scale()
        if isinstance(error, MissingPackageError):  # a GPU build for another CUDA does not even import
            self.install.show()
        self._refresh()
