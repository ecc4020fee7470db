"""GPX, KML and CSV. What users typed stays text in each."""

from __future__ import annotations

import csv
import html
import io
import re
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any
from xml.etree.ElementTree import Element, tostring  # nosec B405 (nothing is parsed)

import shapely

from ..geo import wgs84
from ..result.features import centres, geometries
from ..result.styles import STATUS_LOOKS, node
from ..result.table import Row
from .selection import Selection

_DESCRIBED = (
    "class",
    "status",
    "confidence",
    "diameter_m",
    "height_m",
    "length_m",
    "area_m2",
    "reason",
    "picture",
    "imagery_date",
    "position_error_m",
    "note",
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_gpx(selection: Selection) -> bytes:
    selection.require_georeferencing("GPX")
    features = []
    for kind, row, shape in _in_degrees(selection):
        labels = (node("name", text=row["site_code"]), node("desc", text="; ".join(_description(row))))
        if shape.geom_type == "Point":
            features.append(node("wpt", *labels, lon=shape.x, lat=shape.y))
        else:
            paths = shapely.get_parts(shape.boundary if kind == "polygons" else shape)
            segments = (node("trkseg", *(node("trkpt", lon=x, lat=y) for x, y in path.coords)) for path in paths)
            features.append(node("trk", *labels, *segments))
    features.sort(key=lambda element: element.tag == "trk")  # the schema wants waypoints first
    return _xml(node("gpx", *features, version="1.1", creator="Vestigia", xmlns="http://www.topografix.com/GPX/1/1"))


def to_kml(selection: Selection) -> bytes:
    selection.require_georeferencing("KML")
    parts = [node("name", text=selection.result.stem)]
    for status, (colour, _, _) in STATUS_LOOKS.items():
        tint = node("color", text=f"ff{colour[5:7]}{colour[3:5]}{colour[1:3]}")
        line, unfilled = node("LineStyle", tint, node("width", text="2")), node("PolyStyle", node("fill", text="0"))
        parts.append(node("Style", node("IconStyle", tint), line, unfilled, id=status))
    for _, row, shape in _in_degrees(selection):
        parts.append(
            node(
                "Placemark",
                node("name", text=row["site_code"]),
                node("description", text="<br>".join(map(html.escape, _description(row)))),  # viewers read it as HTML
                node("styleUrl", text=f"#{row['status']}"),
                _kml_shape(shape),
            )
        )
    return _xml(node("kml", node("Document", *parts), xmlns="http://www.opengis.net/kml/2.2"))


def to_csv(selection: Selection) -> bytes:
    sites = selection.sites()
    first = ("site_code", "class", "status", "confidence", "latitude", "longitude", "x", "y")
    names = list(dict.fromkeys((*first, *(name for layer, _ in sites for name in layer.layout.fields))))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, names))
    for _, rows in sites:
        for row, (x, y) in zip(rows, centres(geometries(rows)).round(7).tolist(), strict=True):
            values = row | {"x": x, "y": y}
            writer.writerow(_cell(values.get(name)) for name in names)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles other scripts


WRITERS: dict[str, Callable[[Selection], bytes]] = {".gpx": to_gpx, ".kml": to_kml, ".csv": to_csv}


def _cell(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def _description(row: Row) -> list[str]:
    return [f"{name}: {row[name]}" for name in _DESCRIBED if row.get(name) not in (None, "")]


def _in_degrees(selection: Selection) -> Iterator[tuple[str, Row, Any]]:
    for layer, rows in selection.sites():
        shapes = shapely.transform(geometries(rows), lambda xy: selection.space.to(wgs84(), xy).round(7))
        yield from zip(repeat(layer.kind), rows, shapes, strict=False)


def _kml_shape(shape: Any) -> Element:
    if shape.geom_type.startswith("Multi"):
        return node("MultiGeometry", *map(_kml_shape, shape.geoms))
    if shape.geom_type == "Polygon":
        holes = (node("innerBoundaryIs", _kml_shape(ring)) for ring in shape.interiors)
        return node("Polygon", node("outerBoundaryIs", _kml_shape(shape.exterior)), *holes)
    return node(shape.geom_type, node("coordinates", text=" ".join(f"{x},{y}" for x, y in shape.coords)))


def _xml(root: Element) -> bytes:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{_NOT_IN_XML.sub("", tostring(root, encoding="unicode"))}'.encode()
