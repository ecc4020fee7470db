"""Whole scenes: real ground, towers, their look-alikes and a sensor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..ground import Patch
from ..imagery.canvas import Canvas, Sun
from ..imagery.clutter import draw_bare_patches, draw_bushes, draw_orchard, draw_tracks
from ..imagery.sensor import crop_and_mask, photograph, reflectance
from ..noise import Image, log_uniform
from .towers import CANVAS_M, draw_farm, draw_mounds, draw_pen, draw_tanks, draw_tower, draw_trees

_CLUTTER = (
    (0.15, draw_bushes),
    (0.04, draw_orchard),
    (0.12, draw_bare_patches),
    (0.25, draw_tracks),
    (0.4, draw_trees),
    (0.4, draw_farm),
    (0.2, draw_tanks),
    (0.3, draw_mounds),
    (0.1, draw_pen),
)
_SHADOW_STEPS = (1, 2, 4, 8, 15, 25)
_APART = 64  # in canvas pixels


@dataclass(frozen=True)
class Scene:
    """An image on the detector's grid (NaN without data), and each tower's left, top, right and bottom in it."""

    image: Image
    boxes: Image


def random_scene(patch: Patch, resolution_m: float, rng: Generator, empty_share: float = 0.25) -> Scene:
    pixel_m = max(patch.source_pixel_m, log_uniform(rng, 1, 2) if rng.random() < 0.25 else resolution_m)
    count = 0 if rng.random() < empty_share else int(rng.integers(1, 6))
    lit, boxes = draw_towers(reflectance(patch.grey, rng), patch.source_pixel_m, resolution_m, count, rng)
    image = photograph(lit, lit, resolution_m, pixel_m, log_uniform(rng, 0.004, 0.06), rng)
    column, row = ((boxes[:, :2] + boxes[:, 2:]) / 2).astype(int).T
    return Scene(image, boxes[crop_and_mask(image, rng)[row, column]] if rng.random() < 0.5 else boxes)


def draw_towers(
    ground: Image, source_pixel_m: float, resolution_m: float, count: int, rng: Generator
) -> tuple[Image, Image]:
    """The lit reflectance with up to `count` towers among clutter, and their boxes."""
    scale = resolution_m / CANVAS_M
    canvas = Canvas(ground, scale, rng, bump_m=2.2)
    for chance, draw in _CLUTTER:
        if rng.random() < chance:
            draw(canvas)
    places: list[Image] = []
    for place in rng.uniform(0, canvas.size_m - 1, (4 * count, 2)):
        near = tuple(slice(max(int(at) - 18, 0), int(at) + 18) for at in place[::-1])
        is_free = canvas.height[near].max() < 3 and all(np.hypot(*(place - other)) > _APART for other in places)
        if is_free and len(places) < count:
            places.append(place)
    boxes = np.reshape([draw_tower(canvas, *place.tolist()) for place in places], (-1, 4)) / scale
    return canvas.render(Sun.random(rng, 64), rng.uniform(0.25, 0.6) * source_pixel_m / CANVAS_M, _SHADOW_STEPS), boxes
