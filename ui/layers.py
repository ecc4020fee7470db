"""A result's layers in the project."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qgis.core import QgsProject, QgsProviderRegistry, QgsVectorLayer

from ..engine.result.schema import COVERAGE

_RESULT_MARK = "vestigia/result"


def _parts(layer: QgsVectorLayer) -> tuple[Path, str]:
    parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    return Path(parts["path"]).resolve(), str(parts.get("layerName"))


def _file_layers() -> list[QgsVectorLayer]:
    return [layer for layer in QgsProject.instance().mapLayers().values() if layer.providerType() == "ogr"]


def result_layers(path: Path) -> dict[str, QgsVectorLayer]:
    """The project's layers from this file, by table name."""
    located = ((_parts(layer), layer) for layer in _file_layers())
    return {table: layer for (file, table), layer in located if file == path}


def result_in_project() -> Path | None:
    return next((_parts(layer)[0] for layer in _file_layers() if layer.customProperty(_RESULT_MARK)), None)


def styled_layer(path: Path, table: str) -> QgsVectorLayer:
    layer = QgsVectorLayer(f"{path}|layername={table}", table.replace("_", " ").capitalize(), "ogr")
    layer.setCustomProperty(_RESULT_MARK, True)
    return layer


def show_result(path: Path, tables: Sequence[str]) -> None:
    """Add the layers that are missing, in a group named after the file, and refresh the others."""
    project, present = QgsProject.instance(), result_layers(path)
    root = project.layerTreeRoot()
    nodes = (root.findLayer(layer) for layer in present.values())
    group = next((node.parent() for node in nodes if node is not None), None)
    for position, table in enumerate(tables):
        if table in present:
            present[table].reload()
            present[table].updateExtents(True)
            present[table].triggerRepaint()
            continue
        if group is None:
            group = root.insertGroup(0, path.stem)
        layer = project.addMapLayer(styled_layer(path, table), False)
        node = group.insertLayer(min(position, len(group.children())), layer)
        node.setExpanded(position == 0 and table != COVERAGE.name)
