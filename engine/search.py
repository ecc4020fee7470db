"""Mapping the block function over a survey area, and stitching what it gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import shapely

from .blocks import extent, search_block
from .boxes import Boxes
from .chains import REACH_M
from .confidence import confidence
from .decode import Block, Wishes, stitched
from .detector import Detector
from .geo import polygons_of
from .grid import Window
from .points import Points
from .regions import Regions
from .session import Session
from .source import Source
from .values import CELL_PX, Array, Progress
from .workers import core_count, each_finished, worker_count

# Regions and boxes that reach into the area are followed this far beyond it.
REGION_REACH_M = 150


@dataclass(frozen=True)
class Findings:
    """In the source's metric space. `ground` maps each coverage state to its area.

    Points and regions lie anywhere in `seen`, which reaches beyond the survey area.
    """

    points: Points
    confidence: Array
    boxes: Boxes  # one for each point, if the detector gives boxes
    regions: Regions
    seen: Any
    ground: dict[str, Any]
    failure: str
    session: Session
    cancelled: bool


def reach_of(source: Source, detector: Detector, area: Any) -> Any:
    """`area`, and the buffer that lines and regions are followed into."""
    buffer_m = max(REGION_REACH_M, detector.window_px * detector.resolution_m)
    if detector.gives == "points":
        buffer_m = REACH_M if detector.line_class else 0
    return area.buffer(buffer_m, quad_segs=2).intersection(source.footprint)


def window_over(source: Source, detector: Detector, reach: Any) -> Window:
    return Window.around(reach.bounds, detector.resolution_m, detector.alignment_px).within(extent(source, detector))


def plan_blocks(source: Source, detector: Detector, reach: Any, block_px: int) -> list[Window]:
    shapely.prepare(reach)
    blocks = window_over(source, detector, reach).blocks(block_px, detector.alignment_px)
    margin_px = detector.window_px // 2
    return [b for b in blocks if reach.intersects(shapely.box(*b.grown(margin_px).bounds(detector.resolution_m)))]


def search(
    source: Source,
    detector: Detector,
    area: Any,
    wishes: Wishes,
    *,
    block_px: int,
    device: str,
    report: Callable[[Progress], None],
    is_cancelled: Callable[[], bool],
    keep_probabilities: Callable[[Window, Array], None] | None = None,
) -> Findings:
    reach = reach_of(source, detector, area)
    windows = plan_blocks(source, detector, reach, block_px)
    workers = worker_count(len(windows))
    session = Session(detector, device, max(core_count() // workers, 1))
    work = partial(search_block, source, detector, session, wishes)
    blocks: list[Block] = []
    for block in each_finished(work, windows, workers, report, is_cancelled, session.stop):
        if keep_probabilities and block.probabilities is not None:
            keep_probabilities(block.window.coarser(CELL_PX), block.probabilities)
        blocks.append(replace(block, probabilities=None))

    points, boxes, regions = stitched(blocks, detector)
    with_data = shapely.union_all([block.searched for block in blocks])
    return Findings(
        points,
        confidence(points, detector),
        boxes,
        regions,
        polygons_of(with_data.intersection(reach)),
        _ground(area, with_data, windows, blocks, detector.resolution_m),
        next((block.error for block in blocks if block.error), ""),
        session,
        len(blocks) < len(windows),
    )


def _ground(
    area: Any, with_data: Any, windows: list[Window], blocks: list[Block], resolution_m: float
) -> dict[str, Any]:
    def union(some: Any) -> Any:
        return shapely.union_all([shapely.box(*window.bounds(resolution_m)) for window in some])

    covered = {
        "searched": with_data,
        "failed": union(block.window for block in blocks if block.error),
        "not_reached": union(set(windows) - {block.window for block in blocks}),
    }
    ground = {state: area.intersection(shape) for state, shape in covered.items()}
    return ground | {"no_data": area.difference(shapely.union_all(list(covered.values())))}
