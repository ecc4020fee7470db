"""One window: real ground, at most one of the classes, look-alikes and a camera."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..ground import Patch
from ..imagery.canvas import Canvas, Sun
from ..imagery.clutter import draw_bare_patches, draw_bushes, draw_tree_row
from ..imagery.sensor import crop_and_mask, photograph, reflectance
from ..noise import Image, log_uniform
from .works import draw_boundary, draw_channel, draw_crossroads, draw_mine, draw_ploughing, draw_roads

MINE, CHANNEL, CROSSROADS, NONE = range(4)


@dataclass(frozen=True)
class Scene:
    image: Image  # NaN without data
    class_number: int
    shown: float = 1  # the share of the feature that lies on data


def random_scene(patch: Patch, resolution_m: float, rng: Generator, empty_share: float = 0.42) -> Scene:
    """A photo's scale is unknown, so features are drawn larger and smaller than the grid would have them."""
    pixel_m = resolution_m * log_uniform(rng, 0.55, 1.6)
    number = NONE if rng.random() < empty_share else int(rng.integers(NONE))
    canvas = Canvas(reflectance(patch.grey, rng, rng.uniform(0.14, 0.32)), 1, rng)
    if number == NONE:  # one at most, since two would cross
        look_alikes = (None, draw_boundary, draw_ploughing, draw_roads)
        if look_alike := look_alikes[rng.choice(4, p=(0.3, 0.25, 0.2, 0.25))]:
            look_alike(canvas, pixel_m)
    elif number != MINE and rng.random() < 0.08:
        draw_ploughing(canvas, pixel_m)
    where = np.ones_like(canvas.keep) if number == NONE else _DRAW[number](canvas, pixel_m)
    if number in (MINE, CHANNEL) and rng.random() < 0.08:
        draw_roads(canvas, pixel_m, beside_others=True)
    for chance, clutter in ((0.12, draw_bushes), (0.04, draw_tree_row), (0.06, draw_bare_patches)):
        if rng.random() < chance:
            clutter(canvas)
    lit = canvas.render(Sun.random(rng), rng.uniform(0.3, 0.6) * max(patch.source_pixel_m / resolution_m, 0.8))
    image = photograph(lit, lit, 1, max(patch.source_pixel_m / resolution_m, 1), log_uniform(rng, 0.003, 0.03), rng)
    chance = rng.random()
    shown = crop_and_mask(image, rng) if chance < 0.3 else _at_the_edge(image, rng) if chance < 0.37 else 1
    return Scene(image, number, float((where * shown).sum() / max(where.sum(), 1e-6)))


def _at_the_edge(image: Image, rng: Generator) -> Image:
    """The last windows of a mosaic are mostly off it."""
    rows, columns = np.indices(image.shape) / len(image) - 0.5
    turn = rng.uniform(0, math.tau) if rng.random() < 0.5 else rng.integers(4) * math.pi / 2
    lost = np.zeros(image.shape, bool)
    for angle in (turn, turn + math.pi / 2)[: rng.integers(1, 3)]:
        lost |= columns * math.cos(angle) + rows * math.sin(angle) > rng.uniform(-0.25, 0.25)
    image[lost] = np.nan
    return ~lost


_DRAW = (draw_mine, draw_channel, draw_crossroads)
