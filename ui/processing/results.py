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

from ...engine.values import (
    EXPORTED_STATUSES,
    OPERATING_CONFIDENCE,
)
from .algorithm import Algorithm, Parameters, Work, height_unit, number, sight_terrain


def _result() -> QgsProcessingParameterFile:
    return QgsProcessingParameterFile("INPUT", "Result", extension="gpkg")


def _public() -> QgsProcessingParameterBoolean:
    return QgsProcessingParameterBoolean("PUBLIC", "For publication (coarse positions only)", False)


class Relink(Algorithm):
    """Rebuilds a result's lines from its shafts or towers. Decisions and lines drawn by hand are kept."""

    title = "Relink"

    def inputs(self) -> list[Any]:
        return [_result(), sight_terrain(), height_unit(), QgsProcessingOutputFile("OUTPUT", "Result")]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.result.lines import relink_file

        path = self.parameterAsFile(parameters, "INPUT", context)
        terrain = self.terrain(parameters, context)

        def work(feedback: Any) -> Parameters:
            feedback.pushInfo(relink_file(Path(path), terrain))
            return {"OUTPUT": path}

        return work


class Export(Algorithm):
    """Writes a GeoPackage for QField, or GPX, KML or CSV. Rejected features are never exported."""

    title = "Export for fieldwork"

    def inputs(self) -> list[Any]:
        formats = "GeoPackage (*.gpkg);;GPX (*.gpx);;KML (*.kml);;CSV (*.csv)"
        every_status = list(range(len(EXPORTED_STATUSES)))
        return [
            _result(),
            QgsProcessingParameterEnum("STATUSES", "Statuses", list(EXPORTED_STATUSES), True, every_status),
            number("MIN_CONFIDENCE", "Lowest confidence of pending features", OPERATING_CONFIDENCE, 1),
            QgsProcessingParameterRasterLayer("BASEMAP", "Basemap", optional=True),
            _public(),
            QgsProcessingParameterFileDestination("OUTPUT", "Export", formats),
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
    """Writes one HTML page with a map, counts, accuracy and methods."""

    title = "Write a report"

    def inputs(self) -> list[Any]:
        return [_result(), _public(), QgsProcessingParameterFileDestination("OUTPUT", "Report", "HTML (*.html)")]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.report.page import write_report

        path = Path(self.parameterAsFile(parameters, "INPUT", context))
        output = self.parameterAsFileOutput(parameters, "OUTPUT", context)
        public = self.parameterAsBoolean(parameters, "PUBLIC", context)

        def work(feedback: Any) -> Parameters:
            write_report(path, Path(output), public)
            return {"OUTPUT": output}

        return work
