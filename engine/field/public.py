"""What may be published: nothing that leads to a site."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import shapely

from ..geo import wgs84
from ..result.file import PUBLIC_FILE, creating
from ..result.schema import Layout, split_name
from ..result.styles import qml, status_renderer
from ..result.table import Row
from .selection import Layer, Selection

# Fixed, because two grids over the same sites would together place them more finely than either.
GRID_DEGREES = 0.1
_FIELDS = {"class": str, "status": str, "confidence": float}


def public_rows(layers: Sequence[Layer]) -> list[Row]:
    """Each point at the centre of its cell, sorted so that the order tells nothing either."""
    rows = sorted(
        (
            *(
                round((math.floor(row[axis] / GRID_DEGREES) + 0.5) * GRID_DEGREES, 6)
                for axis in ("longitude", "latitude")
            ),
            public_class(layer, row),
            row["status"],
            round(row["confidence"] or 0, 1),
        )
        for layer in layers
        if layer.is_sites
        for row in layer.rows
    )
    return [{"geometry": shapely.Point(x, y)} | dict(zip(_FIELDS, values, strict=True)) for x, y, *values in rows]


def public_class(layer: Layer, row: Row) -> str:
    """A class that a user typed could name a place."""
    return row["class"] if row["class"] in layer.classes else layer.feature_class


def write_public_file(selection: Selection, path: Path) -> int:
    selection.require_georeferencing("publication")
    detectors = dict.fromkeys(split_name(layer.name)[0] for layer in selection.layers)
    count = 0
    with creating(path, wgs84(), PUBLIC_FILE) as file:
        for detector in detectors:
            rows = public_rows([layer for layer in selection.layers if split_name(layer.name)[0] == detector])
            file.ensure(Layout(f"{detector}_points", "Point", _FIELDS), qml([status_renderer("points")])).insert(rows)
            count += len(rows)
    return count
