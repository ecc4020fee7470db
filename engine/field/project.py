"""The QGIS project stored in a field file, which is what QField opens."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, tostring  # nosec B405 (nothing is parsed)

from ..geo import Space
from ..result.file import Result, now
from ..result.schema import VISITS, Layout
from ..result.styles import node
from ..result.table import literal

PROJECT_NAME = "Fieldwork"
BASEMAP = "basemap"


@dataclass(frozen=True)
class MapLayer:
    layout: Layout
    style: list[Element]
    has_visits: bool = False


def visits_relation(layer: str) -> str:
    return f"visits_of_{layer}"


def store_project(file: Result, layers: Sequence[MapLayer], bounds: Sequence[float], with_basemap: bool) -> None:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as qgz:
        qgz.writestr(f"{PROJECT_NAME}.qgs", tostring(_project(file, layers, bounds, with_basemap), encoding="utf-8"))
    metadata = json.dumps({"last_modified_time": now()[:-1], "last_modified_user": ""})
    values = ", ".join(map(literal, (PROJECT_NAME, metadata, archive.getvalue().hex())))
    file.dataset.ExecuteSQL("CREATE TABLE qgis_projects (name TEXT PRIMARY KEY, metadata BLOB, content BLOB)")
    file.dataset.ExecuteSQL(f"INSERT INTO qgis_projects VALUES ({values})")  # nosec B608


def _project(file: Result, layers: Sequence[MapLayer], bounds: Sequence[float], with_basemap: bool) -> Element:
    here = f"./{file.path.name}"
    maps = [
        _map_layer(layer.layout.name, f"{here}|layername={layer.layout.name}", "ogr", "vector", file.space, layer.style)
        for layer in layers
    ]
    if with_basemap:
        maps.append(_map_layer(BASEMAP, f"GPKG:{here}:{BASEMAP}", "gdal", "raster", file.space, []))
    tree = (
        node("layer-tree-layer", id=layer.findtext("id"), name=layer.findtext("layername"), checked="Qt::Checked")
        for layer in maps
    )
    relations = (
        node(
            "relation",
            node("fieldRef", referencingField="feature_uuid", referencedField="uuid"),
            id=visits_relation(layer.layout.name),
            name="Further visits",
            referencingLayer=_layer_id(VISITS.name),
            referencedLayer=_layer_id(layer.layout.name),
            strength="Association",
        )
        for layer in layers
        if layer.has_visits
    )
    west, south, east, north = bounds
    srs = file.space.srs()
    margin = 0.05 * max(east - west, north - south) + (0.001 if srs and srs.IsGeographic() else 100)
    view = {"xmin": west - margin, "ymin": south - margin, "xmax": east + margin, "ymax": north + margin}
    extent = node("extent", *(node(name, text=str(value)) for name, value in view.items()))
    return node(
        "qgis",
        node("title", text=file.path.stem),
        node("projectCrs", _crs(file.space)),
        node("layer-tree-group", *tree),
        node("relations", *relations),
        node("mapcanvas", extent, node("destinationsrs", _crs(file.space)), name="theMapCanvas"),
        node("projectlayers", *maps),
        node(
            "properties",
            node("Paths", node("Absolute", type="bool", text="false")),
            node("SpatialRefSys", node("ProjectionsEnabled", type="int", text="1")),
        ),
        version="3.34.0",
        projectname=file.path.stem,
    )


def _layer_id(name: str) -> str:
    return f"vestigia_{name}"


def _map_layer(name: str, source: str, provider: str, kind: str, space: Space, style: list[Element]) -> Element:
    return node(
        "maplayer",
        node("id", text=_layer_id(name)),
        node("datasource", text=source),
        node("layername", text=name.replace("_", " ").capitalize()),
        node("srs", _crs(space)),
        node("provider", text=provider),
        *style,
        type=kind,
        labelsEnabled=1,
    )


def _crs(space: Space) -> Element:
    return node("spatialrefsys", node("wkt", text=space.wkt), nativeFormat="Wkt")
