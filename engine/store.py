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
from .result.lines import relink
from .result.merge import Detections, merge_points
from .result.merge_regions import FoundRegions, merge_outlines, merge_regions, observe_sizes
from .result.runs import add_coverage, add_run
from .result.table import Row
from .result.tidy import tidy
from .result.warp import correction
from .search import Findings
from .values import OPERATING_CONFIDENCE, STORED_CONFIDENCE, Array


@dataclass(frozen=True)
class Stored:
    confident: Counter[str]  # by class
    added: int | None  # None if the result held nothing from this detector
    lines: int | None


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
    had_features = result.has(f"{detector.name}_points")
    tidy(result)
    run = add_run(result, run)
    corrected = correction(result, run["source_id"])

    def place(xy_m: Array) -> Array:
        return corrected(metric.to(result.space, xy_m))

    def placed(shapes: Any) -> Any:
        return shapely.transform(shapely.segmentize(shapes, 2000), place)

    ground = {state: placed(shape) for state, shape in findings.ground.items()}
    add_coverage(result, run, ground, findings.failure)
    searched_m, searched = polygons_of(findings.ground["searched"]), polygons_of(ground["searched"])
    shapely.prepare([searched_m, searched])
    lowest, threshold = min(min_confidence, STORED_CONFIDENCE), max(min_confidence, OPERATING_CONFIDENCE)

    candidates = findings.confidence >= lowest
    points, confidence = findings.points[candidates], findings.confidence[candidates]
    inside = shapely.intersects_xy(searched_m, *points.xy_m.T)
    found = Detections(
        place(points.xy_m[inside]), confidence[inside], points.score[inside], points.diameter_m[inside], searched
    )
    merged = merge_points(result, run, found, min_confidence)
    added, confident = len(merged.added), Counter({detector.classes[0]: int((found.confidence >= threshold).sum())})

    if detector.gives == "regions":
        regions = findings.regions
        merge_outlines(
            result, run, merged, placed(outline_mounds(points, regions.shapes[regions.class_number == 0])[inside])
        )
        confidence = region_confidence(regions, detector)
        wanted = (confidence >= lowest) & shapely.intersects(searched_m, regions.shapes)
        seen = polygons_of(placed(findings.seen))
        for number in class_numbers[1:]:
            own, name = wanted & (regions.class_number == number), detector.classes[number]
            shapes = placed(_cut_to(findings.seen, regions.shapes[own]))
            of_class = FoundRegions(name, shapes, confidence[own], detector.smallest_m2[number], searched, seen)
            added += merge_regions(result, run, of_class, min_confidence)
            confident[name] = int((confidence[own] >= threshold).sum())
    lines = relink(result, run) if detector.line_class else None
    if outlines:
        result.ensure_features(run, "polygons")
    if result.has(f"{detector.name}_polygons"):
        tidy(result)
    if detector.gives == "regions":
        observe_sizes(result, run, merged)
    return Stored(confident, added if had_features else None, lines)


def _cut_to(ground: Any, shapes: Array) -> Array:
    shapely.prepare(ground)
    shapes = shapes.copy()
    for index in np.flatnonzero(~shapely.covers(ground, shapes)):
        shapes[index] = polygons_of(shapes[index].intersection(ground))
    return shapes
