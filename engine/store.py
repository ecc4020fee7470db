"""Putting what a search found into a result."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from .confidence import region_confidence
from .detector import Detector
from .geo import Space, polygons_of
from .relief.mounds import outline_mounds
from .result.file import Result
from .result.lines import Linked, relink
from .result.merge import Detections, merge_points
from .result.merge_regions import FoundRegions, merge_outlines, merge_regions, observe_sizes
from .result.runs import add_coverage, add_run
from .result.table import Row
from .result.tidy import tidy
from .result.warp import correction
from .search import Findings
from .values import OPERATING_CONFIDENCE, STORED_CONFIDENCE, Array

_SMALLEST_WINDOW_PART_M2 = 100


@dataclass(frozen=True)
class Stored:
    confident: Counter[str]  # by class
    added: int | None  # None if the result held nothing from this detector
    linked: Linked | None


def store(
    result: Result,
    run: Row,
    detector: Detector,
    findings: Findings,
    *,
    metric: Space,
    class_numbers: list[int],
    min_confidence: float,
    outlines: bool,
) -> Stored:
    """`metric` is the space of `findings`."""
    had_features = detector.name in result.detectors()
    tidy(result)
    run = add_run(result, run)
    corrected = correction(result, run["source_id"])

    def place(xy_m: Array) -> Array:
        return corrected(metric.to(result.space, xy_m))

    def placed(shapes: Any) -> Any:
        return shapely.transform(shapely.segmentize(shapes, 2000), place)

    ground = {state: placed(shape) for state, shape in findings.ground.items()}
    add_coverage(result, run, ground, {"failed": findings.failure})
    searched_m, searched = polygons_of(findings.ground["searched"]), polygons_of(ground["searched"])
    shapely.prepare([searched_m, searched])
    lowest, threshold = min(min_confidence, STORED_CONFIDENCE), max(min_confidence, OPERATING_CONFIDENCE)

    added, confident = 0, Counter[str]()
    if detector.marks_points:
        candidates = findings.confidence >= lowest
        points, confidence = findings.points[candidates], findings.confidence[candidates]
        inside = shapely.intersects_xy(searched_m, *points.xy_m.T)
        is_box = detector.gives == "boxes"
        numbers = findings.boxes.class_number[candidates] if is_box else np.zeros(len(points), int)
        classes = np.array(detector.classes, object)[numbers[inside]]
        own = points[inside]
        found = Detections(place(own.xy_m), confidence[inside], own.score, own.diameter_m, classes, searched)
        merged = merge_points(result, run, found, min_confidence)
        added = len(merged.added)
        confident.update(dict.fromkeys(detector.classes if is_box else detector.classes[:1], 0))
        confident.update(classes[found.confidence >= threshold])
        if detector.gives != "points":
            mounds = findings.regions.shapes[findings.regions.class_number == 0]
            shapes = findings.boxes.shapes[candidates] if is_box else outline_mounds(points, mounds)
            merge_outlines(result, run, merged, placed(shapes[inside]))

    if detector.gives in ("regions", "tiles"):
        regions = findings.regions
        confidence = region_confidence(regions, detector)
        wanted = (confidence >= lowest) & shapely.intersects(searched_m, regions.shapes)
        seen = polygons_of(placed(findings.seen))
        for number in class_numbers[detector.marks_points :]:
            which, name = wanted & (regions.class_number == number), detector.classes[number]
            shapes = placed(_cut_to(findings.seen, regions.shapes[which]))
            smallest_m2 = detector.smallest_m2[number] if detector.smallest_m2 else _SMALLEST_WINDOW_PART_M2
            of_class = FoundRegions(name, shapes, confidence[which], smallest_m2, searched, seen)
            added += merge_regions(result, run, of_class, min_confidence)
            confident[name] = int((confidence[which] >= threshold).sum())
    linked = relink(result, run) if detector.line_class else None
    if outlines and detector.gives == "points":
        result.ensure_features(run, "polygons")
    if result.has(f"{detector.name}_polygons"):
        tidy(result)
    if detector.marks_points and detector.gives != "points":
        observe_sizes(result, run, merged)
    return Stored(confident, added if had_features else None, linked)


def _cut_to(ground: Any, shapes: Array) -> Array:
    shapely.prepare(ground)
    shapes = shapes.copy()
    for index in np.flatnonzero(~shapely.covers(ground, shapes)):
        shapes[index] = polygons_of(shapes[index].intersection(ground))
    return shapes
