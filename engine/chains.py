"""How well each shaft fits into a row of others: by direction, spacing and size."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .points import Points
from .values import Array

LONGEST_STEP_M = 130
_DEPTH = 6  # shafts looked at on each side
# What a shaft's confidence can depend on lies within this distance of it.
REACH_M = LONGEST_STEP_M * (_DEPTH + 1)

_NEIGHBOURS = 9
_SHARPEST_TURN = np.radians(50)
_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Measure:
    """What a row earns for each shaft, and pays for each irregularity."""

    gain: float
    score_power: float
    bend_cost: float
    gap_cost: float
    fade: float  # the share that is left of a shaft's evidence one step further on
    skip_cost: float = 0  # for a step longer than those to the nearest neighbours


CLEAR_SHAFTS = Measure(gain=2, score_power=1, bend_cost=1, gap_cost=0.45, fade=0.9)
EVEN_ORDER = Measure(gain=1.5, score_power=0.5, bend_cost=3, gap_cost=0.1, fade=0.95)


class Steps:
    """Each pair of neighbours, as a step there and a step back, sorted by `start`."""

    def __init__(self, points: Points) -> None:
        self._score = points.score
        self.start, self.end, self.back = _neighbour_pairs(points.xy_m)  # `back` is the same step reversed
        offset = points.xy_m[self.end] - points.xy_m[self.start]
        self.length_m = np.maximum(np.linalg.norm(offset, axis=1), 0.1)
        log_length = np.log(self.length_m)
        here, there = np.log(points.diameter_m)[[self.start, self.end]]
        self._unlike = np.minimum(((here - there) / 0.35) ** 2, 3)
        self._gap = np.maximum(log_length - (here + there) / 2 - 0.3, 0)
        nearest = -np.log(self.most(1 / self.length_m)[[self.start, self.end]])
        self._skip = np.maximum(log_length - np.maximum(nearest.mean(axis=0), (here + there) / 2) - 0.1, 0)
        direction = offset / self.length_m[:, None]
        first, self._second, self._bend = _bends(self.start, self.end, len(points), direction, log_length)
        self._groups = np.flatnonzero(np.diff(first, prepend=-1))
        self._continued = first[self._groups]

    def weigh(self, measure: Measure) -> tuple[Array, Array]:
        """For each step, the evidence of the best row that begins with it, and of the best that leads into it.

        Dynamic programming over each shaft's nearest neighbours, so time is near-linear.
        """
        earned = measure.gain * self._score[self.end] ** measure.score_power
        cost = 0.3 * self._unlike + measure.gap_cost * self._gap + measure.skip_cost * self._skip
        gain = (earned - cost).astype(np.float32)
        bend = measure.bend_cost * self._bend
        ahead = onward = np.zeros_like(gain)
        for _ in range(_DEPTH):
            ahead = gain + onward
            options = measure.fade * ahead[self._second] - bend
            onward[self._continued] = np.maximum.reduceat(options, self._groups).clip(0)
        return ahead, onward[self.back]

    def support(self, measure: Measure) -> list[Array]:
        """For each point, the evidence of its best row: on one side, and what the other side adds."""
        ahead, behind = self.weigh(measure)
        return [self.most(ahead), self.most(np.minimum(ahead, behind / measure.fade))]

    def most(self, values: Array) -> Array:
        """For each point, the largest of `values` over its steps, and at least 0."""
        largest = np.zeros(len(self._score), values.dtype)
        np.maximum.at(largest, self.start, values)
        return largest

    def total(self, values: Array) -> Array:
        return np.bincount(self.start, values, len(self._score))


def _neighbour_pairs(xy_m: Array) -> tuple[Array, Array, Array]:
    count = len(xy_m)
    if count < 2:
        return (np.empty(0, int),) * 3
    _, near = KDTree(xy_m).query(xy_m, _NEIGHBOURS + 1, distance_upper_bound=LONGEST_STEP_M, workers=-1)
    start, end = np.repeat(np.arange(count), near.shape[1]), near.ravel()
    real = (end < count) & (end != start)
    start, end = start[real], end[real]
    keys = np.sort(np.concatenate((start * count + end, end * count + start)))
    start, end = np.divmod(keys[np.diff(keys, prepend=-1) > 0], count)
    return start, end, np.argsort(end, kind="stable")


def _bends(start: Array, end: Array, count: int, direction: Array, log_length: Array) -> tuple[Array, Array, Array]:
    """Each pair of steps that could follow one another, and what the change between them costs."""
    degree = np.bincount(start, minlength=count)
    leaving = np.cumsum(degree) - degree
    east, north = direction.T.astype(np.float32)
    parts = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))]
    for low in range(0, len(start), _PAIRS_AT_ONCE):
        via = end[low : low + _PAIRS_AT_ONCE]
        options = degree[via]
        first = np.repeat(np.arange(low, low + len(via)), options)
        second = np.arange(len(first)) + np.repeat(leaving[via] - (np.cumsum(options) - options), options)
        straightness = east[first] * east[second] + north[first] * north[second]
        plausible = straightness > np.cos(_SHARPEST_TURN)
        first, second = first[plausible], second[plausible]
        turn = np.arccos(straightness[plausible].clip(max=1))
        ratio = np.abs(log_length[first] - log_length[second])
        # A step twice or three times its neighbour is a lost shaft or two.
        uneven = np.minimum(4 * ratio**2, 0.5 + 0.6 * ratio)
        cost = (4.5 * turn**2 + uneven).astype(np.float32)
        parts.append((first.astype(np.int32), second.astype(np.int32), cost))
    first, second, cost = (np.concatenate(column) for column in zip(*parts, strict=True))
    return first, second, cost
