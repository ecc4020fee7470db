"""From an image to what a detector finds in it, and from blocks to whole features. It needs no GDAL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import shapely

from .boxes import Boxes, average_views, decode_boxes, settle_inside, suppress_boxes
from .confidence import confidence
from .detector import Detector
from .grid import Window
from .points import Points, decode_points, suppress
from .regions import FIRST_CLASS_PLANE, Piece, Regions, decode_regions, stitch
from .session import Session
from .tiles import decode_tiles, merge_windows
from .turns import TURNS
from .values import CELL_PX, STORED_CONFIDENCE, Array, first_band


@dataclass(frozen=True)
class Block:
    """What one window gave, in the source's metric space."""

    window: Window
    searched: Any = None
    failed: Any = field(default_factory=shapely.Polygon)
    error: str = ""
    points: Points = field(default_factory=lambda: Points.joined([]))
    boxes: Boxes = field(default_factory=lambda: Boxes.joined([]))  # or classified windows
    pieces: Sequence[Piece] = ()
    probabilities: Array | None = None


@dataclass(frozen=True)
class Wishes:
    """What a run wants of each block beyond its points."""

    thorough: bool = False
    class_numbers: Sequence[int] = ()
    probabilities: bool = False
    lowest: float = 0  # the confidence below which no box or window is of use


def shows_ground(image: Array, detector: Detector) -> Array:
    """Pure black is a film's collar, but sea level is a height."""
    if detector.reads == "elevation":
        return np.isfinite(image)
    shown = (image > 0) | (image < 0)
    return shown.any(axis=0) if image.ndim == 3 else shown


def decode_block(block: Block, session: Session, image: Array, context: Window, wishes: Wishes) -> Block:
    """`image` shows `context`, which surrounds the block's window."""
    detector, window = session.detector, block.window
    if detector.gives == "tiles":
        windows = decode_tiles(
            session, image, shows_ground(image, detector), window.slices_in(context), wishes.thorough
        )
        return replace(block, boxes=_in_metres(windows, context, detector.resolution_m))
    if detector.gives == "boxes":
        boxes = _in_metres(_find_boxes(session, image, wishes.thorough), context, detector.resolution_m)
        if not detector.foreign:  # whose tiles cover the window alone
            boxes = boxes[window.holds(boxes.centres, detector.resolution_m)]
        if wishes.lowest and not detector.line_calibration:  # a weaker box never suppresses a stronger
            boxes = boxes[confidence(boxes.points(), detector) >= wishes.lowest]
        if len(boxes) and not detector.soft_nms_sigma:
            # Someone else's tiles speak a few pixels beyond their window.
            boxes = settle_inside(boxes, window.grown(-8).bounds(detector.resolution_m), detector.overlap_iou)
        return replace(block, boxes=boxes)
    return _decode_planes(block, session.run_planes(image, wishes.thorough), image, context, detector, wishes)


def stitched(
    blocks: list[Block], detector: Detector, lowest: float = STORED_CONFIDENCE
) -> tuple[Points, Boxes, Regions]:
    points = suppress(Points.joined([block.points for block in blocks]))
    boxes = Boxes.joined([block.boxes for block in blocks])
    if detector.gives == "tiles":
        return points, Boxes.joined([]), merge_windows(boxes, lowest)
    if detector.gives == "boxes":
        boxes = suppress_boxes(boxes, detector.soft_nms_sigma, detector.overlap_iou)
        points = boxes.points()
    pieces = [block.pieces for block in blocks]
    return points, boxes, stitch(pieces, CELL_PX * detector.resolution_m, detector.smallest_m2)


def _find_boxes(session: Session, image: Array, thorough: bool) -> Boxes:
    if not thorough:
        return decode_boxes(session.run_boxes(image), image)
    views = []
    for turn in TURNS:
        turned = turn.of(image)
        boxes = decode_boxes(session.run_boxes(turned), turned)
        views.append(boxes.with_corners(turn.undone_xy(boxes.bounds.reshape(-1, 2), turned)))
    return average_views(views)


def _in_metres(boxes: Boxes, context: Window, resolution_m: float) -> Boxes:
    return boxes.with_corners(context.to_metres(boxes.bounds.reshape(-1, 2), resolution_m))


def _decode_planes(
    block: Block, planes: Array, image: Array, context: Window, detector: Detector, wishes: Wishes
) -> Block:
    window, resolution_m = block.window, detector.resolution_m
    if detector.marks_points:
        points = decode_points(planes, image, resolution_m)
        points = replace(points, xy_m=context.to_metres(points.xy_m / resolution_m, resolution_m))
        block = replace(block, points=points[window.holds(points.xy_m, resolution_m)])
    if detector.gives == "points":
        return block
    image = first_band(image)
    shared = replace(window, right=window.right + CELL_PX, bottom=window.bottom + CELL_PX)
    cells = shared.coarser(CELL_PX)
    planes = planes[(..., *cells.slices_in(context.coarser(CELL_PX)))]
    least_cells = [area_m2 / (CELL_PX * resolution_m) ** 2 for area_m2 in detector.smallest_m2]
    image_part, corner = image[shared.slices_in(context)], (cells.left, cells.top)
    pieces = decode_regions(planes, image_part, wishes.class_numbers, corner, least_cells)
    if wishes.probabilities:
        known = np.isfinite(image[window.slices_in(context)][::CELL_PX, ::CELL_PX])
        block = replace(block, probabilities=np.where(known, planes[FIRST_CLASS_PLANE:, :-1, :-1].round(3), np.nan))
    return replace(block, pieces=pieces)
