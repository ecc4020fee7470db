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
    QgsProcessingParameterNumber,
)

from ...engine.errors import VestigiaError

Parameters = dict[str, Any]
Work = Callable[[Any], Parameters]


def number(name: str, title: str, default: float | None, most: float) -> QgsProcessingParameterNumber:
    return QgsProcessingParameterNumber(
        name, title, QgsProcessingParameterNumber.Type.Double, default, default is None, 0, most
    )


class Algorithm(QgsProcessingAlgorithm):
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
