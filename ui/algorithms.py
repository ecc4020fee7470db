"""The Processing algorithms. Each imports the engine only when it runs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputFile,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
)

from ..engine.detector import Detector, load_detector
from ..engine.errors import VestigiaError
from ..engine.values import DEVICES, EXPORTED_STATUSES, OPERATING_CONFIDENCE, STORED_CONFIDENCE

Parameters = dict[str, Any]
Work = Callable[[Any], Parameters]


def _number(name: str, title: str, default: float | None, most: float) -> QgsProcessingParameterNumber:
    return QgsProcessingParameterNumber(
        name, title, QgsProcessingParameterNumber.Type.Double, default, default is None, 0, most
    )


def _result() -> QgsProcessingParameterFile:
    return QgsProcessingParameterFile("INPUT", "Result", extension="gpkg")


def _public() -> QgsProcessingParameterBoolean:
    return QgsProcessingParameterBoolean("PUBLIC", "For publication (coarse positions only)", False)


class _Algorithm(QgsProcessingAlgorithm):
    """`plan` reads the parameters on the main thread, and returns the work for the background."""

    title = ""

    def inputs(self) -> list[Any]:
        raise NotImplementedError

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        raise NotImplementedError

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.title

    def shortHelpString(self) -> str:
        return self.__doc__ or ""

    def createInstance(self) -> _Algorithm:
        return type(self)()

    def initAlgorithm(self, configuration: Any = None) -> None:
        for item in self.inputs():
            is_output = isinstance(item, QgsProcessingOutputFile | QgsProcessingOutputVectorLayer)
            (self.addOutput if is_output else self.addParameter)(item)

    def prepareAlgorithm(self, parameters: Parameters, context: QgsProcessingContext, feedback: Any) -> bool:
        self._work = _plainly(lambda: self.plan(parameters, context))
        return True

    def processAlgorithm(self, parameters: Parameters, context: QgsProcessingContext, feedback: Any) -> Parameters:
        self._outputs = _plainly(lambda: self._work(feedback))
        return self._outputs


def _plainly(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except VestigiaError as error:
        raise QgsProcessingException(str(error)) from None


class Detect(_Algorithm):
    """Searches imagery and writes what it finds to a GeoPackage. An existing result is added to."""

    def __init__(self, detector: Detector | None = None) -> None:
        super().__init__()
        self._detector = detector
        self.title = detector.action if detector else "Detect with a detector file"

    def name(self) -> str:
        return f"detect_{self._detector.name}" if self._detector else "detect"

    def createInstance(self) -> Detect:
        return Detect(self._detector)

    def inputs(self) -> list[Any]:
        polygons = [QgsProcessing.SourceType.TypeVectorPolygon]
        return [
            QgsProcessingParameterRasterLayer("INPUT", "Imagery"),
            *([] if self._detector else [QgsProcessingParameterFile("DETECTOR", "Detector", extension="onnx")]),
            QgsProcessingParameterFeatureSource("AREA", "Survey area", polygons, optional=True),
            _number("PIXEL_SIZE", "Pixel size in metres, for a scan that is not georeferenced", None, 1000),
            _number("MIN_CONFIDENCE", "Lowest confidence to store", STORED_CONFIDENCE, 1),
            QgsProcessingParameterBoolean("THOROUGH", "Thorough (flips and rotations)", False),
            QgsProcessingParameterBoolean("OUTLINES", "Also write outlines", False),
            QgsProcessingParameterEnum("DEVICE", "Device", list(DEVICES), defaultValue=0),
            QgsProcessingParameterFileDestination("OUTPUT", "Result", "GeoPackage (*.gpkg)"),
            QgsProcessingOutputVectorLayer("POINTS", "Points"),
            QgsProcessingOutputVectorLayer("LINES", "Lines"),
        ]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ..engine.detect import Request, detect
        from .inputs import raster_input, shapes_of

        uri, crs = raster_input(self.parameterAsRasterLayer(parameters, "INPUT", context))
        area = self.parameterAsSource(parameters, "AREA", context)
        if area is None and parameters.get("AREA"):
            raise QgsProcessingException(self.invalidSourceError(parameters, "AREA"))
        request = Request(
            [uri],
            self._detector or load_detector(self.parameterAsFile(parameters, "DETECTOR", context)),
            Path(self.parameterAsFileOutput(parameters, "OUTPUT", context)),
            area=None if area is None else shapes_of(area.sourceName(), area.sourceCrs(), area.getFeatures()),
            min_confidence=self.parameterAsDouble(parameters, "MIN_CONFIDENCE", context),
            pixel_size_m=self.parameterAsDouble(parameters, "PIXEL_SIZE", context) or None,
            crs=crs,
            device=DEVICES[self.parameterAsEnum(parameters, "DEVICE", context)],
            thorough=self.parameterAsBoolean(parameters, "THOROUGH", context),
            outlines=self.parameterAsBoolean(parameters, "OUTLINES", context),
        )

        def work(feedback: Any) -> Parameters:
            summary = detect(request, lambda done: feedback.setProgress(100 * done.share), feedback.isCanceled)
            feedback.pushInfo(str(summary))
            if summary.problem:
                raise VestigiaError(summary.problem)
            kinds = ("points", "lines") if request.detector.line_class else ("points",)
            layers = {kind.upper(): f"{summary.output}|layername={summary.detector}_{kind}" for kind in kinds}
            return {"OUTPUT": str(summary.output), **layers}

        return work

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: Any) -> Parameters:
        from .layers import result_layers, styled_layer

        path = Path(self._outputs["OUTPUT"]).resolve()
        present = result_layers(path)
        for name in ("LINES", "POINTS"):
            table = self._outputs.get(name, "").rpartition("=")[2]
            if table in present:
                present[table].reload()
            elif table and context.project() is not None:
                layer = context.temporaryLayerStore().addMapLayer(styled_layer(path, table))
                details = QgsProcessingContext.LayerDetails(layer.name(), context.project(), name)
                details.forceName, details.groupName = True, path.stem
                context.addLayerToLoadOnCompletion(layer.id(), details)
        return self._outputs


class Relink(_Algorithm):
    """Rebuilds a result's lines from its shafts. Decisions and lines drawn by hand are kept."""

    title = "Relink"

    def inputs(self) -> list[Any]:
        return [_result(), QgsProcessingOutputFile("OUTPUT", "Result")]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ..engine.result.lines import relink_file

        path = self.parameterAsFile(parameters, "INPUT", context)

        def work(feedback: Any) -> Parameters:
            feedback.pushInfo(f"Lines: {relink_file(Path(path))}")
            return {"OUTPUT": path}

        return work


class Export(_Algorithm):
    """Writes a GeoPackage for QField, or GPX, KML or CSV. Rejected features are never exported."""

    title = "Export for fieldwork"

    def inputs(self) -> list[Any]:
        formats = "GeoPackage (*.gpkg);;GPX (*.gpx);;KML (*.kml);;CSV (*.csv)"
        every_status = list(range(len(EXPORTED_STATUSES)))
        return [
            _result(),
            QgsProcessingParameterEnum("STATUSES", "Statuses", list(EXPORTED_STATUSES), True, every_status),
            _number("MIN_CONFIDENCE", "Lowest confidence of pending features", OPERATING_CONFIDENCE, 1),
            QgsProcessingParameterRasterLayer("BASEMAP", "Basemap", optional=True),
            _public(),
            QgsProcessingParameterFileDestination("OUTPUT", "Export", formats),
        ]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ..engine.field.export import export
        from .inputs import basemap_input

        output = self.parameterAsFileOutput(parameters, "OUTPUT", context)
        arguments = (
            Path(self.parameterAsFile(parameters, "INPUT", context)),
            Path(output),
            [EXPORTED_STATUSES[index] for index in self.parameterAsEnums(parameters, "STATUSES", context)],
            self.parameterAsDouble(parameters, "MIN_CONFIDENCE", context),
            basemap_input(self.parameterAsRasterLayer(parameters, "BASEMAP", context)),
            self.parameterAsBoolean(parameters, "PUBLIC", context),
        )

        def work(feedback: Any) -> Parameters:
            feedback.pushInfo(export(*arguments))
            return {"OUTPUT": output}

        return work


class Report(_Algorithm):
    """Writes one HTML page with a map, counts, accuracy and methods."""

    title = "Write a report"

    def inputs(self) -> list[Any]:
        return [_result(), _public(), QgsProcessingParameterFileDestination("OUTPUT", "Report", "HTML (*.html)")]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ..engine.report.page import write_report

        path = Path(self.parameterAsFile(parameters, "INPUT", context))
        output = self.parameterAsFileOutput(parameters, "OUTPUT", context)
        public = self.parameterAsBoolean(parameters, "PUBLIC", context)

        def work(feedback: Any) -> Parameters:
            write_report(path, Path(output), public)
            return {"OUTPUT": output}

        return work
