"""Boxes in YOLO, Pascal VOC, COCO and CSV files. Each picture that they name is taken as wholly labelled."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree  # nosec B405

import numpy as np

from ..csv_table import coordinate, is_blank, read_table, read_text
from ..errors import VectorError, reason
from ..language import tr
from .labelled import Labelled
from .marks import REAL, UNSURE
from .pictures import Box, Pictures, boxes_on, size_of

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_DECIMAL = re.compile(r"-?\d+\.\d+")
_COLUMNS = {
    "file": ("filename", "file", "image", "imagepath", "imagename", "path"),
    "class": ("class", "label", "classname", "category"),
    "width": ("width", "imagewidth"),
    "height": ("height", "imageheight"),
    **{name: (name, f"{name[0]}{1 + index // 2}") for index, name in enumerate(_CORNERS)},
}


def read_yolo(path: Path, picture: Path, names: Sequence[str]) -> Labelled:
    """A line is a class, then a centre and size or a polygon, as shares of the picture."""
    size, boxes = np.array(size_of(picture)), []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (words := line.split()):
            continue
        where = f"{path.name}, line {number}"
        with _understood(where, tr("a class and four numbers from 0 to 1")):
            index, values = int(words[0]), np.array(words[1:], float).reshape(-1, 2)
            if len(values) < 2 or index < 0 or not (np.abs(values - 0.5) < 0.55).all():
                raise ValueError(tr("out of range"))
            if names and index >= len(names):
                raise ValueError(tr("class {index} has no name", index=index))
        corners = values[0] + np.outer((-0.5, 0.5), values[1]) if len(values) == 2 else values
        name = (names[index].strip() if names else "") or f"class {index}"
        boxes.append(([*corners.min(0) * size, *corners.max(0) * size], name, REAL))
    return boxes_on(picture, boxes, path.name)


def read_voc(path: Path, picture: Path) -> Labelled:
    with _understood(path.name, "Pascal VOC"):
        root: Any = ElementTree.parse(path).getroot()  # nosec B314 (expat fetches nothing and bounds its entities)
        if root.tag.rpartition("}")[2] != "annotation":
            raise ValueError(tr("it holds no annotation"))
        boxes: list[Box] = [
            (
                [float(item.findtext(f"{{*}}bndbox/{{*}}{corner}")) for corner in _CORNERS],
                item.findtext("{*}name", ""),
                UNSURE if item.findtext("{*}difficult", "").strip().lower() in ("1", "true") else REAL,
            )
            for item in root.findall("{*}object")
        ]
        size = [float(root.findtext(f"{{*}}size/{{*}}{side}", "").strip() or 0) for side in ("width", "height")]
    return boxes_on(picture, boxes, path.name, size)


def read_coco(path: Path, pictures: Pictures) -> list[Labelled]:
    with _understood(path.name, "COCO"):
        coco = json.loads(read_text(path))
        names = {str(category["id"]): category["name"] for category in coco["categories"]}
        boxes: dict[str, list[Box]] = {str(image["id"]): [] for image in coco["images"]}
        if len(boxes) < len(coco["images"]):
            raise ValueError(tr("two images share an id"))
        for note in coco["annotations"]:
            left, top, width, height = map(float, note["bbox"])
            state = UNSURE if int(note.get("iscrowd") or 0) else REAL
            boxes[str(note["image_id"])].append(
                ((left, top, left + width, top + height), names[str(note["category_id"])], state)
            )
        return [
            boxes_on(
                pictures.find(image["file_name"], path),
                boxes[str(image["id"])],
                path.name,
                [float(image.get(side) or 0) for side in ("width", "height")],
            )
            for image in coco["images"]
        ]


def read_box_table(path: Path, pictures: Pictures) -> list[Labelled] | None:
    """None if it is no table of boxes. A row with a file name alone stands for an empty picture."""
    table = read_table(path, lambda header: len(_columns(header).keys() & {*_CORNERS}) > 2)
    if table is None:
        return None
    boxes: dict[Path, list[Box]] = defaultdict(list)
    columns, sizes = _columns(table.header), {}
    if missing := [name for name in ("file", *_CORNERS) if name not in columns]:
        raise VectorError(
            tr("{name} has no column {columns}; add it.", name=path.name, columns=_COLUMNS[missing[0]][0])
        )
    # Labelling tools write any number of decimals, but 1.234 alone could be a spreadsheet's thousands.
    dotted = [cell for _, cells in table.rows() for cell in cells if _DECIMAL.fullmatch(cell)]
    has_decimals = not all(re.fullmatch(r"[1-9]\.\d{3}", cell) for cell in dotted)

    def pixels(cell: str, where: str) -> float:
        return float(cell) if has_decimals and _DECIMAL.fullmatch(cell) else coordinate(cell, where)

    if twice := [name for name, places in columns.items() if len(places) > 1]:
        raise VectorError(tr("{name} has more than one column for {twice}; keep one.", name=path.name, twice=twice[0]))
    for where, cells in table.rows():
        row = {name: cells[place] for name, (place,) in columns.items()}
        is_empty = not any(row[corner] for corner in _CORNERS)
        if is_empty and not Path(row["file"]).suffix[1:].isalnum():
            continue  # a footnote or a heading
        if not row["file"]:
            raise VectorError(tr("{where} names no picture; fill it in.", where=where))
        picture = pictures.find(row["file"], path)
        boxes[picture] += [] if is_empty else [([pixels(row[c], where) for c in _CORNERS], row.get("class", ""), REAL)]
        if not any(is_blank(row.get(side, "")) for side in ("width", "height")):
            sizes[picture] = [pixels(row[side], where) for side in ("width", "height")]
    return [boxes_on(picture, own, path.name, sizes.get(picture, ())) for picture, own in sorted(boxes.items())]


def _columns(header: list[str]) -> dict[str, list[int]]:
    plain = [re.sub("[^a-z0-9]", "", cell.lower()) for cell in header]
    found = {name: [i for i, cell in enumerate(plain) if cell in spellings] for name, spellings in _COLUMNS.items()}
    return {name: places for name, places in found.items() if places}


@contextmanager
def _understood(where: str, form: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, LookupError, AttributeError, SyntaxError) as error:
        cause = tr("it lacks {error}", error=error) if isinstance(error, KeyError) else reason(error)
        raise VectorError(
            tr("{where} is not {form} ({cause}); correct it or export it again.", where=where, form=form, cause=cause)
        ) from error
