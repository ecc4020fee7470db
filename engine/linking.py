"""Linking shafts into qanats."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from .chains import Measure, Steps
from .points import Points
from .values import Array

FEWEST_SHAFTS = 3

_MEASURE = Measure(gain=3, score_power=1, bend_cost=1.2, gap_cost=0.4, fade=0.75, skip_cost=2)
_WEAKEST_LINK = 3
_SHARPEST_TURN = float(np.cos(np.radians(55)))
_LONGEST_GAP = 5.6  # in spacings
_LONGEST_GAP_M = 320


@dataclass(frozen=True)
class Chain:
    """Indices of shafts in order, and the shaft of another qanat that the last one runs into."""

    shafts: list[int]
    junction: int | None = None


def link(points: Points) -> list[Chain]:
    """The best supported links go first; then gaps are bridged and branches joined."""
    paths = _Paths(points.xy_m)
    steps = Steps(points)
    ahead, behind = steps.weigh(_MEASURE)
    through = ahead + behind
    strength = np.minimum(through, through[steps.back]) + 0.5 * (ahead + ahead[steps.back])
    usable = np.flatnonzero((steps.start < steps.end) & (through > _WEAKEST_LINK))
    usable = usable[np.argsort(-strength[usable], kind="stable")]
    paths.add_all(steps.start[usable], steps.end[usable])
    for _ in range(2):
        paths.add_all(*_bridges(points.xy_m, paths.walk()))
    lines = [path for path in paths.walk() if len(path) >= FEWEST_SHAFTS]
    return _join_branches(points.xy_m, _take_in_strays(points, lines))


def shafts_along(lines_m: Array, points: Points, reach_m: Array) -> list[list[int]]:
    """For each line, in order, the shafts that it is the nearest line to and passes within reach of."""
    members: list[list[int]] = [[] for _ in lines_m]
    if len(lines_m) and len(points):
        places = shapely.points(points.xy_m)
        (shaft, line), distance_m = shapely.STRtree(lines_m).query_nearest(
            places, float(reach_m.max()), return_distance=True, all_matches=False
        )
        shaft, line = (index[distance_m <= reach_m[shaft]] for index in (shaft, line))
        for index in np.argsort(shapely.line_locate_point(lines_m[line], places[shaft])):
            members[line[index]].append(int(shaft[index]))
    return members


class _Paths:
    """Links that keep every shaft on one unbranched, gently turning path."""

    def __init__(self, xy_m: Array) -> None:
        self._places: list[complex] = (xy_m[:, 0] + 1j * xy_m[:, 1]).tolist()
        self._links: list[list[int]] = [[] for _ in self._places]
        self._joined = DisjointSet(range(len(xy_m)))

    def add_all(self, starts: Array, ends: Array) -> None:
        links = self._links
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            if len(links[start]) == 2 or len(links[end]) == 2:
                continue
            if self._leads_on(start, end) and self._leads_on(end, start) and self._joined.merge(start, end):
                links[start].append(end)
                links[end].append(start)

    def _leads_on(self, shaft: int, to: int) -> bool:
        if not self._links[shaft]:
            return True
        here = self._places[shaft]
        turn = (self._places[to] - here) * (here - self._places[self._links[shaft][0]]).conjugate()
        return turn.real > _SHARPEST_TURN * abs(turn)

    def walk(self) -> list[list[int]]:
        paths, finished = [], set()
        for start, links in enumerate(self._links):
            if len(links) == 2 or start in finished:
                continue
            path = [start, *links]
            while len(onward := self._links[path[-1]]) == 2:
                path.append(onward[onward[0] == path[-2]])
            finished.add(path[-1])
            paths.append(path)
        return paths


def _ends(xy_m: Array, paths: list[list[int]]) -> tuple[Array, Array, Array]:
    """Both ends of each path: the shaft, its outward direction and the spacing there (0 if alone)."""
    tails = [tail for path in paths for tail in (path[:4], path[:-5:-1])]
    shafts = np.array([tail + tail[-1:] * (4 - len(tail)) for tail in tails], int).reshape(-1, 4)
    outward = xy_m[shafts[:, 0]] - xy_m[shafts[:, 3]]
    span_m = np.linalg.norm(outward, axis=1)
    steps = np.maximum([len(tail) - 1 for tail in tails], 1)
    return shafts[:, 0], outward / np.maximum(span_m, 1e-9)[:, None], span_m / steps


def _angles(directions: Array, others: Array) -> Array:
    return np.degrees(np.arccos((directions * others).sum(axis=-1).clip(-1, 1)))


def _neighbours(places_m: Array, of_m: Array, count: int) -> tuple[Array, Array, Array, Array]:
    """Pairs (index in `of_m`, index in `places_m`), their distance and their direction."""
    distance_m, near = KDTree(places_m).query(of_m, count, distance_upper_bound=_LONGEST_GAP_M)
    own, column = np.nonzero(np.isfinite(distance_m) & (distance_m > 0))
    near, distance_m = near[own, column], distance_m[own, column]
    return own, near, distance_m, (places_m[near] - of_m[own]) / distance_m[:, None]


def _bridges(xy_m: Array, paths: list[list[int]]) -> tuple[Array, Array]:
    """Pairs of ends that point at each other across lost shafts, best first."""
    shaft, outward, spacing_m = _ends(xy_m, paths)
    aimed = np.flatnonzero(spacing_m > 0)
    own, other, distance_m, direction = _neighbours(xy_m[shaft], xy_m[shaft[aimed]], 14)
    own = aimed[own]
    alone = spacing_m[other] == 0
    aim = _angles(outward[own], direction)
    aim_back = np.where(alone, 1.5 * aim, _angles(outward[other], -direction))
    gap = distance_m / np.where(alone, spacing_m[own], np.minimum(spacing_m[own], spacing_m[other]))
    fits = (aim + aim_back < 22 + 50 / np.maximum(gap, 1)) & (gap < np.where(alone, 4.4, _LONGEST_GAP))
    order = np.flatnonzero(fits)[np.argsort((gap + (aim + aim_back) / 12)[fits], kind="stable")]
    return shaft[own[order]], shaft[other[order]]


def _take_in_strays(points: Points, paths: list[list[int]]) -> list[list[int]]:
    """A shaft dug a little off its row is stepped over by the straightest links."""
    linked = np.zeros(len(points), bool)
    linked[[shaft for path in paths for shaft in path]] = True
    strays = np.flatnonzero(~linked)
    lines_m = np.array([shapely.linestrings(points.xy_m[path]) for path in paths])
    found = shafts_along(lines_m, points[strays], 0.6 * points.diameter_m[strays])
    for path, line_m, extra in zip(paths, lines_m, found, strict=True):
        if extra:
            path.extend(strays[extra].tolist())
            along_m = shapely.line_locate_point(line_m, shapely.points(points.xy_m[path]))
            path[:] = [path[index] for index in np.argsort(along_m, kind="stable")]
    return paths


def _join_branches(xy_m: Array, paths: list[list[int]]) -> list[Chain]:
    """An end that runs into the side of another qanat is a branch of it."""
    if not paths:
        return []
    inner = np.array([shaft for path in paths for shaft in path[1:-1]])
    owner = np.repeat(np.arange(len(paths)), [len(path) - 2 for path in paths])
    course = xy_m[[s for path in paths for s in path[2:]]] - xy_m[[s for path in paths for s in path[:-2]]]
    course /= np.maximum(np.linalg.norm(course, axis=1, keepdims=True), 1e-9)
    shaft, outward, spacing_m = _ends(xy_m, paths)
    end, near, distance_m, direction = _neighbours(xy_m[inner], xy_m[shaft], 6)
    fits = (
        (owner[near] != end // 2)
        & (distance_m < 1.45 * spacing_m[end])
        & (_angles(outward[end], direction) < 15)
        & (np.abs(_angles(outward[end], course[near]) - 90) < 70)
    )
    chains = [Chain(path) for path in paths]
    for index in np.flatnonzero(fits)[np.argsort(-distance_m[fits])]:  # the nearest is written last
        number, is_last = divmod(end[index], 2)
        chains[number] = Chain(paths[number][:: 1 if is_last else -1], int(inner[near[index]]))
    return chains
