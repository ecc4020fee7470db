"""Sites in a CSV file, as people and spreadsheets write them."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import shapely

from ..csv_table import NUMBER, compact, coordinate, is_blank, read_table
from ..errors import VectorError
from ..geo import Space, wgs84
from ..language import tr
from ..vectors import Shapes

_DEGREE_COLUMNS = ({"lon", "long", "lng", "longitude"}, {"lat", "latitude"})
_GRID_COLUMNS = ({"x", "e", "east", "easting", "eastings"}, {"y", "n", "north", "northing", "northings"})
_ANGLE = re.compile(rf"([NSEW+-]?)({NUMBER})(?:°(?:({NUMBER})['′’](?:({NUMBER})(?:[\"″”]|''))?)?)?([NSEW]?)")


def read_coordinate_table(path: Path, grid: Space) -> Shapes:
    """Longitude and latitude columns are WGS 84; x and y, or easting and northing, are in `grid`."""
    table = read_table(path, _coordinate_columns)
    if table is None or (found := _coordinate_columns(table.header)) is None:
        raise VectorError(
            tr("{name} has no coordinate columns; name them longitude and latitude, or x and y.", name=path.name)
        )
    columns, in_degrees = found
    if max(map(len, columns)) > 1:
        raise VectorError(tr("{name} has more than one pair of coordinate columns; keep one.", name=path.name))
    space = wgs84() if in_degrees else grid
    srs = space.srs()
    angular = srs is not None and bool(srs.IsGeographic())
    xy, attributes = [], []
    for where, cells in table.rows():
        pair = [cells[column] for (column,) in columns]
        if any(map(is_blank, pair)):
            if sum(map(bool, cells)) == 1 and not any(pair):
                continue  # a footnote or a heading
            raise VectorError(tr("{where} has no position; fill it in or remove the row.", where=where))
        xy.append(
            [_degrees(cell, axis, where) if angular else coordinate(cell, where) for axis, cell in enumerate(pair)]
        )
        attributes.append(dict(zip(table.header, cells, strict=False)))
    return Shapes(path.name, space, shapely.points(np.reshape(xy, (-1, 2))), attributes)


def _coordinate_columns(header: list[str]) -> tuple[list[list[int]], bool] | None:
    """The columns that name each axis, and whether they name degrees."""
    words = [re.findall(r"[^\W\d_]+", cell.lower()) for cell in header]
    for axes in (_DEGREE_COLUMNS, _GRID_COLUMNS):
        found = [[i for i, said in enumerate(words) if len(said) <= 3 and axis & set(said)] for axis in axes]
        if all(found) and found[0] != found[1]:
            return found, axes is _DEGREE_COLUMNS
    return None


def _degrees(cell: str, axis: int, where: str) -> float:
    parts = None if re.search(r"\d\s+\d", cell) else _ANGLE.fullmatch(compact(cell, 5).upper())
    if parts:
        signs = parts[1] + parts[5]
        degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in parts.group(2, 3, 4))
        value = degrees + minutes / 60 + seconds / 3600
        if signs in ("", "+", "-", *("EW", "NS")[axis]) and max(minutes, seconds) < 60 and value <= (180, 90)[axis]:
            return -value if signs in ("-", "W", "S") else value
    kind = ("longitude", "latitude")[axis]
    raise VectorError(
        tr(
            "{where}: '{cell}' is not a {kind}; write decimal degrees such as 36.1912.",
            where=where,
            cell=cell,
            kind=kind,
        )
    )
