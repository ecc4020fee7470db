"""Relief and albedo drawn over real ground, then lit by a sun.

Lengths are in the canvas's pixels, which are called metres here. A simulator of finer things scales its own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ..noise import Image, blur, smooth_noise
from ..stamp import Stamp, frame

_ROUGHNESS_PX = 256


@dataclass(frozen=True)
class Sun:
    azimuth: float
    elevation: float
    skylight: float

    @classmethod
    def random(cls, rng: Generator, highest_degrees: float = 72) -> Sun:
        return cls(rng.uniform(0, math.tau), math.radians(rng.uniform(18, highest_degrees)), rng.uniform(0.15, 0.5))


class Canvas:
    """Holds `keep * ground + paint`, so that the ground itself stays at its own resolution."""

    def __init__(self, ground: Image, resolution_m: float, rng: Generator, bump_m: float = 5) -> None:
        self.ground = ground
        self.resolution_m = resolution_m
        self.size_m = round(len(ground) * resolution_m)
        self.rng = rng
        self.keep = np.ones((self.size_m, self.size_m), np.float32)
        self.paint = np.zeros_like(self.keep)
        self.height = np.zeros_like(self.keep)
        self._mean_ground = blur(ground, 5)
        self._roughness = smooth_noise(rng, _ROUGHNESS_PX, bump_m * rng.uniform(1, 2.6))

    def albedo_at(self, x_m: float, y_m: float) -> float:
        last = len(self.ground) - 1
        row, column = (min(max(int(v / self.resolution_m), 0), last) for v in (y_m, x_m))
        return float(self._mean_ground[row, column])

    def stamp(self, x_m: float, y_m: float, reach_m: float, heading: float) -> Stamp | None:
        """None if the place is off the canvas."""
        window, along, across = frame(self.size_m, x_m, y_m, reach_m, heading)
        if not along.size:
            return None
        height, width = along.shape
        row, column = self.rng.integers(0, _ROUGHNESS_PX - max(along.shape), 2)
        return Stamp(window, along, across, self._roughness[row : row + height, column : column + width])

    def cover(self, window: tuple[slice, slice], opacity: Image, albedo: float | Image) -> None:
        self.keep[window] *= 1 - opacity
        self.paint[window] += opacity * (albedo - self.paint[window])

    def tint(self, window: tuple[slice, slice], factor: Image) -> None:
        self.keep[window] *= factor
        self.paint[window] *= factor

    def heap(self, window: tuple[slice, slice], height_m: Image) -> None:
        self.height[window] += height_m

    def render(self, sun: Sun, blur_m: float, shadow_steps_m: Sequence[float] = (1.5, 3, 6)) -> Image:
        """The lit ground, with all that was drawn blurred by `blur_m` to match it."""
        light = _illumination(self.height, sun, shadow_steps_m)
        keep, paint = (
            blur(
                cv2.resize(layer * light, self.ground.shape, interpolation=cv2.INTER_AREA),
                blur_m / self.resolution_m,
            )
            for layer in (self.keep, self.paint)
        )
        return keep * self.ground + paint


def _illumination(height: Image, sun: Sun, shadow_steps_m: Sequence[float]) -> Image:
    """Lambertian shading with cast shadows, 1 on level ground."""
    east, south = math.cos(sun.azimuth), math.sin(sun.azimuth)
    rise = math.tan(sun.elevation)
    slope_x = cv2.Sobel(height, cv2.CV_32F, 1, 0, ksize=1, scale=0.5)
    slope_y = cv2.Sobel(height, cv2.CV_32F, 0, 1, ksize=1, scale=0.5)
    direct = np.maximum(1 - (east / rise) * slope_x - (south / rise) * slope_y, 0)
    direct /= np.sqrt(1 + slope_x * slope_x + slope_y * slope_y)
    horizon = height
    for step_m in shadow_steps_m:  # each pass doubles the length of the shadows
        shift = (round(-south * step_m), round(-east * step_m))
        horizon = np.maximum(horizon, np.roll(horizon, shift, (0, 1)) - math.hypot(*shift) * rise)
    direct *= np.maximum(1 - 3 * (horizon - height), 0)
    return sun.skylight + (1 - sun.skylight) * np.minimum(direct, 1.8)
