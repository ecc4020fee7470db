"""The line along the middle of a bank, from a triangulation of its outline."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely
from scipy.spatial import Delaunay

from ..cancel import stop_if_cancelled
from ..values import Array

_STEP_M = 4.0
_SPUR_WIDTHS = 1.2  # a dead end shorter than this many bank widths is only a bulge


def centre_line(bank_m: Any) -> shapely.MultiLineString:
    """Joins the middles of the triangles' sides that cross the bank."""
    stop_if_cancelled()
    rings = shapely.get_rings(shapely.get_parts(bank_m))
    counts = np.maximum(shapely.length(rings) // _STEP_M, 8).astype(int)
    xy = np.concatenate([_evenly_along(ring, count) for ring, count in zip(rings, counts, strict=True)])
    mesh = Delaunay(xy - xy[0])
    corners = xy[mesh.simplices]
    centres = corners.mean(axis=1)
    core = bank_m.buffer(-0.1)  # points on a straight edge make triangles of no width
    shapely.prepare(core)
    inside = np.append(shapely.contains_xy(core, *centres.T), False)  # the last stands for no neighbour
    crossing = inside[mesh.neighbors] & inside[:-1, None]
    middles = (np.roll(corners, 1, axis=1) + np.roll(corners, 2, axis=1)) / 2
    hubs = (middles * crossing[..., None]).sum(axis=1) / crossing.sum(axis=1, keepdims=True).clip(1)
    triangle, side = np.nonzero(crossing & (mesh.neighbors > np.arange(len(centres))[:, None]))
    steps = np.stack((hubs[triangle], hubs[mesh.neighbors[triangle, side]]), axis=1)
    lines = _merged(shapely.linestrings(steps)) if len(steps) else np.array([shapely.LineString(xy[[0, len(xy) // 2]])])
    width_m = 2 * bank_m.area / bank_m.length
    for _ in range(2):
        lines = _without_spurs(lines, _SPUR_WIDTHS * width_m)
    return shapely.multilinestrings(shapely.simplify(lines, 0.5))


def _evenly_along(ring: Any, count: int) -> Array:
    xy = shapely.get_coordinates(ring)
    along = np.append(0, np.linalg.norm(np.diff(xy, axis=0), axis=1).cumsum())
    places = np.linspace(0, along[-1], count, endpoint=False)
    return np.column_stack([np.interp(places, along, axis) for axis in xy.T])


def _merged(lines: Array) -> Array:
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines)))


def _without_spurs(lines: Array, shortest_m: float) -> Array:
    ends = np.concatenate([shapely.get_coordinates(shapely.get_point(lines, end)) for end in (0, -1)])
    _, node, degree = np.unique(ends @ (1, 1j), return_inverse=True, return_counts=True)
    lengths_m = shapely.length(lines)
    spur = (degree[node] == 1).reshape(2, -1).any(axis=0) & (lengths_m < shortest_m)
    spur[lengths_m.argmax()] = False
    return _merged(lines[~spur])
