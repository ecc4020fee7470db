"""Reading a photo at the size of a chip, in the background."""

from __future__ import annotations

from qgis.PyQt.QtCore import Qt, QThread
from qgis.PyQt.QtGui import QImage, QImageReader

_SIDE_PX = 264


class PhotoJob(QThread):
    """Answers as one of QGIS's map renderer jobs does."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path, self._image = path, QImage()
        self._done = False

    def run(self) -> None:
        reader = QImageReader(self._path)
        reader.setAutoTransform(True)
        reader.setScaledSize(reader.size().scaled(_SIDE_PX, _SIDE_PX, Qt.AspectRatioMode.KeepAspectRatio))
        self._image, self._done = reader.read(), True

    def isActive(self) -> bool:
        return not (self._done and self.wait())

    def cancel(self) -> None:
        self.wait()

    def renderedImage(self) -> QImage:
        return self._image
