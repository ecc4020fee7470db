"""Lines of sight over a terrain model."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from .geo import Space
from .grid import Window
from .source import Source
from .values import Array

TOWER_HEIGHT_M = 8

_EARTH_RADIUS_M = 6_371_000 / (1 - 0.13)  # as the air's refraction makes it seem
_TILE_PX = 256
_FINEST_M = 10
_RELAYS_TRIED = 12
_WALK_COST = 0.02  # metres of height that are worth each metre away from the expected place


class Sight:
    """Places are in `metric`. Ground that the terrain model lacks hides nothing."""

    def __init__(self, terrain: Source, metric: Space) -> None:
        self._terrain, self._metric = terrain, metric
        self._step_m = max(_FINEST_M, terrain.pixel_m / 3)
        self._tile = lru_cache(256)(self._read_tile)

    def heights(self, xy_m: Array) -> Array:
        cells = np.floor(self._metric.to(self._terrain.metric, xy_m) / (self._step_m, -self._step_m)).astype(int)
        tiles, within = np.divmod(cells, _TILE_PX)
        heights = np.empty(len(xy_m))
        for tile in np.unique(tiles, axis=0):
            own = (tiles == tile).all(axis=1)
            heights[own] = self._tile(*tile.tolist())[within[own, 1], within[own, 0]]
        return heights

    def is_clear(self, start: Array, end: Array) -> bool:
        return not (self._above_sight_line(start, end)[1] > 0).any()

    def relay(self, start: Array, end: Array, expected: Array, radius_m: float) -> Array | None:
        """High ground that both ends can see: near `expected`, or else the crest between them."""
        offsets = np.mgrid[-1:1:21j, -1:1:21j].reshape(2, -1).T * radius_m
        offsets = offsets[np.hypot(*offsets.T) <= radius_m]
        merit = self.heights(expected + offsets) - _WALK_COST * np.hypot(*offsets.T)
        places = [*(expected + offsets[np.argsort(-merit)[:_RELAYS_TRIED]])] if np.isfinite(merit).any() else [expected]
        profile, above = self._above_sight_line(start, end)
        if (above > 0).any():
            places.append(profile[np.nanargmax(above)])
        return next((place for place in places if self.is_clear(start, place) and self.is_clear(place, end)), None)

    def _above_sight_line(self, start: Array, end: Array) -> tuple[Array, Array]:
        length_m = float(np.hypot(*(end - start)))
        share = np.linspace(0, 1, int(length_m / self._step_m) + 2)
        profile = start + share[:, None] * (end - start)
        ground = self.heights(profile)
        bulge = share * (1 - share) * length_m**2 / (2 * _EARTH_RADIUS_M)
        return profile, ground + bulge - (ground[0] + share * (ground[-1] - ground[0]) + TOWER_HEIGHT_M)

    def _read_tile(self, column: int, row: int) -> Array:
        left, top = column * _TILE_PX, row * _TILE_PX
        return self._terrain.read(Window(left, top, left + _TILE_PX, top + _TILE_PX), self._step_m)
