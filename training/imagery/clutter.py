"""What stands on any ground, drawn with the features' own brushes so that drawing gives nothing away."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..noise import Image, blur, log_uniform, ramp, smooth_noise
from .canvas import Canvas

WHOLE = np.s_[:, :]


def cluster(canvas: Canvas, count: int, spread_m: float) -> Image:
    return canvas.rng.uniform(0, canvas.size_m, 2) + canvas.rng.normal(0, spread_m, (count, 2))


def lattice(canvas: Canvas, columns: int, rows: int, spacing_m: float, heading: float) -> Image:
    rng = canvas.rng
    steps = np.mgrid[:columns, :rows].reshape(2, -1).T - (columns / 2, rows / 2)
    steps = steps * (1, rng.uniform(1, 1.4)) + rng.normal(0, rng.uniform(0.01, 0.1), steps.shape)
    cos, sin = math.cos(heading), math.sin(heading)
    xy_m = rng.uniform(0, canvas.size_m, 2) + spacing_m * steps @ np.array(((cos, sin), (-sin, cos)))
    return xy_m[rng.random(len(xy_m)) > rng.uniform(0, 0.2)]


def draw_plants(canvas: Canvas, xy_m: Image, crown_m: float, variety: float, tallness: float) -> None:
    rng = canvas.rng
    crowns = np.zeros(canvas.keep.shape, np.uint8)
    radii_m = 0.5 * crown_m * np.exp(rng.normal(0, variety, len(xy_m)))
    for (x, y), radius in zip((xy_m * 8).astype(int).tolist(), radii_m.tolist(), strict=True):
        axes = (int(8 * radius), int(8 * radius * rng.uniform(0.7, 1)))
        cv2.ellipse(
            crowns, (x, y), axes, rng.uniform(0, 180), 0, 360, (int(rng.integers(180, 256)),), -1, cv2.LINE_8, 3
        )
    cover = blur(crowns.astype(np.float32) / 255, 0.6)
    canvas.tint(WHOLE, 1 - rng.uniform(0.35, 0.9) * cover)
    canvas.heap(WHOLE, tallness * crown_m * cover * blur(cover, crown_m / 5))


def draw_bushes(canvas: Canvas) -> None:
    rng = canvas.rng
    xy_m = cluster(canvas, int(log_uniform(rng, 25, 1500)), canvas.size_m * rng.uniform(0.15, 0.7))
    if rng.random() < 0.6:  # bushes crowd along washes, in loose and uneven strings
        washes = [wander(canvas) for _ in range(rng.integers(1, 5))]
        if rng.random() < 0.6:
            draw_tracks(canvas, washes, (6, 35), (-0.15, 0.35))
        steps = [rng.uniform(0, len(wash) - 1, int(log_uniform(rng, 20, 140))) for wash in washes]
        strings = [
            np.column_stack([np.interp(step, np.arange(len(wash)), axis) for axis in wash.T])
            for wash, step in zip(washes, steps, strict=True)
        ]
        along = np.concatenate(strings)
        along += rng.normal(0, log_uniform(rng, 1.5, 14), along.shape)
        xy_m = np.concatenate((xy_m[: rng.integers(10, 200)], along))
    draw_plants(canvas, xy_m, log_uniform(rng, 1.8, 6), rng.uniform(0.15, 0.45), rng.uniform(0, 0.7) ** 2)


def draw_tree_row(canvas: Canvas) -> None:
    rng = canvas.rng
    crown_m = log_uniform(rng, 4, 12)
    spacing_m, heading = crown_m * rng.uniform(0.9, 2), rng.uniform(0, math.pi)
    xy_m = lattice(canvas, int(rng.integers(6, 40)), int(rng.integers(1, 3)), spacing_m, heading)
    draw_plants(canvas, xy_m, crown_m, rng.uniform(0.08, 0.35), rng.uniform(0.2, 1))


def draw_orchard(canvas: Canvas) -> None:
    rng = canvas.rng
    crown_m = log_uniform(rng, 2.5, 9)
    columns, rows = rng.integers(5, 22, 2).tolist()
    xy_m = lattice(canvas, columns, rows, crown_m * rng.uniform(1.3, 3), rng.uniform(0, math.pi))
    draw_plants(canvas, xy_m, crown_m, 0.15, rng.uniform(0.2, 0.8))


def draw_houses(canvas: Canvas) -> None:
    rng = canvas.rng
    width_m, heading = log_uniform(rng, 7, 20), rng.uniform(0, math.pi)
    if rng.random() < 0.6:
        xy_m = cluster(canvas, int(rng.integers(3, 50)), rng.uniform(25, 80))
    else:
        columns, rows = int(rng.integers(3, 10)), int(rng.integers(1, 5))
        xy_m = lattice(canvas, columns, rows, width_m * rng.uniform(1.4, 2.4), heading)
    tone, courtyards = rng.normal(0.2, 0.3), rng.random() < 0.4
    for x_m, y_m in xy_m.tolist():
        length_m, depth_m = (0.5 * width_m * np.exp(rng.normal((0.2, -0.2), 0.22))).tolist()
        stamp = canvas.stamp(x_m, y_m, math.hypot(length_m, depth_m) + 1, heading + rng.normal(0, 0.1))
        if stamp is None:
            continue
        inside_m = np.minimum(length_m - np.abs(stamp.along), depth_m - np.abs(stamp.across))
        roof = ramp(inside_m + 0.5)
        if courtyards:
            roof -= ramp(inside_m - 1) * ramp(stamp.along + 0.4 * length_m)
        canvas.cover(stamp.window, roof, canvas.albedo_at(x_m, y_m) * math.exp(rng.normal(tone, 0.25)))
        canvas.heap(stamp.window, rng.uniform(2.5, 5) * roof)


def draw_bare_patches(canvas: Canvas) -> None:
    """Salt crusts, threshing floors and eroded soil: bright like spoil, but of any size and shape."""
    rng = canvas.rng
    gain = math.exp(log_uniform(rng, 0.15, 0.9) * (1 if rng.random() < 0.8 else -1))
    for x_m, y_m in cluster(canvas, int(rng.integers(1, 12)), rng.uniform(50, 200)).tolist():
        radius_m, stretch = log_uniform(rng, 3, 40), log_uniform(rng, 1, 1.8)
        stamp = canvas.stamp(x_m, y_m, min(1.6 * radius_m * stretch, 110), rng.uniform(0, math.pi))
        if stamp is None:
            continue
        radius = np.hypot(stamp.along / stretch, stamp.across * stretch) / radius_m
        edge = (1 - radius * (1 + rng.uniform(0.08, 0.22) * stamp.roughness)) / rng.uniform(0.15, 0.8)
        mottle = 1 + rng.uniform(0, 0.25) * stamp.roughness.clip(-2, 2)
        canvas.tint(stamp.window, np.maximum(1 + (gain - 1) * ramp(edge + 0.5) * mottle, 0.1))


def wander(canvas: Canvas) -> Image:
    rng = canvas.rng
    headings = rng.uniform(0, math.tau) + np.cumsum(rng.normal(0, log_uniform(rng, 0.01, 0.2), 40))
    path = np.cumsum(np.column_stack((np.cos(headings), np.sin(headings))), 0) * canvas.size_m / 25
    return path + rng.uniform(0, canvas.size_m, 2) - path[20]


def draw_tracks(
    canvas: Canvas,
    paths: list[Image] | None = None,
    widths_m: tuple[float, float] = (1.5, 12),
    contrasts: tuple[float, float] = (-0.6, 1),
) -> None:
    rng = canvas.rng
    lines = np.zeros(canvas.keep.shape, np.uint8)
    for path in paths or [wander(canvas) for _ in range(rng.integers(1, 4))]:
        width = round(log_uniform(rng, *widths_m))
        cv2.polylines(lines, [path.astype(np.int32)], False, (int(rng.integers(100, 256)),), width)
    cover = blur(lines.astype(np.float32) / 255, rng.uniform(0.6, 2))
    if rng.random() < 0.5:  # worn unevenly, a track breaks up into beads
        wear = smooth_noise(rng, canvas.size_m, log_uniform(rng, 5, 16))
        cover *= (0.8 + rng.uniform(0.15, 0.5) * wear).clip(0, 1.3)
    canvas.tint(WHOLE, 1 + (math.exp(rng.uniform(*contrasts)) - 1) * cover)
