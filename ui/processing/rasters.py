"""The algorithms that read rasters."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBand,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
)

from ...engine.detector import Detector, load_detector
from ...engine.errors import VestigiaError
from ...engine.language import tr
from ...engine.values import (
    DEVICES,
    GIVES,
    RELIEF_VIEWS,
    STORED_CONFIDENCE,
)
from .algorithm import Algorithm, Parameters, Work, height_unit, number, sight_terrain

_LAYERS = {"POINTS": tr("Points"), "LINES": tr("Lines"), "POLYGONS": tr("Polygons"), "GAPS": tr("Gaps")}


class _OnRasters(Algorithm):
    def source_inputs(self, title: str, heights: bool, photos: bool = False) -> list[Any]:
        folder = QgsProcessingParameterFile.Behavior.Folder
        return [
            QgsProcessingParameterRasterLayer("INPUT", title, optional=True),
            QgsProcessingParameterBand(
                "BANDS", tr("One band, or three as red, green and blue"), None, "INPUT", True, True
            ),
            QgsProcessingParameterFile(
                "FOLDER", tr("Or a folder of tiles") + tr(" or photos") * photos, folder, optional=True
            ),
            QgsProcessingParameterCrs("CRS", tr("CRS, for tiles that lack one"), optional=True),
            number("PIXEL_SIZE", tr("Pixel size in metres, for a scan that is not georeferenced"), None, 1000),
            *([height_unit()] if heights else []),
        ]

    def source(self, parameters: Parameters, context: QgsProcessingContext) -> dict[str, Any]:
        """The rasters and how to read them, as the fields of a `Request`."""
        from ..inputs import space_of
        from ..web_layer import layer_source

        # The dialog always offers a layer, so a folder goes before it.
        folder = self.parameterAsFile(parameters, "FOLDER", context)
        source: Any = (
            {"inputs": [folder], "crs": ""} if folder else layer_source(self.raster(parameters, "INPUT", context))
        )
        return source | {
            "crs": space_of(self.parameterAsCrs(parameters, "CRS", context)).wkt or source["crs"],
            "pixel_size_m": self.parameterAsDouble(parameters, "PIXEL_SIZE", context) or None,
            "height_unit_m": self.height_unit_m(parameters, context),
            "bands": self.parameterAsInts(parameters, "BANDS", context) if parameters.get("BANDS") else [],
        }


class Relief(_OnRasters):
    about = tr("Writes a view of a terrain model as a cloud-optimised GeoTIFF, on the terrain's own pixels.")
    title = tr("Make a relief view")

    def inputs(self) -> list[Any]:
        return [
            *self.source_inputs(tr("Terrain"), heights=True),
            QgsProcessingParameterEnum("VIEW", tr("View"), list(RELIEF_VIEWS.values()), defaultValue=0),
            QgsProcessingParameterRasterDestination("OUTPUT", tr("Relief view")),
        ]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.relief.write import write_view
        from ...engine.source import Source

        reading = self.source(parameters, context)
        if "service" in reading:
            raise VestigiaError(tr("A relief view needs a file; save the part you need with Export > Save As."))
        view = list(RELIEF_VIEWS)[self.parameterAsEnum(parameters, "VIEW", context)]
        output = self.parameterAsOutputLayer(parameters, "OUTPUT", context)

        def work(feedback: Any) -> Parameters:
            source = Source(reading.pop("inputs"), reads="elevation", **reading)
            write_view(
                source, view, Path(output), lambda done: feedback.setProgress(100 * done.share), feedback.isCanceled
            )
            return {"OUTPUT": output}

        return work


class Detect(_OnRasters):
    about = tr("Searches a raster and writes what it finds to a GeoPackage. An existing result is added to.")

    def __init__(self, detector: Detector | None = None) -> None:
        super().__init__()
        self._detector = detector
        self.title = detector.action if detector else tr("Detect with a detector file")

    def name(self) -> str:
        return f"detect_{self._detector.name}" if self._detector else "detect"

    def createInstance(self) -> Detect:
        return Detect(self._detector)

    def inputs(self) -> list[Any]:
        polygons = [QgsProcessing.SourceType.TypeVectorPolygon]
        detector = self._detector
        gives = GIVES if detector is None else (detector.gives,)
        has_routes = detector is None or detector.has_routes
        has_heights = detector is None or has_routes or detector.reads == "elevation"
        by_kind = {
            "points": [QgsProcessingParameterBoolean("OUTLINES", tr("Also write outlines"), False)],
            "regions": [
                QgsProcessingParameterBoolean("ALL_CLASSES", tr("Also roads, paths, farmland, water and dunes"), False),
                QgsProcessingParameterRasterDestination("PROBABILITIES", tr("Probabilities"), None, True, False),
            ],
        }
        extras = [item for kind in gives for item in by_kind.get(kind, [])] + [sight_terrain()] * has_routes
        title = detector.input_name.capitalize() if detector else tr("Raster")
        return [
            *self.source_inputs(title, has_heights, "tiles" in gives),
            *([] if self._detector else [QgsProcessingParameterFile("DETECTOR", tr("Detector"), extension="onnx")]),
            QgsProcessingParameterFeatureSource("AREA", tr("Survey area"), polygons, optional=True),
            number("MIN_CONFIDENCE", tr("Lowest confidence to store"), STORED_CONFIDENCE, 1),
            QgsProcessingParameterBoolean("THOROUGH", tr("Thorough (flips and rotations)"), False),
            *extras,
            QgsProcessingParameterEnum("DEVICE", tr("Device"), list(DEVICES), defaultValue=0),
            QgsProcessingParameterBoolean("LARGE", tr("Allow a very large run"), False),
            QgsProcessingParameterFileDestination("OUTPUT", tr("Result"), tr("GeoPackage (*.gpkg)")),
            *(QgsProcessingOutputVectorLayer(name, _LAYERS[name]) for name in _LAYERS if name != "GAPS" or has_routes),
        ]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.detect import detect
        from ...engine.request import Request
        from ..inputs import shapes_of

        probabilities = parameters.get("PROBABILITIES") and self.parameterAsOutputLayer(
            parameters, "PROBABILITIES", context
        )
        area = self.parameterAsSource(parameters, "AREA", context)
        if area is None and parameters.get("AREA"):
            raise QgsProcessingException(self.invalidSourceError(parameters, "AREA"))
        request = Request(
            **self.source(parameters, context),
            detector=self._detector or load_detector(self.parameterAsFile(parameters, "DETECTOR", context)),
            output=Path(self.parameterAsFileOutput(parameters, "OUTPUT", context)),
            area=None if area is None else shapes_of(area.sourceName(), area.sourceCrs(), area.getFeatures()),
            min_confidence=self.parameterAsDouble(parameters, "MIN_CONFIDENCE", context),
            device=DEVICES[self.parameterAsEnum(parameters, "DEVICE", context)],
            thorough=self.parameterAsBoolean(parameters, "THOROUGH", context),
            outlines=self.parameterAsBoolean(parameters, "OUTLINES", context),
            all_classes=self.parameterAsBoolean(parameters, "ALL_CLASSES", context),
            probabilities=Path(probabilities) if probabilities else None,
            terrain=self.terrain(parameters, context),
            may_be_large=self.parameterAsBoolean(parameters, "LARGE", context),
        )

        def work(feedback: Any) -> Parameters:
            summary = detect(request, lambda done: feedback.setProgress(100 * done.share), feedback.isCanceled)
            feedback.pushInfo(str(summary))
            if summary.problem:
                raise VestigiaError(summary.problem)
            layers = {name.rpartition("_")[2].upper(): f"{summary.output}|layername={name}" for name in summary.layers}
            return {"OUTPUT": str(summary.output), **layers} | (
                {"PROBABILITIES": probabilities} if probabilities else {}
            )

        return work

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: Any) -> Parameters:
        from ..layers import result_layers, styled_layer

        path = Path(self._outputs["OUTPUT"]).resolve()
        present = result_layers(path)
        for name in reversed(_LAYERS):
            table = self._outputs.get(name, "").rpartition("=")[2]
            if table in present:
                present[table].reload()
            elif table and context.project() is not None:
                layer = context.temporaryLayerStore().addMapLayer(styled_layer(path, table))
                details = QgsProcessingContext.LayerDetails(layer.name(), context.project(), name)
                details.forceName, details.groupName = True, path.stem
                context.addLayerToLoadOnCompletion(layer.id(), details)
        return self._outputs
