"""Convergent furrows, water channels and tracks, and the lines that are mistaken for them.

Each takes the canvas and the metres in one of its pixels. Those that draw a class return where it shows.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.random import Generator

from ..imagery.canvas import Canvas
from ..imagery.clutter import WHOLE, draw_plants
from ..noise import Image, log_uniform, ramp, smooth_noise
from ..stamp import frame


def draw_mine(canvas: Canvas, pixel_m: float) -> Image:
    """Sluicing trenches that run together like a broom's twigs, with cobbles heaped between them."""
    rng, size = canvas.rng, canvas.size_m
    heading, away = rng.uniform(0, math.tau), log_uniform(rng, 0.25, 1.8) * size
    x, y = size * rng.uniform(0.3, 0.7, 2) - away * np.array((math.cos(heading), math.sin(heading)))
    along, across = _axes(canvas, x, y, heading)
    reach = np.hypot(along, across) + 1
    angle = np.arctan2(across, along)
    angle *= (reach / away) ** rng.uniform(-0.25, 0.3)  # bowed, like a comb's teeth
    angle += rng.normal(0, 0.1) * (reach - away) / max(away, size)
    angle += rng.uniform(0, 2.6) * smooth_noise(rng, size, rng.uniform(14, 50)) / reach
    step = min(log_uniform(rng, 3.5, 14) / pixel_m, 0.19 * size, 0.22 * away) / away
    half_count = max(int(min(rng.uniform(0.3, 1.2) * size / away, 1.1) / step), 2)
    angles = step * (np.arange(-half_count, half_count + 1) + rng.normal(0, rng.uniform(0, 0.2), 2 * half_count + 1))
    angles.sort()
    furrow = np.searchsorted((angles[1:] + angles[:-1]) / 2, angle)
    ends = away + size * (rng.uniform(0.25, 1.2) + rng.normal(0, 0.12, len(angles)))
    aside, pitch = np.abs(angle - angles[furrow]) * reach, step * reach
    worked = ramp((ends[furrow] - reach) / 8) * ramp(3 - 4 * aside / np.maximum(pitch, 4))
    worked *= _wear(canvas, 0.4).clip(max=1) * rng.uniform(0.55, 1)  # overgrown
    width = np.maximum(rng.uniform(0.14, 0.4) * np.minimum(pitch, step * away * rng.uniform(0.7, 2)), 1.1)
    trench = ramp(1.3 - aside / width) * worked * _wear(canvas, 0.3)
    heaps = ramp((aside - width) / (0.3 * pitch + 1)) * worked
    depth = log_uniform(rng, 0.2, 1.1) * float(width.mean())
    canvas.heap(WHOLE, depth * (heaps * rng.uniform(0, 0.8) * _wear(canvas, 0.4) - trench))
    _level(canvas, rng.uniform(0.4, 0.9) * worked)
    contrast = rng.uniform(0.35, 0.9) * rng.choice((-1, -1, 1))
    canvas.tint(WHOLE, np.exp(contrast * (trench - rng.uniform(0, 0.6) * heaps * _wear(canvas, 0.5))))
    if rng.random() < 0.5:
        _grow(canvas, trench if contrast < 0 else heaps, pixel_m)
    return worked


def draw_channel(canvas: Canvas, pixel_m: float) -> Image:
    """A narrow cut along a contour, with its spoil banked on the lower side."""
    rng = canvas.rng
    across = _winding(canvas, canvas.size_m * rng.uniform(0.16, 0.84, 2), rng.uniform(0, math.tau), 1)[1]
    half = max(log_uniform(rng, 0.9, 3) / 2 / pixel_m, 0.8)
    cut = ramp(half + 0.6 - np.abs(across)) * _wear(canvas, 0.2)
    bank_half = rng.uniform(1, 2) * max(half, 1)
    bank = ramp(1.2 - np.abs(across - half - bank_half) / bank_half) * _wear(canvas, 0.3)
    scarp = ramp(1 - np.abs(across + 2 * half) / (2 * half)) * rng.uniform(0, 1) ** 2
    canvas.heap(WHOLE, half * (rng.uniform(0.2, 0.9) * bank + 0.5 * scarp - rng.uniform(0.6, 1.6) * cut))
    _level(canvas, rng.uniform(0.5, 0.9) * np.maximum(cut, bank).clip(max=1))
    canvas.tint(WHOLE, np.exp(rng.uniform(0.15, 0.6) * bank - rng.uniform(0.45, 1.1) * cut))
    if rng.random() < 0.35:
        _grow(canvas, 0.3 * ramp(1 - np.abs(across + half) / (4 * half)), pixel_m)
    return ramp(4 * half - np.abs(across))


def draw_crossroads(canvas: Canvas, pixel_m: float) -> Image:
    """Two tracks that cross, or one that ends at another."""
    rng, size = canvas.rng, canvas.size_m
    x, y = size * rng.uniform(0.15, 0.85, 2)
    heading, fork = rng.uniform(0, math.tau), rng.uniform(0.6, math.pi - 0.6)
    inward = math.atan2(size / 2 - y, size / 2 - x)
    branch = heading + fork + math.pi * (math.cos(heading + fork - inward) < 0)
    _lay(canvas, pixel_m, [(x, y, heading, False), (x, y, branch, rng.random() < 0.5)])
    return ramp(6 - np.hypot(*_axes(canvas, x, y, 0)))


def draw_roads(canvas: Canvas, pixel_m: float, beside_others: bool = False) -> None:
    """One track, or two that do not meet here."""
    rng = canvas.rng
    (x, y), heading = canvas.size_m * rng.uniform(0.05, 0.95, 2), rng.uniform(0, math.tau)
    tracks = [(x, y, heading, rng.random() < 0.1)]
    if not beside_others and rng.random() < 0.25:
        apart = rng.uniform(0.35, 0.6) * canvas.size_m
        tracks.append((x - apart * math.sin(heading), y + apart * math.cos(heading), heading, False))
    _lay(canvas, pixel_m, tracks, 0.2 if len(tracks) > 1 else 1)


def draw_ploughing(canvas: Canvas, pixel_m: float) -> None:
    """Plough ridges, vines and terraces: furrows that stay the same distance apart."""
    rng, size = canvas.rng, canvas.size_m
    along, across = _winding(canvas, size * rng.uniform(0.3, 0.7, 2), rng.uniform(0, math.tau), rng.random() ** 2)
    pitch = min(max(log_uniform(rng, 1.5, 14) / pixel_m, 3.5), 0.19 * size)
    lumps = smooth_noise(rng, size, rng.uniform(18, 50))
    aside = np.abs((across / pitch + min(rng.uniform(0, 2) / pitch, 0.15) * lumps) % 1 - 0.5)
    field = ramp(rng.uniform(0.2, 1) * size - along) * ramp(rng.uniform(0.2, 1) * size - across)
    field *= _wear(canvas, 0.4).clip(max=1) * rng.uniform(0.55, 1)
    trench = ramp(1.3 - aside / rng.uniform(0.14, 0.4)) * field * _wear(canvas, 0.3)
    _level(canvas, rng.uniform(0.4, 0.9) * field)
    canvas.heap(WHOLE, -log_uniform(rng, 0.03, 0.3) * pitch * trench)
    canvas.tint(WHOLE, np.exp(rng.uniform(-0.9, 0.6) * trench))
    if rng.random() < 0.4:
        _grow(canvas, trench, pixel_m)


def draw_boundary(canvas: Canvas, pixel_m: float) -> None:
    """A hedge, a footpath, a stream bed or the edge of a field."""
    rng = canvas.rng
    kind = rng.integers(4)
    across = _winding(canvas, canvas.size_m * rng.uniform(0.1, 0.9, 2), rng.uniform(0, math.tau), rng.random())[1]
    if kind == 0:
        _grow(canvas, ramp(rng.uniform(1, 3) - np.abs(across)), pixel_m, 0.3)
    elif kind == 1:
        canvas.tint(
            WHOLE, np.exp(rng.uniform(0.15, 0.7) * ramp(rng.uniform(1, 2) - np.abs(across)) * _wear(canvas, 0.4))
        )
    elif kind == 2:
        across = across + rng.uniform(2, 5) * smooth_noise(rng, canvas.size_m, rng.uniform(7, 18))
        bed = ramp(1 - np.abs(across) / rng.uniform(4, 12))
        canvas.heap(WHOLE, -rng.uniform(0.5, 4) * bed)
        canvas.tint(WHOLE, np.exp(rng.uniform(-0.6, 0.5) * bed * _wear(canvas, 0.4)))
    else:
        canvas.tint(WHOLE, np.exp(rng.uniform(-0.7, 0.7) * ramp(across / rng.uniform(1, 3))))


def _axes(canvas: Canvas, x: float, y: float, heading: float) -> tuple[Image, Image]:
    return frame(canvas.size_m, float(x), float(y), 9 * canvas.size_m, heading)[1:]


def _winding(canvas: Canvas, place: Image, heading: float, bends: float) -> tuple[Image, Image]:
    """Distances along and across a curve through a place."""
    along, across = _axes(canvas, place[0], place[1], heading)
    steps = np.linspace(-1.5, 1.5, 200) * canvas.size_m
    offset = _swerves(canvas.rng, steps, canvas.size_m) * bends * canvas.rng.uniform(0, 1)
    slope = np.gradient(offset, steps)
    across = (across - np.interp(along, steps, offset)) / np.sqrt(1 + np.interp(along, steps, slope) ** 2)
    return along, across.astype(np.float32)


def _swerves(rng: Generator, steps: Image, size: int) -> Image:
    lengths = size * rng.uniform(0.7, 1.4) * np.array((2.6, 1, 0.4))[:, None]
    phases, strengths = rng.uniform(0, math.tau, (3, 1)), rng.uniform(0, 1, (3, 1)) * ((0.09,), (0.05,), (0.025,))
    return (strengths * lengths * (np.sin(steps * math.tau / lengths + phases) - np.sin(phases))).sum(axis=0)


def _wear(canvas: Canvas, most: float) -> Image:
    rng = canvas.rng
    return (1 + rng.uniform(0, most) * smooth_noise(rng, canvas.size_m, log_uniform(rng, 2, 20))).clip(0.1, 1.3)


def _level(canvas: Canvas, opacity: Image) -> None:
    """Digging and traffic wipe out what the ground showed."""
    canvas.cover(WHOLE, opacity, float(np.median(canvas.ground[::4, ::4])))


def _grow(canvas: Canvas, liking: Image, pixel_m: float, densest: float = 0.06) -> None:
    rng = canvas.rng
    rows, columns = np.nonzero(rng.random(liking.shape) < liking * densest * log_uniform(rng, 0.15, 1))
    draw_plants(canvas, np.column_stack((columns, rows)), log_uniform(rng, 1.2, 3) / pixel_m, 0.3, rng.uniform(0, 0.5))


def _lay(canvas: Canvas, pixel_m: float, tracks: list[tuple[float, float, float, bool]], bends: float = 0.8) -> None:
    """Each track is a place on it, its heading, and whether it starts there."""
    rng = canvas.rng
    tone = rng.uniform(0.4, 1) * (1 if rng.random() < 0.85 else -1)
    usual_m, surface, bed = log_uniform(rng, 2.6, 8), np.zeros_like(canvas.keep), np.zeros_like(canvas.keep)
    for x, y, heading, starts in tracks:
        along, across = _winding(canvas, np.array((x, y)), heading, bends * rng.random())
        half: float | Image = max(usual_m * log_uniform(rng, 0.75, 1.3) / 2 / pixel_m, 2)
        if starts:
            half = half * (1 + rng.uniform(0, 1) * np.exp(-np.abs(along) / (2 * half)))
        inside = half - np.abs(across) + rng.uniform(0, 0.6) * smooth_noise(rng, canvas.size_m, 6)
        road = ramp(inside / rng.uniform(1, 2.5) + 0.5) * (ramp(along + 1) if starts else 1)
        grassed = rng.uniform(0.3, 1) * (rng.random() < 0.35) * ramp(1.3 - np.abs(across) / (0.35 * half))
        bed, surface = np.maximum(bed, road), np.maximum(surface, road * (1 - grassed) * rng.uniform(0.75, 1))
    _level(canvas, rng.uniform(0.6, 0.95) * bed)
    canvas.tint(WHOLE, np.exp(tone * surface * _wear(canvas, 0.25)))
    canvas.heap(WHOLE, rng.normal(0, 0.3) * bed)
