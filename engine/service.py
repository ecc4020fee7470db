"""Imagery that only its caller can read, such as a QGIS web layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .geo import Space
from .grid import Bounds
from .values import Array

CONNECTIONS = 3  # requests at once


@dataclass(frozen=True)
class Service:
    name: str
    key: str  # tells it from other imagery, and gives nothing away
    space: Space
    bounds: Bounds
    pixels: Sequence[float]  # the sizes that it holds, in the units of its CRS; none if it draws at any
    is_tiled: bool
    # From any thread: for bounds and (rows, columns), bytes of red, green, blue and alpha, or float32 with NaN.
    read: Callable[[Bounds, tuple[int, int]], Array]
    stop: Callable[[], None]
