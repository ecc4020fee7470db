"""What every reader of labels gives."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..geo import Space
from ..vectors import Shapes
from .marks import Marks

_PARTS = {
    "train": "train",
    "training": "train",
    "val": "valid",
    "valid": "valid",
    "validation": "valid",
    "test": "test",
}


@dataclass(frozen=True)
class Labelled:
    """One raster and its labels. Without a `space`, they are in its pixels, counted right and down."""

    uris: list[str]
    marks: Marks
    space: Space | None = None
    complete: bool | Shapes = True  # where ground without a label is known to be empty
    part: str = ""
    reading: dict[str, Any] = field(default_factory=dict)  # how `Source` is to open it


@dataclass(frozen=True)
class LabelSet:
    """`gives` is the kind of detector that such labels suggest. For tiles, a picture's one mark is its class."""

    name: str
    gives: str
    items: list[Labelled]
    notes: list[str] = field(default_factory=list)
    detector_hash: str = ""  # of the detector whose result was reviewed


def part_of(path: Path, root: Path) -> str:
    """Whether a folder under `root` says that a file is for training, validation or testing."""
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else ()
    return next(filter(None, map(part_named, folders)), "")


def part_named(name: str) -> str:
    return _PARTS.get(re.sub(r"\d{4}$", "", name.lower()), "")
