"""The map canvas: showing a feature, and taking clicks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsPointXY, QgsRectangle
from qgis.gui import QgsMapToolEmitPoint, QgsRubberBand
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QPushButton

from ..engine.errors import VestigiaError
from ..engine.geo import Space
from ..engine.values import Array
from .inputs import qgis_geometry, space_of
from .workspace import Workspace


def canvas_space(canvas: Any, result: Space) -> Space:
    """Without a CRS on either side, QGIS draws coordinates as they stand."""
    space = space_of(canvas.mapSettings().destinationCrs())
    return space if space.wkt and result.wkt else result


class Overlay:
    """A shape drawn over the map."""

    def __init__(self, canvas: Any) -> None:
        self._canvas = canvas
        self._band = QgsRubberBand(canvas, Qgis.GeometryType.Point)
        self._band.setStrokeColor(QColor("#00E5FF"))
        self._band.setFillColor(QColor(0, 0, 0, 0))
        self._band.setIcon(QgsRubberBand.IconType.ICON_CIRCLE)
        self._band.setIconSize(64)
        self._band.setWidth(2)

    def show(self, shape: Any, space: Space) -> None:
        self._band.setToGeometry(qgis_geometry(space.shapes_to(canvas_space(self._canvas, space), shape)))

    def hide(self) -> None:
        self._band.reset(Qgis.GeometryType.Point)

    def remove(self) -> None:
        self._canvas.scene().removeItem(self._band)


def centre_on(canvas: Any, space: Space, xy: Array, width: float, zoom: bool) -> None:
    """Without `zoom`, the scale that the user has chosen stays."""
    corners = space.to(canvas_space(canvas, space), xy + np.array([[-0.5], [0], [0.5]]) * width)
    if zoom:
        canvas.setExtent(QgsRectangle(QgsPointXY(*corners[0]), QgsPointXY(*corners[2])), True)
    canvas.setCenter(QgsPointXY(*corners[1]))
    canvas.refresh()


class ClickButton(QPushButton):
    """While it is down, clicks on the map go to `on_click` in the result's coordinates."""

    def __init__(self, text: str, tip: str, workspace: Workspace, on_click: Callable[[Array], None]) -> None:
        super().__init__(text, toolTip=tip, checkable=True)
        self._workspace, self._on_click = workspace, on_click
        self._canvas = workspace.iface.mapCanvas()
        self.tool = QgsMapToolEmitPoint(self._canvas)
        self.tool.canvasClicked.connect(self._clicked)
        self.tool.deactivated.connect(self.release)
        self.toggled.connect(self._toggle)

    def release(self) -> None:
        self.setChecked(False)

    def _toggle(self, down: bool) -> None:
        (self._canvas.setMapTool if down else self._canvas.unsetMapTool)(self.tool)

    def _clicked(self, point: QgsPointXY, mouse_button: Any) -> None:
        catalogue = self._workspace.catalogue
        if catalogue is None or mouse_button != Qt.MouseButton.LeftButton:
            self.release()
            return
        try:
            xy = canvas_space(self._canvas, catalogue.space).to(catalogue.space, np.array([[point.x(), point.y()]]))
        except VestigiaError as error:
            self._workspace.warn(error)
        else:
            self._on_click(xy[0])
