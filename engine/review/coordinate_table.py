"""Sites in a CSV file, as people and spreadsheets write them."""

from __future__ import annotations

import csv
import io
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import shapely

from ..errors import VectorError, reason
from ..geo import Space, wgs84
from ..vectors import Shapes

_DEGREE_COLUMNS = ({"lon", "long", "lng", "longitude"}, {"lat", "latitude"})
_GRID_COLUMNS = ({"x", "e", "east", "easting", "eastings"}, {"y", "n", "north", "northing", "northings"})
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(rf"([NSEW+-]?)({_NUMBER})(?:°(?:({_NUMBER})['′’](?:({_NUMBER})(?:[\"″”]|''))?)?)?([NSEW]?)")
_PLAIN_SIGNS = str.maketrans("−－．，٫º", "--.,.°")
_FOOTERS = {"total", "totals", "subtotal", "grand total", "sum", "average", "mean"}
_BLANKS = {"", "-", "na", "n/a", "null", "none", "nan"}


def read_coordinate_table(path: Path, grid: Space) -> Shapes:
    """Longitude and latitude columns are WGS 84; x and y, or easting and northing, are in `grid`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        header, columns, in_degrees, records = _find_table(text, path.name)
    except (OSError, UnicodeError, csv.Error) as error:
        raise VectorError(f"{path.name} cannot be read ({reason(error)}); save it as CSV UTF-8.") from error
    space = wgs84() if in_degrees else grid
    srs = space.srs()
    angular = srs is not None and bool(srs.IsGeographic())
    xy, attributes = [], []
    for line, cells in records:
        if not any(cells) or cells == header or cells[0].lower().rstrip(":") in _FOOTERS:
            continue
        where = f"{path.name}, line {line}"
        if any(cells[len(header) :]):
            raise VectorError(f"{where} has more cells than the header; quote any value that holds the separator.")
        cells += [""] * (len(header) - len(cells))
        pair = [cells[column] for column in columns]
        if any(cell.lower() in _BLANKS for cell in pair):
            if sum(map(bool, cells)) == 1 and not any(pair):
                continue  # a footnote or a heading
            raise VectorError(f"{where} has no position; fill it in or remove the row.")
        xy.append([_degrees(cell, axis, where) if angular else _length(cell, where) for axis, cell in enumerate(pair)])
        attributes.append(dict(zip(header, cells, strict=False)))
    return Shapes(path.name, space, shapely.points(np.reshape(xy, (-1, 2))), attributes)


def _find_table(text: str, name: str) -> tuple[list[str], list[int], bool, list[tuple[int, list[str]]]]:
    """The header is the first row, under any separator, that names both coordinates."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        records = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        for number, (_, cells) in enumerate(records[:50]):
            words = [re.findall(r"[^\W\d_]+", cell.lower()) for cell in cells]
            for axes in (_DEGREE_COLUMNS, _GRID_COLUMNS):
                found = [[i for i, said in enumerate(words) if len(said) <= 3 and axis & set(said)] for axis in axes]
                if all(found) and found[0] != found[1]:
                    if max(map(len, found)) > 1:
                        raise VectorError(f"{name} has more than one pair of coordinate columns; keep one.")
                    return cells, [found[0][0], found[1][0]], axes is _DEGREE_COLUMNS, records[number + 1 :]
    raise VectorError(f"{name} has no coordinate columns; name them longitude and latitude, or x and y.")


def _compact(cell: str, decimals: int) -> str:
    """An exponent is written out only if it keeps `decimals`: in 4.00E+05 a spreadsheet has rounded the rest."""
    text = re.sub(r"\s", "", cell).translate(_PLAIN_SIGNS)
    if re.fullmatch(r"[+-]?\d\.\d+[eE][+-]?\d\d?", text):
        number = Decimal(text)
        return f"{number:f}" if number.as_tuple().exponent in range(-99, 1 - decimals) else text
    return text


def _degrees(cell: str, axis: int, where: str) -> float:
    parts = None if re.search(r"\d\s+\d", cell) else _ANGLE.fullmatch(_compact(cell, 5).upper())
    if parts:
        signs = parts[1] + parts[5]
        degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in parts.group(2, 3, 4))
        value = degrees + minutes / 60 + seconds / 3600
        if signs in ("", "+", "-", *("EW", "NS")[axis]) and max(minutes, seconds) < 60 and value <= (180, 90)[axis]:
            return -value if signs in ("-", "W", "S") else value
    kind = ("longitude", "latitude")[axis]
    raise VectorError(f"{where}: '{cell}' is not a {kind}; write decimal degrees such as 36.1912.")


def _length(cell: str, where: str) -> float:
    text = re.sub("['’]", "", _compact(cell, 0))
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
        raise VectorError(f"{where}: '{cell}' may hold a decimal mark or a thousands mark; write it without grouping.")
    grouped = re.fullmatch(r"([+-]?\d{1,3}([.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?", text)
    if grouped:
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    if not re.fullmatch(rf"[+-]?{_NUMBER}", text):
        raise VectorError(f"{where}: '{cell}' is not a coordinate; write it in full, such as 400395.5.")
    return float(text.replace(",", "."))
