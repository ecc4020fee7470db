"""Relief views of heights in metres, with NaN for voids. They follow the Relief Visualization Toolbox."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage

from ..values import Array

RADIUS_M = 10.0  # the furthest that any view looks
EXAGGERATION = 4.0
DIRECTIONS = 16
FUSED = ("local_relief", "hillshade", "local_dominance")

_WIDE_RADIUS_M = 30.0
_SUN_ELEVATION = math.radians(35)
_EYE_M = 1.7
_TILE_PX = (96, 512)  # small enough for the processor's cache, large enough for numpy


def radius_px(radius_m: float, pixel_m: float) -> int:
    return max(round(radius_m / pixel_m), 1)


def local_relief(heights: Array, pixel_m: float, radius_m: float = RADIUS_M) -> Array:
    """The simple local relief model: height above the mean of a square around each pixel."""
    size, void = 2 * radius_px(radius_m, pixel_m) + 1, np.isnan(heights)
    level = _levelled(heights)
    if not void.any():
        return level - ndimage.uniform_filter(level, size, mode="nearest")
    total, share = (
        ndimage.uniform_filter(plane, size, mode="nearest")
        for plane in (np.where(void, np.float32(0), level), (~void).astype(np.float32))
    )
    return level - total / np.maximum(share, np.float32(1e-9))


def slope(heights: Array, pixel_m: float) -> Array:
    """In degrees."""
    east, south = _gradient(heights, pixel_m)
    return np.degrees(np.arctan(np.sqrt(east * east + south * south)))


def hillshade(heights: Array, pixel_m: float) -> Array:
    return _shade(heights, pixel_m, [315])[0]


def multi_hillshade(heights: Array, pixel_m: float) -> Array:
    """One band for each direction of the sun, clockwise from north."""
    return _shade(heights, pixel_m, [360 / DIRECTIONS * step for step in range(DIRECTIONS)])


def local_dominance(heights: Array, pixel_m: float) -> Array:
    """How far an observer looks down on the ring from half the radius to all of it; 1 on level ground."""
    reach = radius_px(RADIUS_M, pixel_m)
    rings = {
        distance: [
            (-round(distance * math.sin(a)), -round(distance * math.cos(a))) for a in np.radians(range(0, 360, 15))
        ]
        for distance in range(radius_px(RADIUS_M / 2, pixel_m), reach + 1)
    }
    norm = _EYE_M * sum(2 + 1 / distance for distance in rings)
    view = np.empty(heights.shape, np.float32)
    for tile in _tiles(heights, reach, view):
        eye = tile.centre + np.float32(_EYE_M)
        total, ring, lower = np.zeros_like(eye), np.empty_like(eye), np.empty_like(eye)
        for distance, shifts in rings.items():
            np.multiply(eye, len(shifts), out=ring)
            for shift in shifts:
                ring -= np.minimum(eye, tile.shifted(*shift), out=lower)
            ring *= np.float32((2 + 1 / distance) / len(shifts) / norm)
            total += ring
        tile.store(total)
    return view


def sky_view(heights: Array, pixel_m: float) -> Array:
    """The share of the sky that is open."""
    reach = radius_px(RADIUS_M, pixel_m)
    rays: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for step in range(DIRECTIONS):
        angle = math.tau / DIRECTIONS * step
        for distance in np.arange(3 * reach - 2) / 3 + 1:
            rays[step].add((round(distance * math.cos(angle)), round(distance * math.sin(angle))))
    view = np.empty(heights.shape, np.float32)
    for tile in _tiles(heights, reach, view):
        hidden, rise = np.zeros_like(tile.centre), np.empty_like(tile.centre)
        for shifts in rays.values():
            horizon = np.zeros_like(tile.centre)
            for shift in shifts:
                np.subtract(tile.shifted(*shift), tile.centre, out=rise)
                rise *= np.float32(1 / (math.hypot(*shift) * pixel_m))
                np.maximum(horizon, rise, out=horizon)
            hidden += horizon / np.sqrt(1 + horizon * horizon)
        tile.store(1 - hidden / DIRECTIONS)
    return view


def fusion(heights: Array, pixel_m: float) -> Array:
    """The three bands that the field-systems paper combines."""
    return np.stack([VIEWS[name](heights, pixel_m) for name in FUSED])


def network_input(heights: Array, pixel_m: float) -> Array:
    """The fusion, and a wider local relief in which large mounds and dunes still stand out."""
    return np.concatenate((fusion(heights, pixel_m), local_relief(heights, pixel_m, _WIDE_RADIUS_M)[None]))


VIEWS: dict[str, Callable[[Array, float], Array]] = {
    view.__name__: view for view in (fusion, local_relief, hillshade, multi_hillshade, local_dominance, slope, sky_view)
}


def _levelled(heights: Array) -> Array:
    """Near zero, where float32 is finest."""
    sample = heights[::8, ::8]
    sample = sample[np.isfinite(sample)]
    return (heights - (sample.mean().round() if len(sample) else 0)).astype(np.float32, copy=False)


def _gradient(heights: Array, pixel_m: float) -> tuple[Array, Array]:
    """The rise towards east and south. A void or missing neighbour counts as level with the pixel."""
    padded = np.pad(heights.astype(np.float32, copy=False), 1, mode="edge")
    centre, sides = padded[1:-1, 1:-1], [padded[1:-1, 2:], padded[1:-1, :-2], padded[2:, 1:-1], padded[:-2, 1:-1]]
    if np.isnan(centre).any():
        sides = [np.where(np.isnan(side + centre), centre, side) for side in sides]
    scale = np.float32(0.5 / pixel_m)
    return (sides[0] - sides[1]) * scale, (sides[2] - sides[3]) * scale


def _shade(heights: Array, pixel_m: float, azimuths: list[float]) -> Array:
    east, south = _gradient(heights, pixel_m / EXAGGERATION)
    upward = 1 / np.sqrt(1 + east * east + south * south)
    bands = np.empty((len(azimuths), *heights.shape), np.float32)
    for band, azimuth in zip(bands, map(math.radians, azimuths), strict=True):
        np.multiply(south, math.cos(_SUN_ELEVATION) * math.cos(azimuth), out=band)
        band -= east * (math.cos(_SUN_ELEVATION) * math.sin(azimuth))
        band += math.sin(_SUN_ELEVATION)
        band *= upward
        np.maximum(band, 0, out=band)
    return bands


class _Tile:
    """Part of the terrain, flattened with its margins so that every shift of it is one contiguous slice."""

    def __init__(self, with_margins: Array, reach: int, view: Array) -> None:
        self._reach, self._view, self._width = reach, view, with_margins.shape[1]
        self._flat = np.pad(_levelled(with_margins).ravel(), (0, 2 * reach))
        self._void = np.isnan(self._flat)
        self._has_voids = self._void.any()
        self.centre = self._flat[self._slice(0, 0)]

    def shifted(self, down: int, right: int) -> Array:
        """A void counts as level with the centre."""
        part = self._slice(down, right)
        return np.where(self._void[part], self.centre, self._flat[part]) if self._has_voids else self._flat[part]

    def store(self, values: Array) -> None:
        self._view[:] = values.reshape(-1, self._width)[:, : self._view.shape[1]]

    def _slice(self, down: int, right: int) -> slice:
        start = (self._reach + down) * self._width + self._reach + right
        return slice(start, start + len(self._view) * self._width)


def _tiles(heights: Array, reach: int, view: Array) -> Iterator[_Tile]:
    padded, (rows, columns) = np.pad(heights, reach, mode="edge"), _TILE_PX
    for top in range(0, heights.shape[0], rows):
        for left in range(0, heights.shape[1], columns):
            with_margins = padded[top : top + rows + 2 * reach, left : left + columns + 2 * reach]
            yield _Tile(with_margins, reach, view[top : top + rows, left : left + columns])
