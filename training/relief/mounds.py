"""Burial mounds: alone and in cemeteries, ploughed, looted and ditched."""

from __future__ import annotations

import math

import numpy as np

from ..noise import Image, blur, log_uniform, ramp
from .land import MOUND, Land, bell

# A mound is made at least this many times as high as the lumps of its own width around it: alone, and in a cemetery.
_STANDS_OUT = (4.5, 3.0)
_WIDTHS_M = np.array((7, 14, 28))


def add_mounds(land: Land, taken: Image) -> None:
    rng = land.rng
    clutter = [land.clutter(width_m) for width_m in _WIDTHS_M]
    if rng.random() < 0.75:  # seldom among houses or crags, or any lump there would pass for one
        taken = taken | (blur(clutter[0], 8) > 0.075)
    usual_m = float(np.clip(rng.lognormal(math.log(15), 0.4), 6, 34))
    steepness = log_uniform(rng, 0.018, 0.12)
    places = _places(land, usual_m)
    for xy in places:
        diameter_m = float(np.clip(usual_m * rng.lognormal(0, 0.3), 5, 40))
        column, row = xy.astype(int).clip(0, land.size - 1)
        lumps_m = np.interp(diameter_m, _WIDTHS_M, [plane[row, column] for plane in clutter])
        height_m = max(
            min(steepness * rng.lognormal(0, 0.3) * diameter_m, 3), _STANDS_OUT[len(places) > 6] * lumps_m, 0.2
        )
        apart = all(math.dist(xy, other[:2]) > 0.42 * (diameter_m + other[2]) for other in land.mounds)
        free = apart and not taken[row, column] and xy.min() >= 0 and xy.max() < land.size
        if free and height_m <= min(0.17 * diameter_m, 3):
            _heap(land, xy, diameter_m, height_m)
            land.mounds.append((xy[0], xy[1], diameter_m))


def _places(land: Land, usual_m: float) -> Image:
    rng, kind = land.rng, land.rng.random()
    if kind < 0.35:
        return rng.uniform(0, land.size, (rng.integers(1, 6), 2))
    if kind < 0.55:
        count, heading = rng.integers(3, 9), rng.uniform(0, math.tau)
        steps = (usual_m * rng.uniform(0.9, 2.2, count)).cumsum()
        row = np.outer(steps - steps.mean(), (math.cos(heading), math.sin(heading)))
        return land.somewhere() + row + rng.normal(0, 0.15 * usual_m, row.shape)
    count = rng.integers(4, 45)
    return land.somewhere() + rng.normal(0, usual_m * count**0.5 * rng.uniform(0.35, 0.9), (count, 2))


def _heap(land: Land, xy: Image, diameter_m: float, height_m: float) -> None:
    rng, radius_m = land.rng, diameter_m / 2
    stamp = land.stamp(xy, 1.9 * radius_m + 2)
    stretch = 1 + 0.22 * rng.random() ** 2
    along, across = stamp.along / radius_m, stamp.across / radius_m
    radius = np.hypot(along / stretch, across * stretch) * (1 + rng.uniform(0.01, 0.075) * stamp.roughness)
    # From pointed, through bowl-shaped, to flat-topped.
    shape = bell((radius / 1.15) ** log_uniform(rng, 0.85, 1.9))
    if rng.random() < 0.25:  # ploughed, so its foot spreads
        shape = np.exp(-2.6 * radius**2)
    shape *= 1 + rng.uniform(0, 0.25) * along.clip(-1, 1) + rng.uniform(0, 0.09) * stamp.roughness
    if rng.random() < 0.3:  # looted by a pit or a trench
        off = rng.normal(0, 0.14, 2)
        pit = np.hypot((along - off[0]) / (1 + 2 * rng.random() ** 3), across - off[1])
        shape -= rng.uniform(0.2, 0.85) * bell(pit / max(rng.uniform(0.2, 0.5), 1.5 / radius_m))
    if rng.random() < 0.3:
        ring, width = rng.uniform(1.0, 1.2), max(rng.uniform(0.15, 0.35), 1.5 / radius_m)
        depth = min(rng.uniform(0.08, 0.35), 0.5 / height_m)
        shape -= depth * bell((radius - ring) / width) * (1 + rng.uniform(0, 0.6) * stamp.roughness).clip(0)
        if rng.random() < 0.3:
            shape += 0.7 * depth * bell((radius - ring - 1.5 * width) / width)
    if rng.random() < 0.08:  # one flank dug away
        shape *= 1 - rng.uniform(0.5, 1) * ramp((across - rng.uniform(0.4, 0.7)) * radius_m / 2)
    land.heights[stamp.window] += height_m * shape
    land.classes[stamp.window][radius < 1] = MOUND
