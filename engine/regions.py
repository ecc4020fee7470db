"""The `regions` decoder: class probabilities to polygons that are whole across blocks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage
from scipy.special import logit

from .values import BANK, CELL_PX, PLOT, Array, first_band

FIRST_CLASS_PLANE = 2  # after heat and diameter

_SURE = 0.98  # clipping here keeps a sharp edge from showing the cells
_LARGEST_FILLED_HOLE_M2 = 30
_TOLERANCE_M = 0.15
_RIM_PLACES, _BESIDE_M = 16, 3


@dataclass(frozen=True)
class Piece:
    """One class in one block. Positions count cells east and north from the grid's first."""

    class_number: int
    whole: Array
    cut: Array  # polygons that reach the block's edge
    tallies: Array  # for each patch of cells: x and y of one of them, their number, their summed probability


@dataclass(frozen=True)
class Regions:
    """Polygons in metres, each with its class and its mean probability."""

    shapes: Array
    class_number: Array
    score: Array


def decode_regions(
    planes: Array,
    image: Array,
    class_numbers: Iterable[int],
    first_cell: tuple[int, int] = (0, 0),
    least_cells: Sequence[float] = (),
) -> list[Piece]:
    """Where each class is likelier than not. The last row and column are the next blocks' first."""
    import contourpy

    known = np.isfinite(first_band(image)[::CELL_PX, ::CELL_PX])
    x, y = first_cell[0] + np.arange(planes.shape[2]), -first_cell[1] - np.arange(planes.shape[1])
    pieces = []
    for number in class_numbers:
        probability = planes[FIRST_CLASS_PLANE + number] * known
        likely = probability > 0.5
        if not likely.any():
            continue
        odds = np.full(probability.shape, logit(1 - _SURE))
        near = probability > 1 - _SURE
        odds[near] = logit(probability[near].clip(max=_SURE))
        contours: Any = contourpy.contour_generator(x, y, odds, fill_type="ChunkCombinedOffsetOffset").filled(0, np.inf)
        (xy,), (rings,), (outers,) = contours
        xy = xy.round(6)  # so that a point on a block's edge lies exactly on it
        shapes = shapely.from_ragged_array(shapely.GeometryType.POLYGON, xy, (rings.astype(int), outers.astype(int)))
        cut = (shapely.bounds(shapes) == (x[0], y[-1], x[-1], y[0])).any(axis=1)
        patches = ndimage.label(likely[:-1, :-1])[0]
        rows, columns = np.nonzero(patches)
        _, first, patch, counts = np.unique(patches[rows, columns], True, True, True)
        totals = np.bincount(patch, probability[rows, columns])
        tallies = np.column_stack((x[columns[first]], y[rows[first]], counts, totals))
        is_speck = shapely.area(shapes) < (least_cells[number] if least_cells else 0)  # stitching would drop it
        pieces.append(Piece(number, shapes[~cut & ~is_speck], shapes[cut], tallies))
    return pieces


def stitch(blocks: Sequence[Sequence[Piece]], cell_m: float, smallest_m2: Sequence[float]) -> Regions:
    """Join what the blocks' edges cut, and drop specks and pinholes. The order is by class, then north to south."""
    shapes, numbers, scores = [np.empty(0, object)], [np.empty(0, int)], [np.empty(0)]
    for number in sorted({piece.class_number for pieces in blocks for piece in pieces}):
        own = [piece for pieces in blocks for piece in pieces if piece.class_number == number]
        joined = shapely.union_all(shapely.make_valid(np.concatenate([piece.cut for piece in own])))
        polygons = np.concatenate([shapely.get_parts(joined), *(piece.whole for piece in own)])
        polygons = polygons[shapely.area(polygons) * cell_m**2 > smallest_m2[number]]
        tallies = np.concatenate([piece.tallies for piece in own])
        polygon, patch = shapely.STRtree(shapely.points(tallies[:, :2])).query(polygons, "intersects")
        count, total = (np.bincount(polygon, tallies[patch, column], len(polygons)) for column in (2, 3))
        polygons = shapely.transform(polygons, lambda xy: ((xy + (0.5, -0.5)) * cell_m).round(2))
        west, south, _, north = shapely.bounds(polygons).T
        order = np.lexsort((south, west, -north))
        shapes.append(_smoothed(polygons[order]))
        numbers.append(np.full(len(order), number))
        scores.append((total / np.maximum(count, 1))[order])
    return Regions(*map(np.concatenate, (shapes, numbers, scores)))


def region_evidence(regions: Regions, classes: Sequence[str]) -> Array:
    """The columns that a `region_calibration` weighs: probability, size, and for a plot how far banks enclose it."""
    names, enclosed = np.array(classes)[regions.class_number], np.zeros(len(regions.shapes))
    rims = shapely.boundary(regions.shapes[names == PLOT])
    places = shapely.line_interpolate_point(rims[:, None], np.arange(_RIM_PLACES) / _RIM_PLACES, normalized=True)
    banked = np.zeros(places.size, bool)
    banked[shapely.STRtree(places.ravel()).query(regions.shapes[names == BANK], "dwithin", _BESIDE_M)[1]] = True
    enclosed[names == PLOT] = banked.reshape(-1, _RIM_PLACES).mean(axis=1)
    areas_m2 = shapely.area(regions.shapes).clip(1, 2e4)
    return np.column_stack((logit(regions.score.clip(0.5, 0.99)), np.log(areas_m2), enclosed))


def _smoothed(polygons: Array) -> Array:
    polygons = polygons.copy()
    for index in np.flatnonzero(shapely.get_num_interior_rings(polygons)):
        holes = [ring for ring in polygons[index].interiors if shapely.Polygon(ring).area > _LARGEST_FILLED_HOLE_M2]
        polygons[index] = shapely.Polygon(polygons[index].exterior, holes)
    # Normalised first, since where a ring starts depends on the blocks.
    simple = shapely.simplify(shapely.normalize(polygons), _TOLERANCE_M, preserve_topology=False)
    broken = ~shapely.is_valid(simple) | shapely.is_empty(simple)
    simple[broken] = shapely.buffer(polygons[broken], 0)
    return simple
