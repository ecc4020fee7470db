"""Imagery, or terrain as a hillshade, behind a result."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsHillshadeRenderer,
    QgsProject,
    QgsRasterDataProvider,
    QgsRasterLayer,
)

from ..engine.review.backdrops import Backdrop

_BACKDROP_MARK = "vestigia/backdrop"


def backdrop_layer(backdrop: Backdrop) -> QgsRasterLayer | None:
    """The user's own layer serves for imagery, but not for terrain."""
    for layer in _rasters():
        if layer.customProperty(_BACKDROP_MARK) == backdrop.uri or (not backdrop.z_factor and _shows(layer, backdrop)):
            return layer
    return None


def show_backdrops(backdrops: Iterable[Backdrop]) -> None:
    """Add those that the project lacks: a hillshade over the other rasters, and imagery under everything."""
    project = QgsProject.instance()
    root = project.layerTreeRoot()
    for backdrop in backdrops:
        if backdrop_layer(backdrop) is not None:
            continue
        layer = QgsRasterLayer(backdrop.uri, backdrop.name, "gdal")
        if not layer.isValid():
            continue
        layer.setCustomProperty(_BACKDROP_MARK, backdrop.uri)
        if backdrop.crs:
            layer.setCrs(QgsCoordinateReferenceSystem.fromWkt(backdrop.crs))
        group, position = root, len(root.children())
        if backdrop.z_factor:
            _shade(layer, backdrop.z_factor)
            top = next((node for node in root.findLayers() if isinstance(node.layer(), QgsRasterLayer)), None)
            if top is not None:
                group, position = top.parent(), top.parent().children().index(top)
        group.insertLayer(position, project.addMapLayer(layer, False)).setExpanded(False)


def _rasters() -> list[QgsRasterLayer]:
    return [layer for layer in QgsProject.instance().mapLayers().values() if layer.providerType() == "gdal"]


def _shows(layer: QgsRasterLayer, backdrop: Backdrop) -> bool:
    return not layer.customProperty(_BACKDROP_MARK) and str(Path(layer.source()).resolve()) == backdrop.uri


def _shade(layer: QgsRasterLayer, z_factor: float) -> None:
    provider = layer.dataProvider()
    renderer = QgsHillshadeRenderer(provider, 1, 315, 45)
    renderer.setZFactor(z_factor / provider.bandScale(1))  # QGIS has applied the file's scale already
    layer.setRenderer(renderer)
    # Heights are smoothed before they are shaded, or each pixel's edge would show as a step.
    layer.setResamplingStage(Qgis.RasterResamplingStage.Provider)
    provider.setZoomedInResamplingMethod(QgsRasterDataProvider.ResamplingMethod.Cubic)
    provider.setZoomedOutResamplingMethod(QgsRasterDataProvider.ResamplingMethod.Bilinear)
