"""Putting a generated scene on the map."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsProject, QgsRasterLayer

from ..engine.errors import VestigiaError
from ..engine.language import tr
from ..engine.samples.scenes import write_scene
from .library import own_folder
from .workspace import Workspace


def load_sample(workspace: Workspace, detector: str, then: Callable[[QgsRasterLayer], None]) -> None:
    def show(path: Path | VestigiaError) -> None:
        if isinstance(path, VestigiaError):
            workspace.warn(path)
            return
        project, canvas = QgsProject.instance(), workspace.iface.mapCanvas()
        layer = next((layer for layer in project.mapLayers().values() if layer.source() == str(path)), None)
        if not project.count():
            project.setCrs(QgsRasterLayer(str(path)).crs())
        layer = layer or project.addMapLayer(
            QgsRasterLayer(str(path), tr("Generated sample ({detector})", detector=detector))
        )
        canvas.setExtent(canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent()))
        canvas.refresh()
        then(layer)

    folder = own_folder().with_name("samples")
    workspace.jobs.start(tr("Generating a sample"), lambda job: write_scene(detector, folder), show)
