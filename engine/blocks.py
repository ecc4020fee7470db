"""Searching one block: a pure function of the source, the detector and a window."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from .detector import Detector
from .errors import RasterError
from .grid import Window
from .points import Points, decode_points
from .session import Session
from .source import Source
from .values import Array

_COVERAGE_CELL_PX = 8


@dataclass(frozen=True)
class Block:
    """What one window gave, in the source's metric space."""

    window: Window
    points: Points
    searched: Any
    error: str = ""


def extent(source: Source, detector: Detector) -> Window:
    return Window.around(source.footprint.bounds, detector.resolution_m, detector.alignment_px)


def search_block(source: Source, detector: Detector, session: Session, thorough: bool, window: Window) -> Block:
    resolution_m = detector.resolution_m
    # Context stops at the same place for every block, so the network's padding falls there too.
    context = window.grown(detector.halo_px).within(extent(source, detector).grown(detector.alignment_px))
    try:
        image = source.read(context, resolution_m)
    except RasterError as error:
        return Block(window, Points.joined([]), shapely.Polygon(), str(error))
    searched = _ground_with_data(image[window.slices_in(context)], window, resolution_m)
    if searched.is_empty:
        return Block(window, Points.joined([]), searched)
    planes = session.run(image, thorough)
    if np.isnan(planes[0].sum()):
        failure = f"{detector.path.name} gave no numbers for this imagery; check its values, or use another detector."
        return Block(window, Points.joined([]), shapely.Polygon(), failure)
    points = decode_points(planes, image, resolution_m)
    points = replace(points, xy_m=context.to_metres(points.xy_m / resolution_m, resolution_m))
    west, south, east, north = window.bounds(resolution_m)
    x, y = points.xy_m.T
    return Block(window, points[(x >= west) & (x < east) & (y > south) & (y <= north)], searched)


def _ground_with_data(image: Array, window: Window, resolution_m: float) -> Any:
    """The cells that show anything: neither nodata nor the pure black of a film collar."""
    shown = np.abs(image) > 0
    if shown.all():
        return shapely.box(*window.bounds(resolution_m))
    cell = np.gcd.reduce((_COVERAGE_CELL_PX, *image.shape))
    cells = shown.reshape(-1, cell, image.shape[1]).any(1).reshape(len(image) // cell, -1, cell).any(2)
    rows, edges = np.nonzero(np.diff(cells, axis=1, prepend=False, append=False))
    first = window.to_metres(np.column_stack((edges[::2], rows[::2])) * cell, resolution_m)
    last = window.to_metres(np.column_stack((edges[1::2], rows[::2] + 1)) * cell, resolution_m)
    return shapely.union_all(shapely.box(*first.T, *last.T)).simplify(0)
