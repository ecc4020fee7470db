"""Putting what a search found into a result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from .confidence import region_confidence
from .detector import Detector
from .geo import Space, polygons_of
from .relief.mounds import outline_mounds
from .result.features import holds_work
from .result.file import Result
from .result.lines import Linked, relink
from .result.merge import Detections, merge_points
from .result.merge_regions import FoundRegions, merge_outlines, merge_regions, observe_sizes
from .result.runs import add_coverage
from .result.schema import COVERAGE, OBSERVATIONS, OBSERVED_REGIONS, RUNS
from .result.table import Row
from .result.tidy import tidy
from .result.warp import correction
from .search import Findings, Plan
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
    """`run` is in the result already. `metric` is the space of `findings`."""
    had_features = any(row["run_id"] != run["run_id"] for row in result.rows(RUNS, detector=detector.name))
    is_resumed = bool(result.rows(COVERAGE, run_id=run["run_id"], state="searched"))
    tidy(result)
    place, placed = _placing(result, run, metric)
    result.table(COVERAGE.name).delete_where(run_id=run["run_id"])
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
    if is_resumed:
        _forget_strays(result, run)
    linked = relink(result, run) if detector.line_class else None
    if outlines and detector.gives == "points":
        result.ensure_features(run, "polygons")
    if result.has(f"{detector.name}_polygons"):
        tidy(result)
    if detector.marks_points and detector.gives != "points":
        observe_sizes(result, run, merged)
    return Stored(confident, added if had_features else None, linked)


def store_unsearched(result: Result, run: Row, plan: Plan) -> None:
    """What a result shows of a run until that has saved its finds."""
    detector = plan.job.detector
    add_coverage(result, run, {"not_reached": _placing(result, run, plan.job.source.metric)[1](plan.area)}, {})
    kinds = {"points": detector.marks_points, "lines": detector.line_class, "polygons": detector.gives != "points"}
    for kind in filter(kinds.get, kinds):
        result.ensure_features(run, kind)


def _placing(result: Result, run: Row, metric: Space) -> tuple[Callable[[Array], Array], Callable[[Any], Any]]:
    """From the source's metric space into the result, for coordinates and for shapes."""
    corrected = correction(result, run["source_id"])

    def place(xy_m: Array) -> Array:
        return corrected(metric.to(result.space, xy_m))

    return place, lambda shapes: shapely.transform(shapely.segmentize(shapes, 2000), place)


def _forget_strays(result: Result, run: Row) -> None:
    """What a cancelled run saw only for lack of its surroundings, an unbroken one would never have shown."""
    tables = result.feature_tables(run["detector"])
    rows = [row for table in tables for row in table.rows(run_id=run["run_id"], superseded=True)]
    strays = list({row["uuid"] for row in rows} - {row["uuid"] for row in rows if holds_work(row)})
    for table in tables:
        table.delete_where(uuid=strays)
    for layout in (OBSERVATIONS, OBSERVED_REGIONS):
        if result.has(layout.name):
            result.table(layout.name).delete_where(feature_uuid=strays)


def _cut_to(ground: Any, shapes: Array) -> Array:
    shapely.prepare(ground)
    shapes = shapes.copy()
    for index in np.flatnonzero(~shapely.covers(ground, shapes)):
        shapes[index] = polygons_of(shapes[index].intersection(ground))
    return shapes
