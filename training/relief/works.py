"""What later people made: roads, farmland, forestry, and round things that are no graves."""

from __future__ import annotations

import math

import numpy as np

from ..noise import Image, blur, log_uniform, ramp
from .land import BACKGROUND, MODERN, PATH, ROAD, Land, bell, turned

_SQUARE = np.array(((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)))


def add_road(land: Land) -> None:
    _pave(land, [land.course(0.05 * land.rng.random() ** 2)])


def add_roundabout(land: Land) -> None:
    rng, centre, radius_m = land.rng, land.somewhere(), log_uniform(land.rng, 3.5, 17)
    angles = np.linspace(0, math.tau, 40)
    ring = (radius_m + 4) * np.column_stack((np.cos(angles), np.sin(angles)))
    arms = [centre + np.outer((1, 40), ring[index % 40]) for index in rng.integers(40) + np.array((0, 10, 21, 29))]
    _pave(land, [centre + ring, *arms[: rng.integers(3, 5)]])
    stamp = land.stamp(centre, radius_m + 1)
    radius = np.hypot(stamp.along, stamp.across) / radius_m
    land.heights[stamp.window] += log_uniform(rng, 0.15, 1.5) * bell(radius ** rng.uniform(1, 2))
    land.classes[stamp.window][radius < 1] = MODERN


def _pave(land: Land, lines: list[Image]) -> None:
    rng, half_width_m = land.rng, land.rng.uniform(1.8, 5.5)
    beyond = land.distance(lines) - half_width_m
    bed = ramp(1 - beyond / rng.uniform(1.5, 4))
    land.level(bed, 7)
    land.heights += rng.uniform(-0.1, 0.6) * bed + rng.uniform(0.03, 0.12) * bell(1 + beyond / half_width_m)
    land.heights -= max(rng.uniform(-0.6, 0.6), 0) * bell((beyond - rng.uniform(2, 4)) / rng.uniform(1.2, 2.2))
    land.classes[beyond < 0.5] = ROAD


def add_paths(land: Land) -> None:
    """Winding tracks, or a forester's straight divisions."""
    rng, heading, straight = land.rng, land.rng.uniform(0, math.tau), land.rng.random() < 0.5
    lines = [
        land.course(0.002, heading=heading + number * math.pi / 2) if straight else land.course(rng.uniform(0.01, 0.06))
        for number in range(rng.integers(1, 4))
    ]
    across = land.distance(lines) / rng.uniform(1.5, 2.8)
    land.level(0.85 * ramp(2 - 1.4 * across), 2.5)
    profile = rng.uniform(0, 0.7) * bell((across - 1.6) / 0.8) - ramp((1.4 - across) / 0.9)
    land.heights += log_uniform(rng, 0.07, 0.4) * profile * (1 + 0.3 * land.noise(25))
    land.classes[across < 1.1] = PATH


def add_farmland(land: Land) -> None:
    """Ploughed parcels with straight, sharp edges, and perhaps a farm."""
    rng, heading, corner = land.rng, land.rng.uniform(0, math.tau), land.somewhere()
    stamp = land.stamp(corner, 2 * land.size, heading)
    width_m, length_m = log_uniform(rng, 25, 120), log_uniform(rng, 130, 400)
    edge = np.minimum(stamp.along, stamp.across + rng.choice((0, 500)).item())
    inside = ramp(edge / 1.5 + 0.5)
    land.level(inside, rng.uniform(4, 8))
    offsets = [
        np.abs((along / step + 0.5) % 1 - 0.5) * step for along, step in ((stamp.across, width_m), (edge, length_m))
    ]
    parcel = (stamp.across // width_m + 7 * (stamp.along // length_m)).astype(int) % 23
    surface = blur(rng.normal(0, rng.uniform(0, 0.15), 23).astype(np.float32)[parcel], 0.8)
    surface += rng.uniform(-0.25, 0.2) * bell(np.minimum(*offsets) / rng.uniform(1, 2.2))
    surface += rng.uniform(0, 0.2) * bell((offsets[1] - 6) / 8)  # the headland
    surface += rng.uniform(0, 0.025) * np.sin(stamp.across * rng.uniform(0.6, 2.2)) + 0.007 * land.noise(1.3)
    land.heights += inside * surface
    land.classes[edge > 0] = MODERN
    if rng.random() < 0.4:
        places = corner + turned(rng.uniform(8, 70, (rng.integers(1, 8), 2)), heading)
        houses = land.inside(place + turned(_SQUARE * rng.uniform(3.5, 11, 2), heading) for place in places)
        land.heights += rng.uniform(-0.3, 1) * blur(houses.astype(np.float32), rng.uniform(0.5, 2))
        land.classes[houses] = MODERN


def add_furrows(land: Land) -> None:
    """Planting ridges, skid trails, or ridge and furrow: parallel, with no cross banks."""
    rng = land.rng
    stamp = land.stamp(land.somewhere(), 2 * land.size)
    phase = (stamp.across + rng.uniform(0, 1.5) * land.noise(40)) * (math.pi / log_uniform(rng, 3, 20))
    ridges = np.abs(np.sin(phase)) ** log_uniform(rng, 0.5, 3) - 0.6
    land.heights += log_uniform(rng, 0.04, 0.35) * ridges * ramp(stamp.along / 4 + 15) * (1 + 0.3 * land.noise(12))


def add_kilns(land: Land) -> None:
    """Charcoal hearths: level floors, with a low rim, a gutter or a ring of pits."""
    rng, slope = land.rng, blur(land.heights, 2)
    for _ in range(rng.integers(1, 5)):
        radius_m = rng.uniform(4, 9)
        stamp = land.stamp(land.somewhere(), 1.7 * radius_m)
        radius = np.hypot(stamp.along, stamp.across) / radius_m * (1 + 0.03 * stamp.roughness)
        floor = ramp((1.1 - radius) / 0.3)
        if not (floor > 0.9).any():
            continue
        pits = ramp(
            1 + np.sin(np.arctan2(stamp.along, stamp.across) * rng.integers(5, 11).item()) * rng.integers(2).item()
        )
        shape = rng.uniform(0.03, 0.25) * floor + rng.uniform(0.04, 0.18) * bell((radius - 0.8) / 0.28)
        shape -= rng.uniform(0, 0.3) * bell((radius - 1.25) / 0.25) * pits
        land.heights[stamp.window] += shape + floor * (slope[stamp.window][floor > 0.9].mean() - slope[stamp.window])
        land.classes[stamp.window][radius < 1] = BACKGROUND


def add_spoil(land: Land) -> None:
    """Tipped loads with straight flanks, or upcast beside the pit it came from."""
    rng = land.rng
    for _ in range(rng.integers(1, 4)):
        radius_m = log_uniform(rng, 3, 11)
        stamp = land.stamp(land.somewhere(), 4 * radius_m)
        along, across = stamp.along / radius_m, stamp.across / radius_m
        if rng.random() < 0.55:
            loads = rng.normal(0, (0.8, 0.3), (rng.integers(2, 7), 2)).clip(-2.5, 2.5).tolist()
            cones = [rng.uniform(0.6, 1) - np.hypot(along - x, across - y) for x, y in loads]
            shape = (np.max(cones, axis=0) + 0.07 * stamp.roughness).clip(0, rng.uniform(0.4, 1)) * rng.uniform(
                0.3, 0.65
            )
        else:
            shape = bell(np.hypot(along - 0.8, across / 1.5) * (1 + 0.2 * stamp.roughness))
            shape = rng.uniform(0.08, 0.25) * (shape - rng.uniform(0.9, 1.5) * bell(np.hypot(along + 0.6, across)))
        land.heights[stamp.window] += radius_m * shape
        land.classes[stamp.window][np.abs(shape) > 0.02] = BACKGROUND


def add_craters(land: Land) -> None:
    rng = land.rng
    for _ in range(rng.integers(1, 12)):
        radius_m = log_uniform(rng, 2, 8)
        stamp = land.stamp(land.somewhere(), 2.2 * radius_m)
        radius = np.hypot(stamp.along, stamp.across) / radius_m
        rim = rng.uniform(0, 0.35) * bell((radius - 1.1) / 0.8) * (1 + 0.35 * stamp.roughness)
        land.heights[stamp.window] += radius_m * rng.uniform(0.1, 0.4) * (rim - bell(radius / 1.1))
