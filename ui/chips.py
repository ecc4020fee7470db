"""Small pictures of features, drawn by QGIS in the background from any layer."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsMapRendererParallelJob,
    QgsMapSettings,
    QgsProject,
    QgsRectangle,
)
from qgis.PyQt.QtCore import QObject, QSize, Qt, QTimer, pyqtSignal
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPen, QPixmap

from ..engine.result.styles import STATUS_LOOKS
from .backdrops import backdrop_layer
from .photo_job import PhotoJob
from .workspace import Workspace

CHIP_PX = 132
_JOBS_AT_ONCE = 2
_WAITING = 160
_KEPT = 1200

Key = tuple[int, str]  # a feature's place in the catalogue, and the id of the modern layer or ""


class Chips(QObject):
    ready = pyqtSignal(int)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.modern_layer_id = ""
        self._images: OrderedDict[Key, QImage] = OrderedDict()
        self._waiting: OrderedDict[Key, None] = OrderedDict()
        self._jobs: dict[Key, Any] = {}
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._advance)
        workspace.loaded.connect(self.clear)
        QgsProject.instance().layersWillBeRemoved.connect(self.clear)
        QgsProject.instance().layersAdded.connect(self.clear)

    def picture(self, place: int) -> QPixmap:
        """The feature on its imagery, and beside it on the modern layer. Blank until `ready`."""
        keys = dict.fromkeys(((place, ""), (place, self.modern_layer_id)))
        pixmap = QPixmap(len(keys) * (CHIP_PX + 2) - 2, CHIP_PX)
        pixmap.fill(QColor("#666"))
        painter = QPainter(pixmap)
        catalogue = self._workspace.catalogue
        feature = catalogue.rows[place] if catalogue else {}
        colour = QColor(STATUS_LOOKS.get(feature.get("status", ""), STATUS_LOOKS["pending"])[0])
        for position, key in enumerate(keys):
            left = position * (CHIP_PX + 2)
            if key in self._images:
                image = self._images[key]
                painter.drawImage(left + (CHIP_PX - image.width()) // 2, (CHIP_PX - image.height()) // 2, image)
            elif key not in self._jobs:
                self._waiting[key] = None
                self._waiting.move_to_end(key)
                self._timer.start()
            if key[1] or not feature.get("picture"):
                _draw_sights(painter, left, colour)
        painter.end()
        while len(self._waiting) > _WAITING:  # scrolled past
            self._waiting.popitem(last=False)
        return pixmap

    def clear(self) -> None:
        jobs, self._jobs = self._jobs, {}
        for job in jobs.values():
            job.cancel()
        self._images.clear()
        self._waiting.clear()

    def _advance(self) -> None:
        for key, job in list(self._jobs.items()):
            if not job.isActive():
                del self._jobs[key]
                smooth = Qt.TransformationMode.SmoothTransformation
                whole = Qt.AspectRatioMode.KeepAspectRatio
                self._images[key] = job.renderedImage().scaled(CHIP_PX, CHIP_PX, whole, smooth)
                if len(self._images) > _KEPT:
                    self._images.popitem(last=False)
                self.ready.emit(key[0])
        while self._waiting and len(self._jobs) < _JOBS_AT_ONCE:
            key, _ = self._waiting.popitem(last=False)
            photo = not key[1] and self._workspace.catalogue and self._workspace.catalogue.rows[key[0]].get("picture")
            self._jobs[key] = job = PhotoJob(photo) if photo else QgsMapRendererParallelJob(self._settings(*key))
            job.finished.connect(self._timer.start)
            job.start()

    def _settings(self, place: int, modern_layer_id: str) -> QgsMapSettings:
        catalogue: Any = self._workspace.catalogue
        run = catalogue.run_of(place)
        space, (x, y), width = catalogue.view(place, on_imagery=not modern_layer_id)
        project = QgsProject.instance()
        own = map(backdrop_layer, reversed(self._workspace.backdrops.get(run["source"], [])))
        layers = [project.mapLayer(modern_layer_id)] if modern_layer_id else own
        # Coarse imagery is drawn at its own pixel size and then enlarged smoothly.
        pixel_m = None if modern_layer_id else run["pixel_m"]
        size = min(round(width * space.metres_per_unit / pixel_m), CHIP_PX) if pixel_m else CHIP_PX
        settings = QgsMapSettings()
        settings.setLayers([layer for layer in layers if layer is not None])
        settings.setDestinationCrs(QgsCoordinateReferenceSystem.fromWkt(space.wkt))
        settings.setTransformContext(project.transformContext())
        settings.setBackgroundColor(QColor("#666"))
        settings.setOutputSize(QSize(size, size))
        settings.setExtent(QgsRectangle(x - width / 2, y - width / 2, x + width / 2, y + width / 2))
        return settings


def _draw_sights(painter: QPainter, left: int, colour: QColor) -> None:
    """Four ticks that point at the centre and leave it uncovered."""
    middle = CHIP_PX // 2
    for pen in (QPen(QColor("black"), 4), QPen(colour, 2)):
        painter.setPen(pen)
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            painter.drawLine(left + middle + 26 * dx, middle + 26 * dy, left + middle + 33 * dx, middle + 33 * dy)
