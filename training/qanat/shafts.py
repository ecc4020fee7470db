"""How one shaft looks: a ring of spoil around a hole, in any state of decay."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..imagery.canvas import Canvas
from ..noise import log_uniform, ramp

KINDS = ("blob", "doughnut", "hole", "crater", "soil_mark")


@dataclass(frozen=True)
class Look:
    """What the shafts of one qanat share."""

    kind: str
    widths_m: tuple[float, float]
    contrast: float  # log of the spoil's albedo over the ground's
    opacity: float
    own_albedo: float  # 1: the spoil has one tone wherever it lies; 0: it follows the ground
    relief: float  # height of the heap over its radius
    crater: float  # depth of the middle over the height of the heap
    hole: float  # radius of the open hole over the heap's
    hole_darkness: float
    softness: float
    damp_rim: float  # darkening of the ground around the heap
    raggedness: float

    @property
    def is_distinctive(self) -> bool:
        """Whether one such shaft could be recognised without its neighbours."""
        return self.kind == "doughnut"


def random_look(rng: Generator, pixel_m: float, kind: str | None = None) -> Look:
    if kind is None:
        sharp, coarse = (0.16, 0.33, 0.33, 0.1, 0.08), (0.62, 0.2, 0.06, 0.04, 0.08)
        shares = sharp if pixel_m <= 2.2 else coarse if pixel_m < 4.5 else (0.7, 0.2, 0, 0, 0.1)
        kind = str(rng.choice(KINDS, p=shares))
    uniform = rng.uniform
    sometimes = lambda chance, value: value if rng.random() < chance else 0.0  # noqa: E731
    crater, softness, opacity = uniform(0.7, 1.8), uniform(0.2, 0.6), uniform(0.4, 0.95)
    hole_darkness = uniform(0.45, 0.92)
    if kind == "blob":
        widths_m = (14.0, 33.0) if rng.random() < 0.87 else (7.0, 16.0)
        contrast, relief = log_uniform(rng, 0.25, 1.15), sometimes(0.7, log_uniform(rng, 0.03, 0.2))
        hole, hole_darkness = sometimes(0.4, uniform(0.1, 0.28)), uniform(0.08, 0.45)
        crater, softness, opacity = uniform(0, 1), uniform(0.3, 1.3), uniform(0.3, 1)
    elif kind == "doughnut":
        widths_m, hole = (6.0, 32.0), uniform(0.18, 0.48)
        contrast = log_uniform(rng, 0.08, 0.7) * (1 if rng.random() < 0.85 else -0.5)
        relief = log_uniform(rng, 0.04, 0.3)
    elif kind == "hole":
        widths_m, hole = (7.0, 22.0), uniform(0.2, 0.42)
        contrast, opacity = rng.normal(0.02, 0.05), uniform(0, 0.7)
        relief = sometimes(0.9, log_uniform(rng, 0.025, 0.15))
    elif kind == "crater":
        widths_m, hole, hole_darkness = (7.0, 28.0), sometimes(0.5, uniform(0.3, 0.6)), uniform(0.1, 0.5)
        contrast, relief, crater = rng.normal(0.03, 0.08), log_uniform(rng, 0.05, 0.2), uniform(1.5, 3.5)
    else:
        widths_m, hole, hole_darkness = (12.0, 35.0), sometimes(0.5, uniform(0.25, 0.5)), uniform(0.1, 0.3)
        contrast = log_uniform(rng, 0.12, 0.4) * (1 if rng.random() < 0.85 else -1)
        relief, softness, opacity = 0.0, uniform(0.5, 1), uniform(0, 0.4)
    bright = kind in ("blob", "doughnut") and contrast > 0.15
    return Look(
        kind,
        widths_m,
        contrast,
        opacity,
        sometimes(0.65 * bright, uniform(0.5, 1)),
        relief,
        crater,
        hole,
        hole_darkness,
        softness,
        sometimes(0.45 * bright, uniform(0.05, 0.4)),
        log_uniform(rng, 0.04, 0.24 if kind == "blob" else 0.13),
    )


def draw_shaft(canvas: Canvas, x_m: float, y_m: float, diameter_m: float, look: Look, spoil: float) -> None:
    """`spoil` is the albedo of the brightest bare ground about."""
    rng = canvas.rng
    radius_m = diameter_m / 2
    stamp = canvas.stamp(x_m, y_m, radius_m * (2.1 if look.damp_rim else 1.8), rng.uniform(0, math.tau))
    if stamp is None:
        return
    stretch, strength, size, depth = np.exp(
        rng.normal(0, (0.15 if look.kind == "blob" else 0.08, 0.25, 0.16, 0.3))
    ).tolist()
    along, across = stamp.along / (radius_m * stretch), stamp.across * (stretch / radius_m)
    radius = np.sqrt(along * along + across * across) * (1 + look.raggedness * stamp.roughness)
    heap = ramp((1 - radius) / look.softness + 0.5)
    if look.damp_rim:
        damp = ramp((2 - radius) / 0.7) * (1 - heap) * (1 + 0.4 * stamp.roughness.clip(-2, 2))
        canvas.keep[stamp.window] *= 1 - look.damp_rim * damp  # the ground only, not other heaps

    ground = canvas.albedo_at(x_m, y_m)
    gain = math.exp(look.contrast * strength)
    albedo = ground * gain
    albedo += look.own_albedo * (max(spoil * math.sqrt(gain), ground * 1.12) - albedo)
    lopsided = 1 + rng.uniform(0, 0.7) * np.tanh(along)
    canvas.tint(stamp.window, 1 + (gain - 1) * (1 - look.opacity) * heap)
    canvas.cover(stamp.window, look.opacity * heap, albedo * (1 + 0.7 * look.raggedness * stamp.roughness[::-1]))
    if look.relief:
        rim = np.exp(-np.square((radius - 0.62) / 0.28)) * lopsided
        middle = (1 - look.crater) * ramp((0.62 - radius) / 0.45)
        canvas.heap(stamp.window, look.relief * depth * radius_m * (rim + middle))
    if look.hole and (look.kind == "hole" or rng.random() < 0.9):
        hole_m = max(look.hole * size * radius_m, 1.4)
        offset_m = rng.uniform(0, 0.2) * radius_m
        distance_m = np.hypot(stamp.along - offset_m, stamp.across * stretch)
        opening = ramp((hole_m - distance_m) / (1 + 0.5 * hole_m) + 0.5)
        canvas.tint(stamp.window, 1 - min(look.hole_darkness * strength, 0.95) * opening)
