"""Ancient field systems, and single banked enclosures."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from ..noise import Image, blur, log_uniform, ramp
from .land import BANK, MODERN, PLOT, Land, bell, turned
from .nature import add_forest_floor

# Banks are made at least this many times as high as the usual lumps of their own width.
_STANDS_OUT = 3.0
_HIGHEST_M = 0.9
_LABELLED_WIDTH = 0.75  # of the profile, whose feet are too low to see
_AROUND = np.linspace(np.eye(4), np.roll(np.eye(4), -1, 0), 8, axis=1).reshape(-1, 4)  # from 4 corners to 4 x 8 points


def add_field_system(land: Land) -> None:
    rng, plot_m = land.rng, log_uniform(land.rng, 27, 62)
    half_width_m = min(log_uniform(rng, 3.2, 11), plot_m / 4)
    clutter = land.clutter(2 * half_width_m)
    height_m = max(log_uniform(rng, 0.08, 0.5), _STANDS_OUT * float(np.median(clutter)))
    if height_m > _HIGHEST_M:
        return
    # Nothing survives where later works have churned the ground.
    banks, plots = _lay_out(land, plot_m, blur(clutter, 5) < 0.7 * height_m)
    if not banks:
        return
    distance = land.distance(banks)
    across = distance / (half_width_m * (1 + rng.uniform(0.05, 0.2) * land.noise(18)).clip(0.6))
    profile = blur(bell(across), half_width_m * rng.uniform(0.12, 0.3))
    profile += rng.uniform(0, 0.9) * blur(profile, half_width_m) ** 2  # higher where banks meet
    inside = land.inside(plots)
    soft = blur(inside.astype(np.float32), 4)
    profile -= rng.uniform(0, 0.5) * soft * ramp(distance / (0.5 * plot_m))  # tilled plots are hollow
    strength = 1 + rng.uniform(0.1, 0.3) * land.noise(35) + rng.uniform(0.08, 0.28) * land.noise(rng.uniform(5, 12))
    if rng.random() < 0.4:
        _terrace(land, plots, half_width_m)
    land.heights += height_m * strength.clip(0.3) * profile
    land.classes[inside] = PLOT
    land.classes[across < _LABELLED_WIDTH] = BANK


def add_enclosure(land: Land) -> None:
    """A bank around a field or a camp, often with a ditch outside it, and often broken."""
    rng, half_width_m = land.rng, log_uniform(land.rng, 2.8, 6.5)
    if (land.classes == MODERN).mean() > 0.15:  # it survives under trees; a lone bank in farmland is a track
        add_forest_floor(land)
    height_m = max(log_uniform(rng, 0.06, 0.45), _STANDS_OUT * float(np.median(land.clutter(2 * half_width_m))))
    if height_m > _HIGHEST_M:
        return
    angles = np.linspace(0, math.tau, 120)
    ring = np.column_stack((np.cos(angles), np.sin(angles)))
    ring /= np.linalg.norm(ring, log_uniform(rng, 3, 20), axis=1, keepdims=True)
    ring = ring * rng.uniform(38, 85) * rng.uniform(0.75, 1.25, 2) @ (np.eye(2) + rng.normal(0, 0.07, (2, 2)))
    ring = turned(ring, rng.uniform(0, math.tau)) + land.somewhere()
    pieces = [piece[rng.integers(0, 3) :] for piece in np.array_split(ring, 6) if rng.random() < 0.9]
    across = land.distance(pieces or [ring]) / (half_width_m * (1 + 0.1 * land.noise(15)))
    profile = bell(across)
    if rng.random() < 0.6:
        ditch = rng.uniform(0.1, 0.7) * bell((across - 1.2) / 0.6) - rng.uniform(0, 0.5) * bell((across - 2.1) / 0.8)
        profile -= ditch * ~land.inside([ring])
    wear = 1 + 0.2 * land.noise(rng.uniform(15, 40)) + rng.uniform(0.1, 0.35) * land.noise(rng.uniform(3, 8))
    land.heights += height_m * wear.clip(0.2) * blur(profile, 0.7)
    land.classes[across < _LABELLED_WIDTH] = BANK


def _lay_out(land: Land, plot_m: float, quiet: Image) -> tuple[list[Image], list[Image]]:
    """Strips cut into plots, which are staggered or in line. Returns the banks that survive, and the plots."""
    rng, count = land.rng, int(0.85 * land.size / plot_m) + 2
    heading, centre, shear = rng.uniform(0, math.tau), land.size / 2, rng.normal(0, 0.1)
    waves = rng.normal(0, 1 / (1.6 * plot_m), (2, 6))
    sway, phase = rng.normal(0, plot_m * rng.uniform(0.015, 0.09), (6, 2)), rng.uniform(0, math.tau, 6)
    unevenness, staggered, lost = rng.uniform(0.08, 0.28), rng.random(), rng.uniform(0, 0.2)
    length_m = plot_m * log_uniform(rng, 0.9, 1.6)
    extent = land.noise(rng.uniform(90, 200)) > rng.uniform(-1.6, 0.4)

    def cuts(step_m: float) -> Image:
        places = (step_m * rng.lognormal(0, unevenness, 2 * count)).cumsum()
        return places - places.mean() + rng.uniform(0, step_m)

    def on_ground(uv: Image) -> Image:
        return centre + turned(uv + np.sin(uv @ waves + phase) @ sway + shear * uv[:, ::-1] * (1, 0), heading)

    banks, plots, crossings = [], [], cuts(length_m)
    for left, right in pairwise(cuts(plot_m)):
        crossings = cuts(length_m) if rng.random() < staggered else crossings + rng.normal(0, 1.5, len(crossings))
        kept = np.column_stack((crossings, crossings + rng.normal(0, 0.05 * plot_m, len(crossings))))
        for (low_left, low_right), (high_left, high_right) in pairwise(kept[rng.random(len(kept)) > lost / 2]):
            if math.hypot(left + right, low_left + high_left) / 2 > 1.42 * centre + length_m / 2:
                continue
            ring = on_ground(_AROUND @ ((left, low_left), (right, low_right), (right, high_right), (left, high_left)))
            column, row = ring.astype(int).clip(0, land.size - 1).T
            if extent[row, column].sum() < len(ring) / 2:
                continue
            kept_points = quiet[row, column].reshape(4, 8).sum(axis=1)
            sides = list(ring.reshape(4, 8, 2)[kept_points > 4])
            whole = len(sides) >= 3 and kept_points.sum() > 0.7 * len(ring)
            banks += [side[rng.integers(1, 5) :] if rng.random() < lost else side for side in sides if whole]
            plots += [ring] if whole else []
            if not whole and sides and rng.random() < 0.3:  # a bank that runs out of the system
                banks.append(sides[0])
    return banks, plots


def _terrace(land: Land, plots: list[Image], half_width_m: float) -> None:
    """On a slope, tilling levels each plot and leaves a lynchet at its edge."""
    slope = blur(land.heights, 12)
    change = np.zeros_like(slope)
    for plot in plots:
        inside = land.inside([plot])
        if inside.any():
            change[inside] = slope[inside].mean() - slope[inside]
    land.heights += land.rng.uniform(0.1, 0.5) * blur(change.clip(-2, 2), half_width_m / 2.2)
