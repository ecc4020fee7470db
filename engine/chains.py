"""How well each shaft fits into a row of others: by direction, spacing and size."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .points import Points
from .values import Array

LONGEST_STEP_M = 130
DEPTH = 4  # shafts looked at on each side
# What a shaft's confidence can depend on lies within this distance of it.
REACH_M = LONGEST_STEP_M * (DEPTH + 1)

_NEIGHBOURS = 9
_SHARPEST_TURN = np.radians(50)
_FADE = 0.8
_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Steps:
    """Each pair of neighbours, as a step there and a step back, sorted by `start`."""

    start: Array
    end: Array
    back: Array  # the index of the same step reversed
    ahead: Array  # the evidence of the best row that begins with this step
    through: Array  # that, and the best row that leads into it


def weigh_steps(points: Points) -> Steps:
    """Dynamic programming over each shaft's nearest neighbours, so time is near-linear."""
    start, end, back = _neighbour_pairs(points.xy_m)
    offset = points.xy_m[end] - points.xy_m[start]
    length_m = np.maximum(np.linalg.norm(offset, axis=1), 0.1)
    log_size = np.log(points.diameter_m)
    unlike = np.minimum(((log_size[start] - log_size[end]) / 0.35) ** 2, 3)
    widths_apart = np.log(length_m) - (log_size[start] + log_size[end]) / 2
    cost = 0.3 * unlike + 0.45 * np.maximum(widths_apart - 0.3, 0)
    gain = (2 * points.score[end] - cost).astype(np.float32)

    first, second, bend = _bends(start, end, len(points), offset / length_m[:, None], np.log(length_m))
    continued, groups = np.unique(first, return_index=True)

    def best_next(ahead: Array) -> Array:
        best = np.zeros_like(gain)
        if len(first):
            best[continued] = np.maximum.reduceat(_FADE * ahead[second] - bend, groups).clip(0)
        return best

    ahead = gain
    for _ in range(DEPTH - 1):
        ahead = gain + best_next(ahead)
    return Steps(start, end, back, ahead, ahead + best_next(ahead)[back])


def line_support(points: Points) -> Array:
    """For each point, the evidence of its best row: on one side, and what the other side adds."""
    steps = weigh_steps(points)
    support = np.zeros((2, len(points)), np.float32)
    np.maximum.at(support[0], steps.start, steps.ahead)
    behind = np.minimum(steps.ahead, (steps.through - steps.ahead) / _FADE)
    np.maximum.at(support[1], steps.start, behind)
    return support.T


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
