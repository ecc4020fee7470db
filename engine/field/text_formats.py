"""GPX, KML and CSV. What users typed stays text in each."""

from __future__ import annotations

import csv
import html
import io
import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, tostring  # nosec B405 (nothing is parsed)

import shapely

from ..geo import wgs84
from ..result.features import centres, geometries
from ..result.styles import STATUS_LOOKS, node
from ..result.table import Row
from .selection import Selection

_DESCRIBED = ("class", "status", "confidence", "diameter_m", "length_m", "imagery_date", "position_error_m", "note")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_gpx(selection: Selection) -> bytes:
    selection.require_georeferencing("GPX")
    features = []
    for kind, row, places in _in_degrees(selection):
        labels = (node("name", text=row["site_code"]), node("desc", text="; ".join(_description(row))))
        if kind == "points":
            features.append(node("wpt", *labels, lon=places[0][0], lat=places[0][1]))
        else:
            features.append(node("trk", *labels, node("trkseg", *(node("trkpt", lon=x, lat=y) for x, y in places))))
    features.sort(key=lambda element: element.tag == "trk")  # the schema wants waypoints first
    return _xml(node("gpx", *features, version="1.1", creator="Vestigia", xmlns="http://www.topografix.com/GPX/1/1"))


def to_kml(selection: Selection) -> bytes:
    selection.require_georeferencing("KML")
    parts = [node("name", text=selection.result.stem)]
    for status, (colour, _, _) in STATUS_LOOKS.items():
        tint = node("color", text=f"ff{colour[5:7]}{colour[3:5]}{colour[1:3]}")
        parts.append(
            node("Style", node("IconStyle", tint), node("LineStyle", tint, node("width", text="2")), id=status)
        )
    for kind, row, places in _in_degrees(selection):
        coordinates = node("coordinates", text=" ".join(f"{x},{y}" for x, y in places))
        parts.append(
            node(
                "Placemark",
                node("name", text=row["site_code"]),
                node("description", text="<br>".join(map(html.escape, _description(row)))),  # viewers read it as HTML
                node("styleUrl", text=f"#{row['status']}"),
                node("Point" if kind == "points" else "LineString", coordinates),
            )
        )
    return _xml(node("kml", node("Document", *parts), xmlns="http://www.opengis.net/kml/2.2"))


def to_csv(selection: Selection) -> bytes:
    layers = [layer for layer in selection.layers if layer.kind != "polygons"]
    first = ("site_code", "class", "status", "confidence", "latitude", "longitude", "x", "y")
    names = list(dict.fromkeys((*first, *(name for layer in layers for name in layer.fields))))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, names))
    for layer in layers:
        for row, (x, y) in zip(layer.rows, centres(geometries(layer.rows)).round(7).tolist(), strict=True):
            values = row | {"x": x, "y": y}
            writer.writerow(_cell(values.get(name)) for name in names)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles other scripts


WRITERS: dict[str, Callable[[Selection], bytes]] = {".gpx": to_gpx, ".kml": to_kml, ".csv": to_csv}


def _cell(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def _description(row: Row) -> list[str]:
    return [f"{name}: {row[name]}" for name in _DESCRIBED if row.get(name) not in (None, "")]


def _in_degrees(selection: Selection) -> Iterator[tuple[str, Row, list[list[float]]]]:
    for layer in selection.layers:
        if layer.kind != "polygons":
            for row, shape in zip(layer.rows, selection.space.shapes_to(wgs84(), geometries(layer.rows)), strict=True):
                yield layer.kind, row, shapely.get_coordinates(shape).round(7).tolist()


def _xml(root: Element) -> bytes:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{_NOT_IN_XML.sub("", tostring(root, encoding="unicode"))}'.encode()
