"""Searching one block: a pure function of the source, the detector and a window."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely

from .decode import Block, Wishes, decode_block, shows_ground
from .detector import Detector
from .errors import NoNumbersError, RasterError
from .grid import Window
from .session import Session
from .source import Source
from .values import Array

_COVERAGE_CELL_PX = 8


def extent(source: Source, detector: Detector) -> Window:
    return Window.around(source.footprint.bounds, detector.resolution_m, detector.alignment_px)


def context_of(window: Window, source: Source, detector: Detector, halo_px: int) -> Window:
    """It stops at the same place for every block, so the network's padding falls there too."""
    if detector.foreign:  # its tiles are counted from the halo's edge
        return window.grown(detector.halo_px)
    return window.grown(halo_px).within(extent(source, detector).grown(detector.alignment_px))


def search_block(source: Source, detector: Detector, session: Session, wishes: Wishes, window: Window) -> Block:
    context = context_of(window, source, detector, detector.halo_px)
    try:
        image = source.read(context, detector.resolution_m)
        shown = shows_ground(image[(..., *window.slices_in(context))], detector)
        block = Block(window, ground_with_data(shown, window, detector.resolution_m))
        # A classified window that is centred here may reach data in another block.
        is_idle = block.searched.is_empty and detector.gives != "tiles"
        return block if is_idle else decode_block(block, session, image, context, wishes)
    except (RasterError, NoNumbersError) as error:
        return Block(window, shapely.Polygon(), str(error))


def ground_with_data(shown: Array, window: Window, resolution_m: float) -> Any:
    if shown.all():
        return shapely.box(*window.bounds(resolution_m))
    cell = np.gcd.reduce((_COVERAGE_CELL_PX, *shown.shape))
    cells = shown.reshape(-1, cell, shown.shape[1]).any(1).reshape(len(shown) // cell, -1, cell).any(2)
    rows, edges = np.nonzero(np.diff(cells, axis=1, prepend=False, append=False))
    first = window.to_metres(np.column_stack((edges[::2], rows[::2])) * cell, resolution_m)
    last = window.to_metres(np.column_stack((edges[1::2], rows[::2] + 1)) * cell, resolution_m)
    return shapely.union_all(shapely.box(*first.T, *last.T)).simplify(0)
