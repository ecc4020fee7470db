"""Searching one block: a pure function of the source, the detector and a window."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from .decode import Block, Wishes, decode_block, shows_ground
from .detector import Detector
from .errors import NoNumbersError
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


@dataclass(frozen=True)
class BlockJob:
    """All that the blocks of a run share."""

    source: Source
    detector: Detector
    wishes: Wishes
    block_px: int

    def search(self, session: Session, window: Window) -> Block:
        detector, resolution_m = self.detector, self.detector.resolution_m
        context, frame = self._context(window, session.is_on_gpu), shapely.box(*window.bounds(resolution_m))
        image, unread = self.source.read_around_damage(context, resolution_m)
        block = Block(window, shapely.Polygon())
        if image is not None:
            shown = shows_ground(image[(..., *window.slices_in(context))], detector)
            block = Block(window, ground_with_data(shown, window, resolution_m))
        if unread := [(ground, why) for ground, why in unread if ground.intersects(frame)]:
            failed = shapely.union_all([ground for ground, _ in unread]).intersection(frame)
            block = replace(block, failed=failed, error=unread[0][1])
        # A classified window that is centred here may reach data in another block.
        if image is None or (block.searched.is_empty and detector.gives != "tiles"):
            return block
        inner = window
        if not (session.is_on_gpu or detector.foreign or detector.gives == "tiles" or self.wishes.probabilities):
            # The network is spared the part without data. Its finds lie on data, or within a few pixels of it.
            inner = Window.around(
                block.searched.buffer(8 * resolution_m, 1).bounds, resolution_m, detector.alignment_px
            )
            inner = inner.within(window)
            needed = self._context(inner)
            image, context = image[(..., *needed.slices_in(context))], needed
        try:
            found = decode_block(replace(block, window=inner), session, image, context, self.wishes)
        except NoNumbersError as error:
            return Block(window, shapely.Polygon(), frame, str(error))
        return replace(found, window=window)

    def _context(self, window: Window, one_shape: bool = False) -> Window:
        """A GPU plans anew for each shape, so with `one_shape` a small block gets more context than it needs."""
        detector = self.detector
        context = context_of(window, self.source, detector, detector.halo_px)
        if one_shape and detector.gives != "tiles" and not detector.foreign:
            whole = extent(self.source, detector).grown(detector.alignment_px)
            side = max(self.block_px // detector.alignment_px, 1) * detector.alignment_px + 2 * detector.halo_px
            left, top = min(context.left, whole.right - side), min(context.top, whole.bottom - side)
            return Window(left, top, left + side, top + side).within(whole)
        return context


def ground_with_data(shown: Array, window: Window, resolution_m: float) -> Any:
    if shown.all():
        return shapely.box(*window.bounds(resolution_m))
    cell = np.gcd.reduce((_COVERAGE_CELL_PX, *shown.shape))
    rows_of_cells = shown.reshape(-1, cell, shown.shape[1]).any(1)
    cells = np.logical_or.reduce([rows_of_cells[:, offset::cell] for offset in range(cell)])
    # Equal rows of cells make one row of boxes.
    tops = np.flatnonzero(np.append(True, (cells[1:] != cells[:-1]).any(axis=1)))
    rows, edges = np.nonzero(np.diff(cells[tops], axis=1, prepend=False, append=False))
    bottoms = np.append(tops[1:], len(cells))
    first = window.to_metres(np.column_stack((edges[::2], tops[rows[::2]])) * cell, resolution_m)
    last = window.to_metres(np.column_stack((edges[1::2], bottoms[rows[::2]])) * cell, resolution_m)
    return shapely.union_all(shapely.box(*first.T, *last.T)).simplify(0)
