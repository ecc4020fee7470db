"""The main job. The dock, Processing and the command line all call `detect`."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import shapely

from .detector import Detector
from .errors import CancelledError, RasterError, ResultError, VectorError
from .files import unused_name
from .geo import polygons_of
from .resources import version
from .result.correction import correction
from .result.features import draw_outlines, tidy
from .result.file import extending, now
from .result.lines import relink
from .result.merge import Detections, merge_points
from .result.runs import add_coverage, add_run, check_extendable, checked_date, identity
from .result.table import Row
from .search import Findings, search
from .source import Source
from .values import DEFAULT_BLOCK_PX, OPERATING_CONFIDENCE, STORED_CONFIDENCE, Progress, counted
from .vectors import Shapes

_BLOCK_PX = range(16, 8193)


@dataclass(frozen=True)
class Request:
    inputs: Sequence[str]
    detector: Detector
    output: Path
    area: Shapes | None = None
    min_confidence: float = STORED_CONFIDENCE
    pixel_size_m: float | None = None
    crs: str = ""
    block_px: int = DEFAULT_BLOCK_PX
    device: str = "auto"
    thorough: bool = False
    outlines: bool = False
    imagery_date: str | None = None
    position_error_m: float | None = None


@dataclass(frozen=True)
class Summary:
    output: Path
    detector: str
    found: str
    device_note: str
    advice: str
    problem: str  # why the run is incomplete, if it is

    def __str__(self) -> str:
        return " ".join(filter(None, (self.found, f"Ran on the {self.device_note}.", self.advice)))


def detect(
    request: Request,
    report: Callable[[Progress], None] = lambda progress: None,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> Summary:
    """A cancelled or partly unreadable run keeps what it found, and says so in `Summary.problem`."""
    started_at, started = now(), time.monotonic()
    source, area = _prepare(request)
    findings = search(
        source,
        request.detector,
        area,
        block_px=request.block_px,
        device=request.device,
        thorough=request.thorough,
        report=report,
        is_cancelled=is_cancelled,
    )
    if findings.ground["searched"].area == 0:
        if findings.cancelled:
            raise CancelledError("Cancelled before any ground was searched; nothing was written.")
        raise RasterError(findings.failure or "The imagery holds only nodata there; choose another area or layer.")
    run = _run_row(request, source, findings) | {"started_at": started_at, "duration_s": time.monotonic() - started}
    try:
        return _save(request, source, findings, run)
    except ResultError as error:
        # The search may have taken hours; do not lose it to a lock.
        rescue = _save(replace(request, output=unused_name(request.output)), source, findings, run)
        return replace(rescue, problem=f"{str(error).partition(';')[0]}, so this run was saved as {rescue.output}.")


def _prepare(request: Request) -> tuple[Source, Any]:
    """Refuse at once what cannot work. Returns the source, and the ground to search in its metric space."""
    if request.block_px not in _BLOCK_PX:
        raise RasterError(f"The block size must be from {_BLOCK_PX[0]} to {_BLOCK_PX[-1]} px; choose another.")
    checked_date(request.imagery_date)
    detector = request.detector
    source = Source(request.inputs, request.pixel_size_m, request.crs)
    if source.pixel_m > detector.feature_size_m / 2:
        raise RasterError(
            f"{source.coarsest.name} has pixels of {source.pixel_m:.3g} m, so a {detector.classes[0]} of "
            f"{detector.feature_size_m:g} m is under 2 px; use imagery of {detector.best_pixel_m[1]:g} m or finer."
        )
    area = source.footprint
    if request.area is not None:
        # Clipped before projecting to metres, since a view of the whole world fits no metric grid.
        frame = shapely.box(*area.buffer(1000).bounds).segmentize(10_000)
        area = area.intersection(request.area.area_under(frame, source.space, source.metric))
        if area.area == 0:
            raise VectorError(f"{request.area.name} does not overlap the imagery; choose another area.")
    check_extendable(request.output, source)
    return source, polygons_of(area)


def _run_row(request: Request, source: Source, findings: Findings) -> Row:
    detector = request.detector
    names = ("min_confidence", "pixel_size_m", "crs", "block_px", "device", "thorough", "outlines")
    settings = {name: getattr(request, name) for name in names}
    settings |= {"resolution_m": detector.resolution_m, "area": request.area and request.area.name}
    return identity(source) | {
        "pixel_m": round(source.pixel_m, 3),
        "imagery_date": checked_date(request.imagery_date),
        "position_error_m": request.position_error_m,
        "detector": detector.name,
        "detector_title": detector.title,
        "detector_version": detector.version,
        "detector_hash": detector.sha256,
        "detector_class": detector.classes[0],
        "line_class": detector.line_class,
        "evidence": " ".join(detector.evidence.values()),
        "settings": json.dumps(settings),
        "device": findings.session.device,
        "device_note": findings.session.device_note,
        "vestigia_version": version(),
        "outcome": "cancelled" if findings.cancelled else "incomplete" if findings.failure else "complete",
    }


def _save(request: Request, source: Source, findings: Findings, run: Row) -> Summary:
    detector = request.detector
    stored = findings.confidence >= min(request.min_confidence, STORED_CONFIDENCE)
    points, confidence = findings.points[stored], findings.confidence[stored]
    with extending(request.output, source.space) as result:
        run = add_run(result, run)
        corrected = correction(result, run["source_id"])

        def place(xy_m: Any) -> Any:
            return corrected(source.metric.to(result.space, xy_m))

        ground = {state: shapely.transform(shape.segmentize(2000), place) for state, shape in findings.ground.items()}
        add_coverage(result, run, ground, findings.failure)
        tidy(result)
        found = Detections(
            place(points.xy_m), confidence, points.score, points.diameter_m, polygons_of(ground["searched"])
        )
        had_features = result.has(f"{detector.name}_points")
        added = merge_points(result, run, found, request.min_confidence)
        lines = relink(result, run) if detector.line_class else None
        if request.outlines:
            result.ensure_features(detector.name, "polygons", detector.classes[0])
        if result.has(f"{detector.name}_polygons"):
            draw_outlines(result, detector.name)

    threshold = max(request.min_confidence, OPERATING_CONFIDENCE)
    text = f"Found {counted(int((confidence >= threshold).sum()), detector.classes[0])}"
    text += f" at confidence {threshold:g} or more in {findings.ground['searched'].area / 1e6:,.2f} km²."
    if had_features:
        text += f" New to this result: {counted(added, 'candidate')}."
    if lines is not None:
        text += f" The result has {counted(lines, f'{detector.line_class} line')}."
    coarse = source.pixel_m > 1.05 * detector.best_pixel_m[1]
    advice = f"Pixels of {source.pixel_m:.2g} m show only large {detector.classes[0]}s." if coarse else ""
    return Summary(request.output, detector.name, text, findings.session.device_note, advice, _problem(findings))


def _problem(findings: Findings) -> str:
    total = sum(shape.area for shape in findings.ground.values())
    if findings.cancelled:
        share = findings.ground["not_reached"].area / total
        return f"Cancelled with {share:.0%} of the ground not reached; the rest is saved, so run again to finish."
    if findings.failure:
        return f"{findings.ground['failed'].area / total:.0%} of the ground was not searched: {findings.failure}"
    return ""
