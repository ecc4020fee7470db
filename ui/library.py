"""The detectors on offer: the bundled ones, and the user's own, which live in the QGIS profile."""

from __future__ import annotations

from pathlib import Path

from qgis.core import Qgis, QgsApplication, QgsMessageLog

from ..engine.detector import Detector, bundled_detectors, load_detector
from ..engine.errors import DetectorError
from ..engine.language import tr


def own_folder() -> Path:
    """Outside the plugin's folder, which an upgrade replaces."""
    return Path(QgsApplication.qgisSettingsDirPath()) / "vestigia" / "detectors"


def installed_detectors() -> list[Detector]:
    """Each name once."""
    detectors = {detector.name: detector for detector in bundled_detectors()}
    for path in sorted(own_folder().glob("*.onnx")):
        try:
            detector = load_detector(path)
            detectors.setdefault(detector.name, detector)
        except DetectorError as error:
            QgsMessageLog.logMessage(str(error), "Vestigia", Qgis.MessageLevel.Warning)
    return [*detectors.values()]


def place_for(name: str) -> Path:
    """Where a new detector of this name is to be written."""
    if any(detector.name == name for detector in installed_detectors()):
        raise DetectorError(
            tr("There is already a detector called {name}; remove it, or choose another name.", name=name)
        )
    own_folder().mkdir(parents=True, exist_ok=True)
    return own_folder() / f"{name}.onnx"
