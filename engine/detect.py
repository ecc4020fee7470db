"""The main job. The dock, Processing and the command line all call `detect`."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import shapely

from .blocks import Wishes
from .cog import writing_cog
from .detector import Detector
from .errors import CancelledError, DetectorError, RasterError, ResultError, VectorError
from .files import unused_name
from .geo import polygons_of
from .resources import version
from .result.file import extending, now
from .result.runs import check_extendable, checked_date, identity
from .result.table import Row
from .search import Findings, reach_of, search, window_over
from .source import Source
from .store import store
from .values import CELL_PX, DEFAULT_BLOCK_PX, OPERATING_CONFIDENCE, STORED_CONFIDENCE, Progress, counted, spoken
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
    height_unit_m: float | None = None
    all_classes: bool = False
    probabilities: Path | None = None

    @property
    def class_numbers(self) -> list[int]:
        left_out = () if self.all_classes else self.detector.on_request
        return [number for number, name in enumerate(self.detector.classes) if name not in left_out]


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
    with _probability_writer(request, source, area) as keep_probabilities:
        findings = search(
            source,
            request.detector,
            area,
            Wishes(request.thorough, request.class_numbers, keep_probabilities is not None),
            block_px=request.block_px,
            device=request.device,
            report=report,
            is_cancelled=is_cancelled,
            keep_probabilities=keep_probabilities,
        )
        if findings.ground["searched"].area == 0:
            if findings.cancelled:
                raise CancelledError("Cancelled before any ground was searched; nothing was written.")
            raise RasterError(findings.failure or "The raster holds only nodata there; choose another area or layer.")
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
    source = Source(request.inputs, request.pixel_size_m, request.crs, detector.reads, request.height_unit_m)
    if source.pixel_m > detector.feature_size_m / 2:
        raise RasterError(
            f"{source.coarsest.name} has pixels of {source.pixel_m:.3g} m, so a {spoken(detector.classes[0])} of "
            f"{detector.feature_size_m:g} m is under 2 px; "
            f"use {detector.input_name} of {detector.best_pixel_m[1]:g} m or finer."
        )
    area = source.footprint
    if request.area is not None:
        # Clipped before projecting to metres, since a view of the whole world fits no metric grid.
        frame = shapely.box(*area.buffer(1000).bounds).segmentize(10_000)
        area = area.intersection(request.area.area_under(frame, source.space, source.metric))
        if area.area == 0:
            raise VectorError(f"{request.area.name} does not overlap the {detector.input_name}; choose another area.")
    check_extendable(request.output, source)
    return source, polygons_of(area)


def _probability_writer(request: Request, source: Source, area: Any) -> Any:
    detector = request.detector
    if request.probabilities is None:
        return nullcontext()
    if detector.gives != "regions":
        raise DetectorError(f"The detector {detector.name} gives no class probabilities; leave that output out.")
    window = window_over(source, detector, reach_of(source, detector, area)).coarser(CELL_PX)
    grid = (window, CELL_PX * detector.resolution_m, (0, 0))
    return writing_cog(request.probabilities, source.metric, grid, [*detector.classes, "background"])


def _run_row(request: Request, source: Source, findings: Findings) -> Row:
    detector = request.detector
    names: tuple[str, ...] = ("min_confidence", "pixel_size_m", "crs", "block_px", "device", "thorough", "outlines")
    names += ("height_unit_m", "all_classes")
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
        "reads": detector.reads,
        "gives": detector.gives,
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
    with extending(request.output, source.space) as result:
        stored = store(
            result,
            run,
            detector,
            findings,
            metric=source.metric,
            class_numbers=request.class_numbers,
            min_confidence=request.min_confidence,
            outlines=request.outlines,
        )
    text = f"Found {', '.join(counted(count, name) for name, count in stored.confident.items())} at confidence "
    text += f"{max(request.min_confidence, OPERATING_CONFIDENCE):g} or more "
    text += f"in {findings.ground['searched'].area / 1e6:,.2f} km²."
    if stored.added is not None:
        text += f" New to this result: {counted(stored.added, 'candidate')}."
    if stored.lines is not None:
        text += f" The result has {counted(stored.lines, f'{detector.line_class} line')}."
    if request.probabilities:
        text += f" Probabilities are in {request.probabilities.name}."
    coarse = source.pixel_m > 1.05 * detector.best_pixel_m[1]
    advice = f"Pixels of {source.pixel_m:.2g} m show only large {spoken(detector.classes[0])}s." if coarse else ""
    return Summary(request.output, detector.name, text, findings.session.device_note, advice, _problem(findings))


def _problem(findings: Findings) -> str:
    total = sum(shape.area for shape in findings.ground.values())
    if findings.cancelled:
        share = findings.ground["not_reached"].area / total
        return f"Cancelled with {share:.0%} of the ground not reached; the rest is saved, so run again to finish."
    if findings.failure:
        return f"{findings.ground['failed'].area / total:.0%} of the ground was not searched: {findings.failure}"
    return ""
