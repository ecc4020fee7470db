"""The main job. The dock, Processing and the command line all call `detect`."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import shapely

from .cog import writing_cog
from .decode import Wishes
from .detect_photos import detect_in_photos
from .errors import CancelledError, DetectorError, RasterError, VectorError
from .geo import polygons_of
from .photos import photos_among
from .request import Request, Summary, run_row, saved_anyhow
from .result.file import extending, now
from .result.runs import check_extendable, checked_date, identity
from .result.table import Row
from .search import Findings, reach_of, search, window_over
from .source import Source
from .store import store
from .values import CELL_PX, OPERATING_CONFIDENCE, Progress, counted, spoken

_BLOCK_PX = range(16, 8193)


def detect(
    request: Request,
    report: Callable[[Progress], None] = lambda progress: None,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> Summary:
    """A cancelled or partly unreadable run keeps what it found, and says so in `Summary.problem`."""
    _refuse_what_cannot_apply(request)
    takes_photos = request.detector.gives == "tiles" and request.pixel_size_m is None
    if takes_photos and (photos := photos_among(request.inputs)):
        return detect_in_photos(request, photos, report, is_cancelled)
    started_at, started = now(), time.monotonic()
    source, area = _prepare(request)
    terrain = request.terrain and request.terrain.record(area, source.metric)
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
    outcome = "cancelled" if findings.cancelled else "incomplete" if findings.failure else "complete"
    run = run_row(request, findings.session, outcome) | identity(source) | {"pixel_m": round(source.pixel_m, 3)}
    run |= {"terrain": terrain, "started_at": started_at, "duration_s": time.monotonic() - started}
    return saved_anyhow(request.output, partial(_save, request, source, findings, run))


def _refuse_what_cannot_apply(request: Request) -> None:
    detector = request.detector
    if request.block_px not in _BLOCK_PX:
        raise RasterError(f"The block size must be from {_BLOCK_PX[0]} to {_BLOCK_PX[-1]} px; choose another.")
    checked_date(request.imagery_date)
    if request.probabilities and detector.gives != "regions":
        raise DetectorError(f"The detector {detector.name} gives no probability raster; leave that output out.")
    if request.terrain and not detector.has_routes:
        raise DetectorError(f"The detector {detector.name} gives no signal routes; leave the terrain model out.")


def _prepare(request: Request) -> tuple[Source, Any]:
    """Refuse at once what cannot work. Returns the source, and the ground to search in its metric space."""
    detector = request.detector
    source = Source(
        request.inputs, request.pixel_size_m, request.crs, detector.reads, request.height_unit_m, bool(detector.foreign)
    )
    if source.pixel_m > detector.feature_size_m / 2:
        smallest = spoken(detector.classes[0]) if detector.marks_points else "feature"
        raise RasterError(
            f"{source.coarsest.name} has pixels of {source.pixel_m:.3g} m, so a {smallest} of "
            f"{detector.feature_size_m:g} m is under 2 px; "
            f"use {detector.input_name} of {detector.best_pixel_m[1]:g} m or finer."
        )
    area, window_m = source.footprint, detector.window_px * detector.resolution_m
    if area.area < window_m**2 / 2:
        raise RasterError(f"{source.coarsest.name} is smaller than one window of {window_m:g} m; use a larger mosaic.")
    if request.area is not None:
        # Clipped before projecting to metres, since a view of the whole world fits no metric grid.
        frame = shapely.box(*area.buffer(1000).bounds).segmentize(10_000)
        area = area.intersection(request.area.area_under(frame, source.space, source.metric))
        if area.area == 0:
            raise VectorError(f"{request.area.name} does not overlap the {detector.input_name}; choose another area.")
    check_extendable(request.output, source.space, identity(source), detector)
    return source, polygons_of(area)


def _probability_writer(request: Request, source: Source, area: Any) -> Any:
    detector = request.detector
    if request.probabilities is None:
        return nullcontext()
    window = window_over(source, detector, reach_of(source, detector, area)).coarser(CELL_PX)
    grid = (window, CELL_PX * detector.resolution_m, (0, 0))
    return writing_cog(request.probabilities, source.metric, grid, [*detector.classes, "background"])


def _save(request: Request, source: Source, findings: Findings, run: Row, output: Path) -> Summary:
    detector = request.detector
    with extending(output, source.space) as result:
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
        layers = [table.name for table in result.feature_tables(detector.name)]
    if detector.gives == "tiles":
        layers.reverse()  # its points are photos
    text = f"Found {', '.join(counted(count, name) for name, count in stored.confident.items())} at confidence "
    text += f"{max(request.min_confidence, OPERATING_CONFIDENCE):g} or more "
    text += f"in {findings.ground['searched'].area / 1e6:,.2f} km²."
    if stored.added is not None:
        text += f" New to this result: {counted(stored.added, 'candidate')}."
    if stored.linked is not None:
        text += f" {stored.linked}"
    if request.probabilities:
        text += f" Probabilities are in {request.probabilities.name}."
    coarse = source.pixel_m > 1.05 * detector.best_pixel_m[1]
    advice = f"Pixels of {source.pixel_m:.2g} m show only large {spoken(detector.classes[0])}s." if coarse else ""
    return Summary(output, layers, text, findings.session.device_note, advice, _problem(findings))


def _problem(findings: Findings) -> str:
    total = sum(shape.area for shape in findings.ground.values())
    if findings.cancelled:
        share = findings.ground["not_reached"].area / total
        return f"Cancelled with {share:.0%} of the ground not reached; the rest is saved, so run again to finish."
    if findings.failure:
        return f"{findings.ground['failed'].area / total:.0%} of the ground was not searched: {findings.failure}"
    return ""
