"""The window in which a simulator draws one feature."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .noise import Image


@dataclass(frozen=True)
class Stamp:
    """A window of a scene at 1 m a pixel, with each pixel's offset along and across a heading."""

    window: tuple[slice, slice]
    along: Image
    across: Image
    roughness: Image  # smooth noise of unit variance


def frame(
    size_m: int, x_m: float, y_m: float, reach_m: float, heading: float
) -> tuple[tuple[slice, slice], Image, Image]:
    """A stamp's window and offsets. Off the scene, they are empty."""
    columns, rows = (
        slice(min(max(int(at - reach_m), 0), size_m), min(max(int(at + reach_m) + 2, 0), size_m)) for at in (x_m, y_m)
    )
    dx = np.arange(columns.start, columns.stop, dtype=np.float32) + float(0.5 - x_m)
    dy = np.arange(rows.start, rows.stop, dtype=np.float32)[:, None] + float(0.5 - y_m)
    cos, sin = math.cos(heading), math.sin(heading)
    return (rows, columns), dx * cos + dy * sin, dy * cos - dx * sin
