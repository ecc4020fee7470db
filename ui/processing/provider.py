"""The Processing provider."""

from __future__ import annotations

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ...engine.resources import resource
from ..library import installed_detectors
from .rasters import Detect, Relief
from .results import Export, Relink, Report
from .setup import Install


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "vestigia"

    def name(self) -> str:
        return "Vestigia"

    def icon(self) -> QIcon:
        return QIcon(str(resource("icon")))

    def loadAlgorithms(self) -> None:
        for algorithm in (
            *map(Detect, installed_detectors()),
            Detect(),
            Relief(),
            Relink(),
            Export(),
            Report(),
            Install(),
        ):
            self.addAlgorithm(algorithm)
