"""Labelled or detected shapes, and the sheets of ground that hold them. It needs no GDAL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from ..grid import Window
from ..values import Array

REAL, FALSE, UNSURE = 1.0, 0.0, -1.0


@dataclass(frozen=True)
class Marks:
    """`confidence` is a detection's; for a label it is REAL, FALSE or UNSURE. An empty class is the first."""

    shapes: Array
    classes: Array
    confidence: Array

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, which: Any) -> Marks:
        return Marks(self.shapes[which], self.classes[which], self.confidence[which])

    @classmethod
    def of(cls, shapes: Any = (), classes: Any = "", confidence: Any = REAL) -> Marks:
        count = len(shapes)
        names = np.broadcast_to(np.array(classes, object), count)
        return cls(np.array(shapes, object), names.copy(), np.broadcast_to(confidence, count).astype(float))

    @classmethod
    def joined(cls, parts: Sequence[Marks]) -> Marks:
        columns = zip(*((part.shapes, part.classes, part.confidence) for part in (cls.of(), *parts)), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def real(self) -> Marks:
        return self[self.confidence == REAL]

    @property
    def unsure(self) -> Marks:
        return self[self.confidence == UNSURE]

    @property
    def centres(self) -> Array:
        return shapely.get_coordinates(shapely.centroid(self.shapes))

    @property
    def bounds(self) -> Array:
        return shapely.bounds(self.shapes).reshape(-1, 4)

    def with_shapes(self, shapes: Array) -> Marks:
        return replace(self, shapes=shapes)


@dataclass(frozen=True)
class Sheet:
    """A piece of a raster on a detector's grid, in the metres of its source. Only `ground` is known."""

    name: str
    image: Array  # shows `context`; NaN without data
    context: Window
    window: Window
    ground: Any
    labels: Marks
    place: str  # sheets that share it show the same ground, and are never split
    part: str = ""  # "valid" or "test", where the user's folders say so
    around: Any = None  # all that is known of `context`, which takes in other sheets' ground
