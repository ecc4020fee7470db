"""Towers of rammed earth or brick, and the buildings and heaps that they are mistaken for."""

from __future__ import annotations

import math

import numpy as np

from ..imagery.canvas import Canvas
from ..imagery.clutter import cluster, lattice
from ..noise import Image, log_uniform, ramp
from ..stamp import Stamp

CANVAS_M = 0.5  # the side of a canvas pixel
WIDTHS_M = (5, 15)


def draw_tower(canvas: Canvas, x: float, y: float) -> tuple[float, float, float, float]:
    """Returns the box around its base, in canvas pixels."""
    rng = canvas.rng
    half = rng.uniform(*WIDTHS_M) / 2 / CANVAS_M
    is_round, collapsed, heading = rng.random() < 0.45, rng.random() < 0.33, rng.uniform(0, math.pi)
    stretch = log_uniform(rng, 1, 1.1)
    earth = canvas.albedo_at(x, y) * math.exp(np.clip(rng.normal(0.17, 0.25), -0.35, 0.65))
    if rng.random() < 0.4:
        _draw_courtyard(canvas, x, y, half, heading, earth, is_round != (rng.random() < 0.25))
    if stamp := canvas.stamp(x, y, 2.6 * half, heading):
        decay = rng.uniform(0.5, 1) if collapsed else rng.uniform(0, 0.8) ** 1.5
        radius = _radius(stamp, half * stretch, half / stretch, 2 if is_round else 24 - 20 * decay**0.5)
        radius *= 1 + 0.075 * decay * stamp.roughness
        if rng.random() < 0.55:  # fallen earth, or a platform
            skirt = ramp((rng.uniform(1.2, 1.8) - radius) / rng.uniform(0.2, 0.8))
            canvas.heap(stamp.window, rng.uniform(0.3, 1.5) / CANVAS_M * skirt)
            canvas.cover(stamp.window, rng.uniform(0, 0.5) * skirt, earth)
        bumps = stamp.roughness[::-1, ::-1]
        if collapsed:  # walls slump, and the fill sinks between them or stays as a stump
            height = rng.uniform(2, 4.5) / CANVAS_M * ramp((1.04 - radius) / rng.uniform(0.15, 0.4))
            core = ramp((rng.uniform(0.4, 0.7) - radius) / 0.25 + 0.5)
            height *= 1 + (rng.uniform(-0.8, -0.4) if rng.random() < 0.55 else rng.uniform(0.4, 1)) * core
            height *= 1 + 0.16 * bumps
        else:
            tall = min(max(2 * half * CANVAS_M * rng.uniform(0.6, 1.3), 5), 13) / CANVAS_M
            height = tall * ramp((1 + 0.5 / half - radius) / max(rng.uniform(0, 0.45), 1 / half))
            height *= 1 + 0.09 * decay * bumps
            if rng.random() < 0.3:  # a parapet, or a fire pit
                height -= rng.uniform(0.5, 1.5) / CANVAS_M * ramp((rng.uniform(0.25, 0.6) - radius) * half)
        canvas.heap(stamp.window, height.clip(0))
        canvas.cover(stamp.window, ramp((1 - radius) * half + 0.5), earth * np.exp(0.13 * decay * bumps[::-1]))
    cos, sin = abs(math.cos(heading)), abs(math.sin(heading))
    reach = half if is_round else half * (cos + sin) ** (0.75 if collapsed else 0.9)
    return x - reach, y - reach, x + reach, y + reach


def draw_farm(canvas: Canvas) -> None:
    """Houses and sheds: low for their size, mostly long, under flat or pitched roofs."""
    rng = canvas.rng
    heading, tone, count = rng.uniform(0, math.pi), rng.normal(0.2, 0.4), int(log_uniform(rng, 1, 14))
    for x, y in cluster(canvas, count, 30 * count**0.5).tolist():
        depth = log_uniform(rng, 3, 13) / 2 / CANVAS_M
        pitched = rng.random() < 0.55
        length = depth * rng.uniform(1 if pitched or count > 4 else 1.45, 2.6)
        roof = canvas.albedo_at(x, y) * math.exp(rng.normal(tone, 0.25))
        if rng.random() < 0.2:
            _draw_courtyard(canvas, x + rng.normal(0, length), y + rng.normal(0, length), depth, heading, roof, False)
        turn = heading + math.pi / 2 * rng.integers(2) + rng.normal(0, 0.05)
        if stamp := canvas.stamp(x, y, math.hypot(length, depth) + 2, turn):
            from_eaves = depth - np.abs(stamp.across)
            inside = np.minimum(length - np.abs(stamp.along), from_eaves)
            rise = pitched * rng.uniform(0.3, 0.8) * (from_eaves if rng.random() < 0.8 else inside).clip(0)
            canvas.cover(stamp.window, ramp(inside + 0.5), roof)
            canvas.height[stamp.window] *= inside < 0
            canvas.heap(stamp.window, ramp(inside + 0.5) * (rng.uniform(2.2, 4) / CANVAS_M + rise))


def draw_tanks(canvas: Canvas) -> None:
    """Steel: exactly round, smooth, and much lighter or darker than the soil."""
    rng = canvas.rng
    half, count = log_uniform(rng, 3.5, 24) / 2 / CANVAS_M, rng.integers(1, 4, 2).tolist()
    tone = rng.uniform(0.75, 1.4) * (1 if rng.random() < 0.8 else -1)
    if count[0] * count[1] > 1:
        tone = rng.uniform(-0.8, 1.3)
    tall, cone, rim = min(rng.uniform(0.4, 2.2) * half, 24), rng.uniform(0, 0.4), rng.random() < 0.2
    for x, y in lattice(canvas, count[0], count[1], half * rng.uniform(2.2, 3.4), rng.uniform(0, math.pi)).tolist():
        if stamp := canvas.stamp(x, y, half + 2, 0):
            inside = half - np.hypot(stamp.along, stamp.across)
            canvas.cover(stamp.window, ramp(inside + 0.5), canvas.albedo_at(x, y) * math.exp(tone))
            canvas.heap(
                stamp.window, tall * ramp(inside + 0.5) + (-3 * ramp(inside - 1) if rim else cone * inside.clip(0))
            )


def draw_mounds(canvas: Canvas) -> None:
    """Graves, spoil and haystacks: smooth, and without walls."""
    rng = canvas.rng
    tone, count = rng.normal(0.1, 0.25), int(log_uniform(rng, 1, 12))
    for x, y in cluster(canvas, count, rng.uniform(25, 120)).tolist():
        half, stretch = log_uniform(rng, 3, 24) / 2 / CANVAS_M, log_uniform(rng, 1, 1.6)
        if stamp := canvas.stamp(x, y, 1.4 * half * stretch, rng.uniform(0, math.pi)):
            dome = (1 - _radius(stamp, half * stretch, half / stretch, 2) * (1 + 0.04 * stamp.roughness)).clip(0, 1)
            canvas.heap(stamp.window, rng.uniform(0.15, 0.6) * half * (ramp(dome) if rng.random() < 0.7 else dome))
            canvas.cover(stamp.window, 0.8 * ramp(3 * dome), canvas.albedo_at(x, y) * math.exp(tone))


def draw_trees(canvas: Canvas) -> None:
    """Lone trees as large as towers: dark, ragged and round-topped."""
    rng = canvas.rng
    tone, count = rng.uniform(-1.5, -0.3), int(log_uniform(rng, 1, 20))
    for x, y in cluster(canvas, count, rng.uniform(25, 140)).tolist():
        half = log_uniform(rng, 3.5, 15) / 2 / CANVAS_M
        if stamp := canvas.stamp(x, y, 1.7 * half, rng.uniform(0, math.pi)):
            radius = _radius(stamp, half, half * rng.uniform(0.8, 1), 2) * (
                1 + rng.uniform(0.07, 0.2) * stamp.roughness
            )
            leaves = stamp.roughness[::-1]
            crown = np.sqrt((1 - radius**2).clip(0)) * (1 + 0.15 * leaves)
            canvas.heap(stamp.window, rng.uniform(0.7, 2) * half * crown)
            canvas.cover(stamp.window, ramp(3 * crown), canvas.albedo_at(x, y) * np.exp(tone + 0.25 * leaves[:, ::-1]))


def draw_pen(canvas: Canvas) -> None:
    """A wall around nothing, so that a courtyard alone makes no tower."""
    rng = canvas.rng
    x, y = rng.uniform(0, canvas.size_m, 2).tolist()
    _draw_courtyard(
        canvas, x, y, rng.uniform(5, 15), rng.uniform(0, 3), 1.2 * canvas.albedo_at(x, y), rng.random() < 0.4
    )


def _draw_courtyard(
    canvas: Canvas, x: float, y: float, half: float, heading: float, albedo: float, is_round: bool
) -> None:
    rng = canvas.rng
    reach = half * rng.uniform(1.9, 3.2)
    x, y = (rng.uniform(-0.4, 0.4, 2) * (reach - 1.4 * half) + (x, y)).tolist()
    if stamp := canvas.stamp(x, y, 1.6 * reach + 4, heading):
        radius = _radius(stamp, reach, reach * rng.uniform(0.85, 1), 2 if is_round else 12)
        wall = ramp(rng.uniform(1.2, 2.6) - np.abs(radius - 1) * reach + 0.3 * stamp.roughness)
        wall *= ramp(stamp.roughness[::-1] + rng.uniform(0.8, 3))
        canvas.tint(stamp.window, 1 + rng.uniform(-0.2, 0.3) * ramp((1 - radius) * reach))
        canvas.heap(stamp.window, log_uniform(rng, 0.5, 3.5) / CANVAS_M * wall)
        canvas.cover(stamp.window, 0.8 * wall, albedo)


def _radius(stamp: Stamp, half_length: float, half_width: float, power: float) -> Image:
    """1 on an outline that is round at `power` 2 and ever squarer above."""
    along, across = np.abs(stamp.along / half_length) + 0.05, np.abs(stamp.across / half_width) + 0.05
    return (along**power + across**power) ** (1 / power) - 0.05
