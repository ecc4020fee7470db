"""Joining beacon towers into signal routes, and saying where a lost tower would be expected."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from .linking import Chain
from .sight import Sight
from .values import Array

LONGEST_LINK_M = 5000  # twice the five li of the Ming texts
SAME_STATION_M = 60
GAP_SPACINGS = 1.6
MOST_LOST = 2

_NEIGHBOURS = 12
_LINKS_COMPARED = 8
_RELAY_SPACINGS = 0.3

Link = tuple[int, int]


@dataclass(frozen=True)
class Gap:
    """The `number`th lost tower between two others."""

    towers: Link
    number: int
    xy_m: Array
    reason: str


def plan_routes(xy_m: Array, sight: Sight | None = None) -> tuple[list[Chain], list[Gap]]:
    """The shortest links go first. One is left out if it is far longer than those around it, or is blocked."""
    if len(xy_m) < 2:
        return [], []
    towers = KDTree(xy_m)
    candidates = _candidates(towers)
    shortest = _spanning(candidates, len(xy_m))
    spaced = [link for link in shortest if _length_m(xy_m, link) > SAME_STATION_M]
    middles = KDTree(xy_m[np.array(spaced, int).reshape(-1, 2)].mean(axis=1))
    joined, links, gaps, hidden = DisjointSet(range(len(xy_m))), [], [], []
    for link in candidates:
        if joined.connected(*link):
            continue
        (start, end), length_m = xy_m[list(link)], _length_m(xy_m, link)
        near = middles.query((start + end) / 2, _LINKS_COMPARED + 1, distance_upper_bound=4 * LONGEST_LINK_M)[1]
        around_m = [_length_m(xy_m, spaced[index]) for index in near if index < len(spaced) and spaced[index] != link]
        spacings = length_m / median_low(around_m or [length_m + 1])
        lost = round(spacings) - 1 if spacings >= GAP_SPACINGS else 0
        if lost > MOST_LOST or length_m > (lost + 1) * LONGEST_LINK_M:
            continue
        places = _lost_towers(start, end, lost, towers, sight)
        if places is not None:
            joined.merge(*link)
            links.append(link)
            gaps += [Gap(link, number, place, "spacing") for number, place in enumerate(places)]
        elif not lost:
            hidden.append(link)
    for link in hidden:
        start, end = xy_m[list(link)]
        if sight is not None and not joined.connected(*link):
            place = sight.relay(start, end, (start + end) / 2, _RELAY_SPACINGS * _length_m(xy_m, link))
            if place is not None:
                joined.merge(*link)
                gaps.append(Gap(link, 0, place, "line of sight"))
    return _chains(xy_m, links), gaps


def _lost_towers(start: Array, end: Array, count: int, towers: KDTree, sight: Sight | None) -> list[Array] | None:
    """Where they would stand; None if the signal could not pass."""
    stations = [*np.linspace(start, end, count + 2)]
    radius_m = _RELAY_SPACINGS * float(np.hypot(*(end - start))) / (count + 1)
    stations[1:-1] = [place for place in stations[1:-1] if towers.query(place)[0] > radius_m]
    if sight is None:
        return stations[1:-1]
    for index in range(1, len(stations) - 1):
        place = sight.relay(stations[index - 1], stations[index + 1], stations[index], radius_m)
        stations[index] = stations[index] if place is None else place
    return stations[1:-1] if all(sight.is_clear(*leg) for leg in pairwise(stations)) else None


def _candidates(towers: KDTree) -> list[Link]:
    """Each tower's links to its nearest neighbours, shortest first."""
    reach_m = (MOST_LOST + 1) * LONGEST_LINK_M
    lengths_m, others = towers.query(towers.data, _NEIGHBOURS + 1, distance_upper_bound=reach_m)
    one, rank = np.nonzero(np.isfinite(lengths_m) & (others != np.arange(towers.n)[:, None]))
    order = np.argsort(lengths_m[one, rank], kind="stable")
    return list(dict.fromkeys(map(tuple, np.sort(np.column_stack((one, others[one, rank])))[order].tolist())))


def _spanning(links: list[Link], count: int) -> list[Link]:
    joined = DisjointSet(range(count))
    return [link for link in links if joined.merge(*link)]


def _length_m(xy_m: Array, link: Link) -> float:
    return float(np.hypot(*(xy_m[link[0]] - xy_m[link[1]])))


def _chains(xy_m: Array, links: list[Link]) -> list[Chain]:
    """Each network's longest way is one route; what branches off runs into it."""
    neighbours: dict[int, list[int]] = defaultdict(list)
    for one, other in links:
        neighbours[one].append(other)
        neighbours[other].append(one)

    def outwards(root: int) -> tuple[list[int], dict[int, int]]:
        """The towers, furthest from `root` first, and the step from each towards it."""
        distance_m, towards, reached = {root: 0.0}, {}, [root]
        for tower in reached:
            for other in neighbours[tower]:
                if other not in distance_m:
                    distance_m[other], towards[other] = distance_m[tower] + _length_m(xy_m, (tower, other)), tower
                    reached.append(other)
        return sorted(reached, key=distance_m.__getitem__)[::-1], towards

    chains, taken = [], set()
    for first in sorted(neighbours):
        if first in taken:
            continue
        order, towards = outwards(outwards(first)[0][0])
        for end in order:
            path: list[int] = []
            tower: int | None = end
            while tower is not None and tower not in taken:
                path.append(tower)
                taken.add(tower)
                tower = towards.get(tower)
            if path:
                chains.append(Chain(path, tower))
    return chains
