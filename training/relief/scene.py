"""One landscape, drawn in the order of its history."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from ..ground import Ground, Spot
from ..noise import log_uniform
from . import nature, works
from .fields import add_enclosure, add_field_system
from .land import BACKGROUND, Land
from .mounds import add_mounds
from .survey import survey
from .terrain import real_land

Layer = tuple[Callable[[Land], None], float]  # and the share of scenes that have it

_NATURE: list[Layer] = [
    (nature.add_hills, 0.35),
    (nature.add_swells, 0.15),
    (nature.add_dunes, 0.09),
    (nature.add_rock, 0.06),
]
_SURFACE: list[Layer] = [(nature.add_forest_floor, 0.25), (works.add_furrows, 0.12), (nature.add_stream, 0.08)]
_LATER: list[Layer] = [
    (works.add_farmland, 0.07),
    (works.add_paths, 0.17),
    (works.add_road, 0.12),
    (works.add_roundabout, 0.06),
    (works.add_kilns, 0.08),
    (works.add_spoil, 0.08),
    (works.add_craters, 0.06),
    (nature.add_tree_throws, 0.15),
]
_INVENTED_SHARE = 0.15


def random_land(ground: Ground, spot: Spot, size: int, rng: Generator, empty_share: float = 0.15) -> Land:
    """Most ground is real. The invented rest is what teaches background for certain."""
    if rng.random() < _INVENTED_SHARE:
        land = Land(np.zeros((size, size), np.float32), np.full((size, size), BACKGROUND, np.uint8), rng)
        nature.add_forest_floor(land)
    else:
        land = real_land(ground, spot, size, rng)
        land.heights *= log_uniform(rng, 0.7, 1.4)
    populate(land, rng.random() >= empty_share)
    survey(land)
    return land


def populate(land: Land, with_archaeology: bool) -> None:
    _apply(land, _NATURE + _SURFACE)
    if with_archaeology:
        _apply(land, [(add_field_system, 0.34), (add_enclosure, 0.24)])
    later = land.heights.copy()
    _apply(land, _LATER)
    # Mounds are left out where later works would have levelled them. Only paths cut them.
    if with_archaeology and land.rng.random() < 0.65:
        add_mounds(land, np.abs(land.heights - later) > 0.1)
    _apply(land, [(works.add_paths, 0.1)])


def _apply(land: Land, layers: Sequence[Layer]) -> None:
    for add, share in layers:
        if land.rng.random() < share:
            add(land)
