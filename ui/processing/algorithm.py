"""What the algorithms share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputFile,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterEnum,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
)

from ...engine.errors import VestigiaError
from ...engine.language import tr
from ...engine.values import HEIGHT_UNITS

Parameters = dict[str, Any]
Work = Callable[[Any], Parameters]


def number(name: str, title: str, default: float | None, most: float) -> QgsProcessingParameterNumber:
    return QgsProcessingParameterNumber(
        name, title, QgsProcessingParameterNumber.Type.Double, default, default is None, 0, most
    )


def height_unit() -> QgsProcessingParameterEnum:
    return QgsProcessingParameterEnum(
        "HEIGHT_UNIT", tr("Height unit"), [tr("As the file says"), *HEIGHT_UNITS], defaultValue=0
    )


def sight_terrain() -> QgsProcessingParameterRasterLayer:
    return QgsProcessingParameterRasterLayer("TERRAIN", tr("Terrain, for lines of sight between towers"), optional=True)


class Algorithm(QgsProcessingAlgorithm):
    """`plan` reads the parameters on the main thread, and returns the work for the background."""

    title = about = ""

    def inputs(self) -> list[Any]:
        raise NotImplementedError

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        raise NotImplementedError

    def height_unit_m(self, parameters: Parameters, context: QgsProcessingContext) -> float | None:
        return [None, *HEIGHT_UNITS.values()][self.parameterAsEnum(parameters, "HEIGHT_UNIT", context)]

    def raster(self, parameters: Parameters, name: str, context: QgsProcessingContext) -> Any:
        """None only if none was asked for."""
        layer = self.parameterAsRasterLayer(parameters, name, context)
        if layer is None and parameters.get(name):
            raise QgsProcessingException(self.invalidRasterError(parameters, name))
        return layer

    def terrain(self, parameters: Parameters, context: QgsProcessingContext) -> Any:
        from ..inputs import terrain_input

        return terrain_input(self.raster(parameters, "TERRAIN", context), self.height_unit_m(parameters, context))

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.title

    def shortHelpString(self) -> str:
        return self.about

    def createInstance(self) -> Algorithm:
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
    except ModuleNotFoundError as error:
        raise QgsProcessingException(
            tr("QGIS lacks the package {name}; run Install the runtime first.", name=error.name)
        ) from None
