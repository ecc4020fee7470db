"""The algorithms that work on a result."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingOutputFile,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterRasterLayer,
)

from ...engine.language import tr
from ...engine.values import (
    EXPORTED_STATUSES,
    OPERATING_CONFIDENCE,
)
from .algorithm import Algorithm, Parameters, Work, height_unit, number, sight_terrain


def _result() -> QgsProcessingParameterFile:
    return QgsProcessingParameterFile("INPUT", tr("Result"), extension="gpkg")


def _public() -> QgsProcessingParameterBoolean:
    return QgsProcessingParameterBoolean("PUBLIC", tr("For publication (coarse positions only)"), False)


class Relink(Algorithm):
    about = tr("Rebuilds a result's lines from its shafts or towers. Decisions and lines drawn by hand are kept.")
    title = tr("Relink")

    def inputs(self) -> list[Any]:
        return [_result(), sight_terrain(), height_unit(), QgsProcessingOutputFile("OUTPUT", tr("Result"))]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.result.lines import relink_file

        path = self.parameterAsFile(parameters, "INPUT", context)
        terrain = self.terrain(parameters, context)

        def work(feedback: Any) -> Parameters:
            feedback.pushInfo(relink_file(Path(path), terrain))
            return {"OUTPUT": path}

        return work


class Export(Algorithm):
    about = tr("Writes a GeoPackage for QField, or GPX, KML or CSV. Rejected features are never exported.")
    title = tr("Export for fieldwork")

    def inputs(self) -> list[Any]:
        formats = tr("GeoPackage (*.gpkg);;GPX (*.gpx);;KML (*.kml);;CSV (*.csv)")
        every_status = list(range(len(EXPORTED_STATUSES)))
        return [
            _result(),
            QgsProcessingParameterEnum("STATUSES", tr("Statuses"), list(EXPORTED_STATUSES), True, every_status),
            number("MIN_CONFIDENCE", tr("Lowest confidence of pending features"), OPERATING_CONFIDENCE, 1),
            QgsProcessingParameterRasterLayer("BASEMAP", tr("Basemap"), optional=True),
            _public(),
            QgsProcessingParameterFileDestination("OUTPUT", tr("Export"), formats),
        ]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.field.export import export
        from ..inputs import basemap_input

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


class Report(Algorithm):
    about = tr("Writes one HTML page with a map, counts, accuracy and methods.")
    title = tr("Write a report")

    def inputs(self) -> list[Any]:
        return [
            _result(),
            _public(),
            QgsProcessingParameterFileDestination("OUTPUT", tr("Report"), tr("HTML (*.html)")),
        ]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.report.page import write_report

        path = Path(self.parameterAsFile(parameters, "INPUT", context))
        output = self.parameterAsFileOutput(parameters, "OUTPUT", context)
        public = self.parameterAsBoolean(parameters, "PUBLIC", context)

        def work(feedback: Any) -> Parameters:
            write_report(path, Path(output), public)
            return {"OUTPUT": output}

        return work
