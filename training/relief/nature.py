"""What wind, water, rock and trees make."""

from __future__ import annotations

import math

import numpy as np

from ..noise import blur, fractal_noise, log_uniform, ramp
from .land import BACKGROUND, DUNE, MODERN, UNLABELLED, WATERWAY, Land, bell


def add_hills(land: Land) -> None:
    rng = land.rng
    grain_m = log_uniform(rng, 60, 300)
    land.heights += grain_m * log_uniform(rng, 0.003, 0.07) * blur(land.noise(grain_m, rng.uniform(1, 2.5)), 4)
    east, south = rng.normal(0, log_uniform(rng, 0.005, 0.15), 2)
    land.heights += np.add.outer(south * np.arange(land.size), east * np.arange(land.size)).astype(np.float32)


def add_swells(land: Land) -> None:
    """Gentle undulations as wide as banks and mounds, without their order."""
    rng, grain_m = land.rng, log_uniform(land.rng, 7, 35)
    swells = fractal_noise(rng, land.size, grain_m / 2, rng.uniform(0.3, 1))
    if rng.random() < 0.3:
        swells = blur(rng.choice((-1, 1)).item() * np.abs(swells), 2)
    land.heights += log_uniform(rng, 0.04, 0.5) * swells


def add_forest_floor(land: Land) -> None:
    rng = land.rng
    cover = ramp(2 * land.noise(150) + 1.5) if rng.random() < 0.3 else np.ones_like(land.heights)
    floor = fractal_noise(rng, land.size, rng.uniform(1.2, 2.5), rng.uniform(-0.2, 0.5))
    floor += rng.uniform(0, 0.6) * land.noise(rng.uniform(1.5, 3.5)).clip(0) ** 2  # undergrowth taken for ground
    land.heights += log_uniform(rng, 0.015, 0.09) * cover * floor * (1 + 0.25 * land.noise(50))
    land.classes[np.isin(land.classes, (MODERN, WATERWAY)) & (cover > 0.1)] = UNLABELLED


def add_tree_throws(land: Land) -> None:
    rng, wind = land.rng, land.rng.uniform(0, math.tau)
    for _ in range(int(log_uniform(rng, 3, 50))):
        radius_m = rng.uniform(1.2, 3)
        stamp = land.stamp(land.somewhere(), 3 * radius_m, wind + rng.normal(0, 0.6))
        heap, pit = (
            bell(np.hypot(stamp.along / radius_m + side, stamp.across / radius_m / 1.4)) for side in (-0.7, 0.7)
        )
        land.heights[stamp.window] += rng.uniform(0.08, 0.3) * radius_m * (heap - rng.uniform(0.3, 1) * pit)


def add_rock(land: Land) -> None:
    """Knolls with a grain, steps and a broken surface."""
    rng, grain_m = land.rng, log_uniform(land.rng, 8, 35)
    rock = land.noise(grain_m, rng.uniform(1.2, 3)) + 0.45 * land.noise(grain_m / 2.5, 2) + 0.15 * land.noise(2.5)
    rock = (rock + 0.6 * land.noise(90) - rng.uniform(0.2, 1.6)).clip(0)
    rock += rng.uniform(0, 0.1) * np.sin(rock * rng.uniform(6, 14))
    land.heights += grain_m * log_uniform(rng, 0.025, 0.12) * blur(rock, rng.uniform(0.4, 1.3))
    land.classes[rock > 0.1] = BACKGROUND


def add_dunes(land: Land) -> None:
    """Winding ridges and hummocks of blown sand, steeper on the lee side."""
    rng, half_width_m = land.rng, log_uniform(land.rng, 9, 28)
    ridges = [land.course(rng.uniform(0.03, 0.12)) for _ in range(rng.integers(1, 4))]
    across = land.distance(ridges) / half_width_m + 0.22 * land.noise(1.3 * half_width_m)
    sand = bell(across.clip(0)) * (0.9 + 0.4 * land.noise(1.2 * half_width_m, 1.5)).clip(0)
    if rng.random() < 0.45:
        hummocks = land.noise(1.1 * half_width_m, rng.uniform(1.2, 2.2)) + 0.35 * land.noise(half_width_m / 2)
        sand = np.maximum(sand * rng.integers(2), 0.6 * (hummocks + 0.3).clip(0) * ramp(land.noise(130) + 0.7))
    sand = blur(sand, rng.uniform(1, 2.5))
    lee = np.roll(sand, rng.integers(-4, 5, 2), (0, 1))
    land.heights += half_width_m * log_uniform(rng, 0.06, 0.22) * sand * (1 + 1.2 * (sand - lee).clip(-0.4, 0.4))
    land.classes[blur(sand, 3) > 0.12] = DUNE


def add_stream(land: Land) -> None:
    rng, half_width_m = land.rng, log_uniform(land.rng, 1.8, 8)
    dug = rng.random() < 0.5
    across = land.distance([land.course(0.004 if dug else rng.uniform(0.08, 0.3))]) / half_width_m
    across *= 1 + (0.04 if dug else 0.18) * land.noise(14)
    depth_m = log_uniform(rng, 0.35, 1.6)
    land.level(ramp(2 - 1.5 * across), 3)
    land.heights -= depth_m * ramp((1.2 - across) / rng.uniform(0.6, 1.2))
    if dug and rng.random() < 0.5:  # its spoil
        land.heights += 0.25 * depth_m * bell((across - 1.7) / 0.7) * (1 + 0.5 * land.noise(6))
    land.classes[across < 1] = WATERWAY
