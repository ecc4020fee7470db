"""The algorithms that read rasters."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputVectorLayer,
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
from ...engine.values import (
    DEVICES,
    GIVES,
    RELIEF_VIEWS,
    STORED_CONFIDENCE,
)
from .algorithm import Algorithm, Parameters, Work, height_unit, number, sight_terrain

_LAYERS = ("POINTS", "LINES", "POLYGONS", "GAPS")


class _OnRasters(Algorithm):
    def source_inputs(self, title: str, heights: bool, photos: bool = False) -> list[Any]:
        folder = QgsProcessingParameterFile.Behavior.Folder
        return [
            QgsProcessingParameterRasterLayer("INPUT", title, optional=True),
            QgsProcessingParameterFile("FOLDER", "Or a folder of tiles" + " or photos" * photos, folder, optional=True),
            QgsProcessingParameterCrs("CRS", "CRS, for tiles that lack one", optional=True),
            number("PIXEL_SIZE", "Pixel size in metres, for a scan that is not georeferenced", None, 1000),
            *([height_unit()] if heights else []),
        ]

    def source(self, parameters: Parameters, context: QgsProcessingContext) -> tuple[list[str], dict[str, Any]]:
        """The rasters, and how to read them."""
        from ..inputs import raster_input, space_of

        # The dialog always offers a layer, so a folder goes before it.
        uri, crs = self.parameterAsFile(parameters, "FOLDER", context), ""
        if not uri:
            uri, crs = raster_input(self.raster(parameters, "INPUT", context))
        return [uri], {
            "crs": space_of(self.parameterAsCrs(parameters, "CRS", context)).wkt or crs,
            "pixel_size_m": self.parameterAsDouble(parameters, "PIXEL_SIZE", context) or None,
            "height_unit_m": self.height_unit_m(parameters, context),
        }


class Relief(_OnRasters):
    """Writes a view of a terrain model as a cloud-optimised GeoTIFF, on the terrain's own pixels."""

    title = "Make a relief view"

    def inputs(self) -> list[Any]:
        return [
            *self.source_inputs("Terrain", heights=True),
            QgsProcessingParameterEnum("VIEW", "View", list(RELIEF_VIEWS.values()), defaultValue=0),
            QgsProcessingParameterRasterDestination("OUTPUT", "Relief view"),
        ]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.relief.write import write_view
        from ...engine.source import Source

        uris, reading = self.source(parameters, context)
        view = list(RELIEF_VIEWS)[self.parameterAsEnum(parameters, "VIEW", context)]
        output = self.parameterAsOutputLayer(parameters, "OUTPUT", context)

        def work(feedback: Any) -> Parameters:
            source = Source(uris, reads="elevation", **reading)
            write_view(
                source, view, Path(output), lambda done: feedback.setProgress(100 * done.share), feedback.isCanceled
            )
            return {"OUTPUT": output}

        return work


class Detect(_OnRasters):
    """Searches a raster and writes what it finds to a GeoPackage. An existing result is added to."""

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
        detector = self._detector
        gives = GIVES if detector is None else (detector.gives,)
        has_routes = detector is None or detector.has_routes
        by_kind = {
            "points": [QgsProcessingParameterBoolean("OUTLINES", "Also write outlines", False)],
            "regions": [
                QgsProcessingParameterBoolean("ALL_CLASSES", "Also roads, paths, farmland, water and dunes", False),
                QgsProcessingParameterRasterDestination("PROBABILITIES", "Probabilities", None, True, False),
            ],
        }
        extras = [item for kind in gives for item in by_kind.get(kind, [])] + [sight_terrain()] * has_routes
        title = detector.input_name.capitalize() if detector else "Raster"
        return [
            *self.source_inputs(title, has_routes or title == "Terrain", "tiles" in gives),
            *([] if self._detector else [QgsProcessingParameterFile("DETECTOR", "Detector", extension="onnx")]),
            QgsProcessingParameterFeatureSource("AREA", "Survey area", polygons, optional=True),
            number("MIN_CONFIDENCE", "Lowest confidence to store", STORED_CONFIDENCE, 1),
            QgsProcessingParameterBoolean("THOROUGH", "Thorough (flips and rotations)", False),
            *extras,
            QgsProcessingParameterEnum("DEVICE", "Device", list(DEVICES), defaultValue=0),
            QgsProcessingParameterFileDestination("OUTPUT", "Result", "GeoPackage (*.gpkg)"),
            *(
                QgsProcessingOutputVectorLayer(name, name.capitalize())
                for name in _LAYERS
                if name != "GAPS" or has_routes
            ),
        ]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.detect import detect
        from ...engine.request import Request
        from ..inputs import shapes_of

        uris, reading = self.source(parameters, context)
        probabilities = parameters.get("PROBABILITIES") and self.parameterAsOutputLayer(
            parameters, "PROBABILITIES", context
        )
        area = self.parameterAsSource(parameters, "AREA", context)
        if area is None and parameters.get("AREA"):
            raise QgsProcessingException(self.invalidSourceError(parameters, "AREA"))
        request = Request(
            uris,
            self._detector or load_detector(self.parameterAsFile(parameters, "DETECTOR", context)),
            Path(self.parameterAsFileOutput(parameters, "OUTPUT", context)),
            area=None if area is None else shapes_of(area.sourceName(), area.sourceCrs(), area.getFeatures()),
            min_confidence=self.parameterAsDouble(parameters, "MIN_CONFIDENCE", context),
            device=DEVICES[self.parameterAsEnum(parameters, "DEVICE", context)],
            thorough=self.parameterAsBoolean(parameters, "THOROUGH", context),
            outlines=self.parameterAsBoolean(parameters, "OUTLINES", context),
            all_classes=self.parameterAsBoolean(parameters, "ALL_CLASSES", context),
            probabilities=Path(probabilities) if probabilities else None,
            terrain=self.terrain(parameters, context),
            **reading,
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
