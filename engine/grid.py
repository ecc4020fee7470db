"""Pixel windows on a north-up metric grid whose origin is that of its CRS."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from .values import Array

Bounds = tuple[float, float, float, float]


@dataclass(frozen=True)
class Window:
    """Columns count east and rows south from the origin; `right` and `bottom` are outside."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, bounds: Bounds, resolution_m: float, alignment_px: int) -> Window:
        west, south, east, north = (value / (resolution_m * alignment_px) for value in bounds)
        cells = math.floor(west), math.floor(-north), math.ceil(east), math.ceil(-south)
        return cls(*(cell * alignment_px for cell in cells))

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def is_empty(self) -> bool:
        return min(self.shape) <= 0

    def grown(self, margin_px: int) -> Window:
        return Window(self.left - margin_px, self.top - margin_px, self.right + margin_px, self.bottom + margin_px)

    def within(self, other: Window) -> Window:
        return Window(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def slices_in(self, outer: Window) -> tuple[slice, slice]:
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )

    def bounds(self, resolution_m: float) -> Bounds:
        return (
            self.left * resolution_m,
            -self.bottom * resolution_m,
            self.right * resolution_m,
            -self.top * resolution_m,
        )

    def holds(self, xy_m: Array, resolution_m: float) -> Array:
        """A place on a seam belongs to one window only."""
        west, south, east, north = self.bounds(resolution_m)
        x, y = xy_m.T
        return (x >= west) & (x < east) & (y > south) & (y <= north)

    def to_metres(self, xy_px: Array, resolution_m: float) -> Array:
        """From (column, row) counted from this window's corner."""
        return (xy_px + (self.left, self.top)) * (resolution_m, -resolution_m)

    def tiles(self, size_px: int) -> list[Window]:
        """Windows of `size_px` a side from this one's corner, which therefore fill whole tiles of a file."""
        return [
            Window(left, top, left + size_px, top + size_px).within(self)
            for top in range(self.top, self.bottom, size_px)
            for left in range(self.left, self.right, size_px)
        ]

    def halves(self, axis: int, unit_px: int) -> tuple[Window, Window]:
        """Cut across rows (0) or columns (1), at a multiple of `unit_px` from its corner."""
        middle = self.shape[axis] // (2 * unit_px) * unit_px
        if axis:
            return replace(self, right=self.left + middle), replace(self, left=self.left + middle)
        return replace(self, bottom=self.top + middle), replace(self, top=self.top + middle)

    def coarser(self, factor: int) -> Window:
        return Window(self.left // factor, self.top // factor, self.right // factor, self.bottom // factor)

    def blocks(self, size_px: int, alignment_px: int) -> list[Window]:
        """Aligned windows of near-equal size, at most `size_px` a side, that tile this one."""
        most = max(size_px // alignment_px, 1)

        def cuts(start: int, stop: int) -> list[int]:
            cells = (stop - start) // alignment_px
            count = math.ceil(cells / most)
            return [start + cells * index // count * alignment_px for index in range(count + 1)]

        if self.is_empty:
            return []
        return [
            Window(left, top, right, bottom)
            for top, bottom in pairwise(cuts(self.top, self.bottom))
            for left, right in pairwise(cuts(self.left, self.right))
        ]
