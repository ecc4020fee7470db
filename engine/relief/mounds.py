"""A mound's outline, height and volume. All is in a source's metric space."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ..errors import RasterError
from ..grid import Window
from ..matching import near_pairs
from ..points import Points
from ..source import Source
from ..values import Array

_PIXEL_M = 1.0
_DISTRICT_M = 256  # mounds in one district share one reading of the terrain
_FOOT_PX = 2
_TRIED_DIAMETERS_M = np.geomspace(5, 40, 22)
_GAP_M = 0.05


def outline_mounds(points: Points, regions: Array) -> Array:
    """One polygon for each point: its share of the `regions` of mound, or a circle where those are missing."""
    centres, radii_m = shapely.points(points.xy_m), points.diameter_m / 2
    outlines = shapely.buffer(centres, radii_m)
    point, region = shapely.STRtree(regions).query(centres, "intersects")
    own = shapely.intersection(regions[region], shapely.buffer(centres[point], 1.3 * radii_m[point]))
    own = shapely.convex_hull(own)
    plausible = shapely.area(own) > 0.5 * shapely.area(outlines[point])
    outlines[point[plausible]] = own[plausible]
    for one, other, distance_m in zip(*near_pairs(points.xy_m, points.xy_m, 2.6 * radii_m.max(initial=0)), strict=True):
        if 0 < distance_m < 1.3 * (radii_m[one] + radii_m[other]):
            heading = (points.xy_m[other] - points.xy_m[one]) / distance_m
            divide = points.xy_m[one] + heading * (distance_m * radii_m[one] / (radii_m[one] + radii_m[other]) - _GAP_M)
            beyond = shapely.LineString((divide, divide + 200 * heading)).buffer(100, cap_style="flat")
            outlines[one] = outlines[one].difference(beyond)
    return outlines


def measure_mounds(source: Source, outlines: Array) -> Array:
    """Height and volume above a plane through each one's foot; NaN where the terrain is missing."""
    measures = np.full((len(outlines), 2), np.nan)
    for index, ground in _ground_under(source, outlines):
        inside = shapely.contains_xy(outlines[index], ground.x, ground.y)
        foot = ndimage.binary_dilation(inside, iterations=_FOOT_PX) & ~inside & ground.known
        if foot.sum() < 8 or not (inside & ground.known).any():
            continue
        above = ground.above_plane(foot)
        # Fitted again without the foot's highest third, which may be a neighbour's flank.
        above = ground.above_plane(foot & (above <= np.quantile(above[foot], 0.67)))[inside & ground.known]
        measures[index] = np.quantile(above, 0.99).clip(0), above.clip(0).mean() * outlines[index].area
    return measures


def guess_diameters(source: Source, xy_m: Array) -> Array:
    """For mounds that were only clicked on: the width of the dome that fits best; NaN without terrain."""
    diameters_m = np.full(len(xy_m), np.nan)
    for index, ground in _ground_under(source, shapely.buffer(shapely.points(xy_m), 0.7 * _TRIED_DIAMETERS_M[-1])):
        distance_m, best = np.hypot(ground.x - xy_m[index, 0], ground.y - xy_m[index, 1]), -np.inf
        for diameter_m in _TRIED_DIAMETERS_M:
            near = (distance_m < 0.7 * diameter_m) & ground.known
            if near.sum() > 20:
                dome = np.cos(np.minimum(distance_m[near] / (0.575 * diameter_m), 1) * np.pi / 2) ** 2
                fit = np.mean((dome - dome.mean()) * ground.above_plane(near)[near]) / diameter_m**0.25
                if fit > best:
                    best, diameters_m[index] = fit, diameter_m
    return diameters_m


@dataclass(frozen=True)
class _Ground:
    x: Array
    y: Array
    heights: Array
    known: Array

    def above_plane(self, through: Array) -> Array:
        terms = np.stack((self.x - self.x[0, 0], self.y - self.y[0, 0], np.ones_like(self.x)), -1)
        return self.heights - terms @ np.linalg.lstsq(terms[through], self.heights[through], rcond=None)[0]


def _ground_under(source: Source, shapes: Any) -> Iterator[tuple[int, _Ground]]:
    bounds = shapely.bounds(shapes)
    districts = defaultdict(list)
    for index in np.flatnonzero((bounds[:, 2:] - bounds[:, :2]).max(axis=1, initial=0) < _DISTRICT_M).tolist():
        districts[tuple(bounds[index, :2] // _DISTRICT_M)].append(index)
    for members in districts.values():
        district = Window.around(shapely.total_bounds(shapes[members]), _PIXEL_M, 1).grown(_FOOT_PX)
        try:
            heights = source.read(district, _PIXEL_M).astype(float)
        except RasterError:
            continue
        for index in members:
            window = Window.around(bounds[index], _PIXEL_M, 1).grown(_FOOT_PX)
            xy = window.to_metres(np.indices(window.shape)[::-1].transpose(1, 2, 0) + 0.5, _PIXEL_M)
            own = heights[window.slices_in(district)]
            yield index, _Ground(xy[..., 0], xy[..., 1], own, np.isfinite(own))
