"""Planning the blocks of a survey area, and stitching what they give."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from .blocks import BlockJob, extent
from .boxes import Boxes
from .chains import REACH_M
from .confidence import confidence
from .decode import Block, stitched
from .detector import Detector
from .geo import polygons_of
from .grid import Window
from .points import Points
from .regions import Regions
from .source import Source
from .values import Array
from .workers import worker_count

# Regions and boxes that reach into the area are followed this far beyond it.
REGION_REACH_M = 150

_MEMORY_FOR_BLOCKS = 680e6  # of all workers together, in bytes
_MOST_SOURCE_PX = 100e6  # in one block, so that very fine imagery still shows progress and is shared out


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
    is_cut_short: bool


@dataclass(frozen=True)
class Plan:
    job: BlockJob
    area: Any  # in the source's metric space

    @cached_property
    def reach(self) -> Any:
        return self.area.buffer(buffer_m(self.job.detector), quad_segs=2).intersection(self.job.source.footprint)

    @property
    def window(self) -> Window:
        source, detector = self.job.source, self.job.detector
        around = Window.around(self.reach.bounds, detector.resolution_m, detector.alignment_px)
        return around.within(extent(source, detector))

    @cached_property
    def windows(self) -> list[Window]:
        detector = self.job.detector
        blocks = self.window.blocks(self.job.block_px, detector.alignment_px)
        shapely.prepare(self.reach)
        wanted = shapely.intersects(self.reach, self._boxes(blocks, detector.window_px // 2))
        return [block for block, is_wanted in zip(blocks, wanted, strict=True) if is_wanted]

    def findings(self, blocks: Sequence[Block]) -> Findings:
        """Of any of the plan's blocks, in any order."""
        detector = self.job.detector
        blocks = sorted(blocks, key=lambda block: (block.window.top, block.window.left))
        points, boxes, regions = stitched(blocks, detector, self.job.wishes.lowest)
        with_data = shapely.union_all([block.searched for block in blocks])
        failed = shapely.union_all([block.failed for block in blocks])
        covered = {
            "searched": with_data.difference(failed),
            "failed": failed,
            "not_reached": shapely.union_all(self._boxes([*set(self.windows) - {block.window for block in blocks}])),
        }
        ground = {state: self.area.intersection(shape) for state, shape in covered.items()}
        ground["no_data"] = self.area.difference(shapely.union_all([*covered.values()]))
        failure = next((block.error for block in blocks if block.error and block.failed.intersects(self.area)), "")
        if (cause := self.job.source.cause_of_gaps) and ground["no_data"].area > detector.feature_size_m**2:
            ground["failed"], failure = ground["failed"].union(ground.pop("no_data")), failure or cause
        seen = polygons_of(with_data.intersection(self.reach))
        is_cut_short = len(blocks) < len(self.windows)
        return Findings(points, confidence(points, detector), boxes, regions, seen, ground, failure, is_cut_short)

    def _boxes(self, windows: Sequence[Window], margin_px: int = 0) -> Array:
        bounds = [window.grown(margin_px).bounds(self.job.detector.resolution_m) for window in windows]
        return shapely.box(*np.reshape(bounds, (-1, 4)).T)


def buffer_m(detector: Detector) -> float:
    """How far beyond a survey area lines and regions are followed."""
    if detector.gives == "points":
        return REACH_M if detector.line_class else 0
    return max(REGION_REACH_M, detector.window_px * detector.resolution_m)


def largest_block_px(source: Source, detector: Detector) -> int:
    """The larger a block, the less its context costs."""
    finest_m = min(float(part.pixel_m.min()) for part in source.parts)
    held_px = math.sqrt(_MEMORY_FOR_BLOCKS / worker_count(64) / detector.bytes_per_px) - 2 * detector.halo_px
    read_px = math.sqrt(_MOST_SOURCE_PX) * finest_m / detector.resolution_m
    return max(int(min(held_px, read_px)), 512, detector.alignment_px)
