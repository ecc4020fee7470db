"""What may be published: nothing that leads to a site."""

from __future__ import annotations

import math
from pathlib import Path

import shapely

from ..geo import wgs84
from ..result.file import PUBLIC_FILE, creating
from ..result.schema import Layout
from ..result.styles import qml, status_renderer
from ..result.table import Row
from .selection import Layer, Selection

# Fixed, because two grids over the same sites would together place them more finely than either.
GRID_DEGREES = 0.1
_FIELDS = {"class": str, "status": str, "confidence": float}


def public_rows(layer: Layer) -> list[Row]:
    """Each point at the centre of its cell, sorted so that the order tells nothing either."""
    rows = sorted(
        (
            *(
                round((math.floor(row[axis] / GRID_DEGREES) + 0.5) * GRID_DEGREES, 6)
                for axis in ("longitude", "latitude")
            ),
            layer.feature_class,  # a feature's own class is text that a user can type into
            row["status"],
            round(row["confidence"] or 0, 1),
        )
        for row in layer.rows
    )
    return [{"geometry": shapely.Point(x, y)} | dict(zip(_FIELDS, values, strict=True)) for x, y, *values in rows]


def write_public_file(selection: Selection, path: Path) -> int:
    selection.require_georeferencing("publication")
    layers = [layer for layer in selection.layers if layer.kind == "points"]
    with creating(path, wgs84(), PUBLIC_FILE) as file:
        for layer in layers:
            file.ensure(Layout(layer.name, "Point", _FIELDS), qml([status_renderer("points")])).insert(
                public_rows(layer)
            )
    return sum(len(layer.rows) for layer in layers)
