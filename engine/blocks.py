"""Searching one block: a pure function of the source, the detector and a window."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from .detector import Detector
from .errors import RasterError
from .grid import Window
from .points import Points, decode_points
from .regions import FIRST_CLASS_PLANE, Piece, decode_regions
from .session import Session
from .source import Source
from .values import CELL_PX, Array

_COVERAGE_CELL_PX = 8


@dataclass(frozen=True)
class Block:
    """What one window gave, in the source's metric space."""

    window: Window
    points: Points
    searched: Any
    error: str = ""
    pieces: Sequence[Piece] = ()
    probabilities: Array | None = None


@dataclass(frozen=True)
class Wishes:
    """What a run wants of each block beyond its points."""

    thorough: bool = False
    class_numbers: Sequence[int] = ()
    probabilities: bool = False


def extent(source: Source, detector: Detector) -> Window:
    return Window.around(source.footprint.bounds, detector.resolution_m, detector.alignment_px)


def search_block(source: Source, detector: Detector, session: Session, wishes: Wishes, window: Window) -> Block:
    resolution_m = detector.resolution_m
    # Context stops at the same place for every block, so the network's padding falls there too.
    context = window.grown(detector.halo_px).within(extent(source, detector).grown(detector.alignment_px))
    try:
        image = source.read(context, resolution_m)
    except RasterError as error:
        return Block(window, Points.joined([]), shapely.Polygon(), str(error))
    own = image[window.slices_in(context)]
    # Pure black is a film's collar, but sea level is a height.
    searched = _ground_with_data(np.abs(own) > 0 if source.reads == "grey" else np.isfinite(own), window, resolution_m)
    if searched.is_empty:
        return Block(window, Points.joined([]), searched)
    planes = session.run(image, wishes.thorough)
    if np.isnan(planes[0].sum()):
        failure = f"{detector.path.name} gave no numbers for this raster; check its values, or use another detector."
        return Block(window, Points.joined([]), shapely.Polygon(), failure)
    points = decode_points(planes, image, resolution_m)
    points = replace(points, xy_m=context.to_metres(points.xy_m / resolution_m, resolution_m))
    west, south, east, north = window.bounds(resolution_m)
    x, y = points.xy_m.T
    block = Block(window, points[(x >= west) & (x < east) & (y > south) & (y <= north)], searched)
    if detector.gives == "points":
        return block
    shared = replace(window, right=window.right + CELL_PX, bottom=window.bottom + CELL_PX)
    cells = shared.coarser(CELL_PX)
    planes = planes[(..., *cells.slices_in(context.coarser(CELL_PX)))]
    pieces = decode_regions(planes, image[shared.slices_in(context)], wishes.class_numbers, (cells.left, cells.top))
    if wishes.probabilities:
        known = np.isfinite(own[::CELL_PX, ::CELL_PX])
        block = replace(block, probabilities=np.where(known, planes[FIRST_CLASS_PLANE:, :-1, :-1].round(3), np.nan))
    return replace(block, pieces=pieces)


def _ground_with_data(shown: Array, window: Window, resolution_m: float) -> Any:
    if shown.all():
        return shapely.box(*window.bounds(resolution_m))
    cell = np.gcd.reduce((_COVERAGE_CELL_PX, *shown.shape))
    cells = shown.reshape(-1, cell, shown.shape[1]).any(1).reshape(len(shown) // cell, -1, cell).any(2)
    rows, edges = np.nonzero(np.diff(cells, axis=1, prepend=False, append=False))
    first = window.to_metres(np.column_stack((edges[::2], rows[::2])) * cell, resolution_m)
    last = window.to_metres(np.column_stack((edges[1::2], rows[::2] + 1)) * cell, resolution_m)
    return shapely.union_all(shapely.box(*first.T, *last.T)).simplify(0)
