"""The manual that comes with the plugin, so that it can be read in the field."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtGui import QImage, QTextDocument
from qgis.PyQt.QtWidgets import QHBoxLayout, QListWidget, QTextBrowser, QWidget

from ..engine.resources import ROOT

_PAGES = (
    "install",
    "imagery",
    "detecting",
    "terrain",
    "beacons",
    "mining",
    "reviewing",
    "fieldwork",
    "teaching",
    "training",
    "other-models",
    "troubleshooting",
)
_PICTURE_PX = 580


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl) -> Any:
        if not name.path().endswith(".png"):
            return super().loadResource(kind, name)
        image = QImage(self.source().resolved(name).toLocalFile())
        smooth = Qt.TransformationMode.SmoothTransformation
        return image.scaledToWidth(_PICTURE_PX, smooth) if image.width() > _PICTURE_PX else image


class Manual(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.topics, self.page = QListWidget(maximumWidth=190), _Page(openExternalLinks=True)
        self._files = [path for name in _PAGES if (path := ROOT / "docs" / f"{name}.md").is_file()]
        self.topics.addItems(path.read_text("utf-8").partition("\n")[0].lstrip("# ") for path in self._files)
        self.topics.currentRowChanged.connect(self._show)
        self.topics.setCurrentRow(2)
        layout = QHBoxLayout(self)
        layout.addWidget(self.topics)
        layout.addWidget(self.page)

    def _show(self, number: int) -> None:
        self.page.setSource(QUrl.fromLocalFile(str(self._files[number])), QTextDocument.ResourceType.MarkdownResource)
