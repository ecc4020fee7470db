"""Towers and Roman works, drawn without the training simulators."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..values import Array

# In metres east and south of the corner: a route every 250 m, from which the fourth tower is lost.
TOWERS = np.array([(60, 90), (310, 120), (560, 100), (1060, 110), (1310, 80), (1560, 120)], float)
MINE, CROSSING, CHANNEL_X = (96, 128), (352, 128), 608


def _soil(shape: tuple[int, ...], seed: int) -> Array:
    rng = np.random.default_rng(seed)
    layers = (ndimage.gaussian_filter(rng.standard_normal(shape), sigma) for sigma in (1, 4, 25))
    return sum((4 * layer / layer.std() for layer in layers), np.full(shape, 130.0))


def draw_towers(pixel_m: float = 0.5, towers: Array = TOWERS) -> Array:
    """Square and round by turns, 10 m wide, with the sun in the south-east."""
    y, x = (np.mgrid[: int(200 / pixel_m), : int(1620 / pixel_m)] + 0.5) * pixel_m
    grey = _soil(x.shape, 1)
    for number, (east, south) in enumerate(towers):
        near = np.s_[:, int((east - 30) / pixel_m) : int((east + 30) / pixel_m)]
        dx, dy = x[near] - east, y[near] - south

        def radius(shift: float, dx: Array = dx, dy: Array = dy, number: int = number) -> Array:
            return np.linalg.norm((dx + shift, dy + 0.6 * shift), 2 if number % 2 else np.inf, axis=0)

        grey[near][np.any([radius(shift) < 5 - 0.12 * shift for shift in range(11)], axis=0)] *= 0.35
        wall = (radius(0) < 5) & (radius(0) >= 3.8)
        grey[near][wall] = (125 + 16 * (dx + 0.6 * dy))[wall].clip(45, 205)
        grey[near][radius(0) < 3.8] = 160 + 3 * (_soil(dx.shape, number) - 130)[radius(0) < 3.8]
    return ndimage.gaussian_filter(grey, 0.4 / pixel_m).clip(1, 255).astype(np.uint8)


def draw_works(pixel_m: float = 0.25) -> Array:
    """704 by 256 m: converging furrows, a crossroads and a channel, from west to east."""
    y, x = (np.mgrid[: int(256 / pixel_m), : int(704 / pixel_m)] + 0.5) * pixel_m
    grey = _soil(x.shape, 2)
    angle, reach = np.arctan2(y - MINE[1], x - MINE[0] + 60), np.hypot(y - MINE[1], x - MINE[0] + 60)
    grey += 38 * np.sin(angle * 52) * (np.abs(angle) < 0.55) * (reach < 125)
    dx, dy = x - CROSSING[0], y - CROSSING[1]
    grey[((np.abs(dx - 0.2 * dy) < 2.5) | (np.abs(dy + 0.1 * dx) < 2.5)) & (np.abs(dx) < 110)] += 60
    aside = x - CHANNEL_X - 9 * np.sin(y / 23)
    grey += 40 * np.exp(-(((aside - 1.8) / 1.0) ** 2)) - 80 * np.exp(-((aside / 0.8) ** 2))
    return ndimage.gaussian_filter(grey, 0.2 / pixel_m).clip(1, 255).astype(np.uint8)
