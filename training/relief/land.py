"""Terrain being drawn on, with the true class of each pixel."""

from __future__ import annotations

import math
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.random import Generator

from ..noise import Image, blur, smooth_noise
from ..stamp import Stamp, frame

CLASSES = ("burial_mound", "field_bank", "field_plot", "road", "forest_path", "modern", "waterway", "dune")
MOUND, BANK, PLOT, ROAD, PATH, MODERN, WATERWAY, DUNE, BACKGROUND = range(9)
UNLABELLED = 9  # real ground: any class but the archaeological three

_SUBPIXEL_BITS = 3


class Land:
    def __init__(self, heights: Image, classes: Image, rng: Generator) -> None:
        self.heights, self.classes, self.rng = heights, classes, rng
        self.size = len(heights)
        self.doubtful = np.zeros(heights.shape, bool)  # left out of the loss
        self.mounds: list[tuple[float, float, float]] = []  # x, y and diameter

    def somewhere(self) -> Image:
        return self.rng.uniform(0, self.size, 2)

    def noise(self, grain_m: float, stretch: float = 1) -> Image:
        return smooth_noise(self.rng, self.size, grain_m, stretch)

    def clutter(self, width_m: float) -> Image:
        """The height of what is already there that is about as wide as `width_m`."""
        band = blur(self.heights, width_m / 7) - blur(self.heights, width_m / 2.2)
        return np.sqrt(cv2.blur(band * band, (int(2 * width_m) | 1,) * 2).clip(0))

    def stamp(self, xy: Image, reach_m: float, heading: float | None = None) -> Stamp:
        """Off the land, its arrays are empty."""
        heading = self.rng.uniform(0, math.tau) if heading is None else heading
        window, along, across = frame(self.size, xy[0], xy[1], reach_m, heading)
        lumps = smooth_noise(self.rng, max(*along.shape, 1), max(reach_m * self.rng.uniform(0.2, 0.5), 1.5))
        return Stamp(window, along, across, lumps[: along.shape[0], : along.shape[1]])

    def distance(self, lines: Iterable[Image]) -> Image:
        """From the nearest of `lines`, in metres."""
        blank = np.ones((2 * self.size, 2 * self.size), np.uint8)  # twice as fine, so that no steps show
        cv2.polylines(blank, [_fixed(2 * line) for line in lines], False, 0, shift=_SUBPIXEL_BITS)
        fine = cv2.distanceTransform(blank, cv2.DIST_L2, 5).clip(max=1000)
        return cv2.resize(fine, self.heights.shape, interpolation=cv2.INTER_AREA) / 2

    def inside(self, rings: Iterable[Image]) -> Image:
        mask = np.zeros(self.heights.shape, np.uint8)
        for ring in rings:
            cv2.fillPoly(mask, [_fixed(ring)], 1, shift=_SUBPIXEL_BITS)
        return mask > 0

    def course(self, bend: float, heading: float | None = None) -> Image:
        """A line right across the land. `bend` is the usual turn in 4 m, in radians."""
        steps = self.size // 2 + 20
        turns = np.convolve(self.rng.normal(0, bend, steps + 6), np.ones(7) / 7**0.5, "valid").cumsum()
        angles = turns - turns[steps // 2] + (self.rng.uniform(0, math.tau) if heading is None else heading)
        line = 4 * np.column_stack((np.cos(angles), np.sin(angles))).cumsum(axis=0)
        return line - line[steps // 2] + self.somewhere()

    def level(self, share: Image, sigma_m: float) -> None:
        """Wear the ground towards its own mean."""
        self.heights += share * (blur(self.heights, sigma_m) - self.heights)


def bell(radius: Image) -> Image:
    """1 at 0, falling smoothly to 0 at 1 and beyond."""
    return np.cos(np.minimum(np.abs(radius), 1) * (math.pi / 2)) ** 2


def turned(xy: Image, heading: float) -> Image:
    cos, sin = math.cos(heading), math.sin(heading)
    return xy @ np.array(((cos, sin), (-sin, cos)))


def _fixed(xy: Image) -> Image:
    return ((xy - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
