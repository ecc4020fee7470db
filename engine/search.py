"""Mapping the block function over a survey area, and stitching what it gives."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any

import shapely

from .blocks import Block, extent, search_block
from .chains import REACH_M
from .confidence import confidence
from .detector import Detector
from .grid import Window
from .points import Points, suppress
from .session import Session
from .source import Source
from .values import Array, Progress

# Each worker holds one block's activations, so further cores serve the network instead.
_MOST_WORKERS = 4


@dataclass(frozen=True)
class Findings:
    """In the source's metric space. `ground` maps each coverage state to its area."""

    points: Points
    confidence: Array
    ground: dict[str, Any]
    failure: str
    session: Session
    cancelled: bool


def plan_blocks(source: Source, detector: Detector, area: Any, block_px: int) -> list[Window]:
    """The blocks under `area`, and under the buffer that lines are followed into."""
    reach = area.buffer(REACH_M, quad_segs=2).intersection(source.footprint) if detector.line_class else area
    shapely.prepare(reach)
    window = Window.around(reach.bounds, detector.resolution_m, detector.alignment_px).within(extent(source, detector))
    blocks = window.blocks(block_px, detector.alignment_px)
    return [block for block in blocks if reach.intersects(shapely.box(*block.bounds(detector.resolution_m)))]


def search(
    source: Source,
    detector: Detector,
    area: Any,
    *,
    block_px: int,
    device: str,
    thorough: bool,
    report: Callable[[Progress], None],
    is_cancelled: Callable[[], bool],
) -> Findings:
    windows = plan_blocks(source, detector, area, block_px)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Two workers at least, so that one reads or decodes while the other is in the network.
    workers = min(max(cores, 2), _MOST_WORKERS, len(windows))
    session = Session(detector, device, max(cores // workers, 1))
    blocks: list[Block] = []
    waiting, started = iter(windows), time.monotonic()
    running: set[Future[Block]] = set()
    with ThreadPoolExecutor(workers, "vestigia") as pool:
        while len(blocks) < len(windows) and not is_cancelled():
            for window in islice(waiting, workers + 1 - len(running)):
                running.add(pool.submit(search_block, source, detector, session, thorough, window))
            done, running = wait(running, 0.1, FIRST_COMPLETED)
            blocks += [future.result() for future in done]
            if done:
                share, elapsed = len(blocks) / len(windows), time.monotonic() - started
                report(Progress(share, elapsed / share - elapsed if len(blocks) >= workers else None))
        session.stop()
        pool.shutdown(cancel_futures=True)

    points = suppress(Points.joined([block.points for block in blocks]))
    shapely.prepare(area)
    inside = shapely.intersects_xy(area, *points.xy_m.T)
    failure = next((block.error for block in blocks if block.error), "")
    ground = _ground(area, windows, blocks, detector.resolution_m)
    return Findings(
        points[inside], confidence(points, detector)[inside], ground, failure, session, len(blocks) < len(windows)
    )


def _ground(area: Any, windows: list[Window], blocks: list[Block], resolution_m: float) -> dict[str, Any]:
    def union(some: Any) -> Any:
        return shapely.union_all([shapely.box(*window.bounds(resolution_m)) for window in some])

    covered = {
        "searched": shapely.union_all([block.searched for block in blocks]),
        "failed": union(block.window for block in blocks if block.error),
        "not_reached": union(set(windows) - {block.window for block in blocks}),
    }
    ground = {state: area.intersection(shape) for state, shape in covered.items()}
    return ground | {"no_data": area.difference(shapely.union_all(list(covered.values())))}
