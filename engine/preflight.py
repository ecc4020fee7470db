"""Refusing at once a run that cannot work, and planning one that can."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely

from .blocks import BlockJob
from .decode import Wishes
from .errors import DetectorError, LargeRunError, RasterError, TooWideError, VectorError
from .geo import polygons_of, wgs84
from .language import tr
from .request import Request
from .result.runs import check_extendable, checked_date, identity
from .search import Plan, buffer_m, largest_block_px
from .source import Source
from .values import STORED_CONFIDENCE, spoken

_BLOCK_PX = range(16, 8193)
_LARGE_PX = 50e9  # about an hour on a laptop
_DEGREE_M = 111_000


def refuse_what_cannot_apply(request: Request) -> None:
    detector = request.detector
    if request.block_px is not None and request.block_px not in _BLOCK_PX:
        raise RasterError(
            tr(
                "The block size must be from {block_px} to {block_px2} px; choose another.",
                block_px=_BLOCK_PX[0],
                block_px2=_BLOCK_PX[-1],
            )
        )
    checked_date(request.imagery_date)
    if request.probabilities and detector.gives != "regions":
        raise DetectorError(
            tr("The detector {name} gives no probability raster; leave that output out.", name=detector.name)
        )
    if request.terrain and not detector.has_routes:
        raise DetectorError(
            tr("The detector {name} gives no signal routes; leave the terrain model out.", name=detector.name)
        )


def plan_run(request: Request) -> Plan:
    detector, source = request.detector, _open(request)
    refuse_if_too_coarse(request, source.coarsest.name, source.pixel_m)
    area, window_m = source.footprint, detector.window_px * detector.resolution_m
    if area.area < window_m**2 / 2:
        raise RasterError(
            tr(
                "{name} is smaller than one window of {window_m:g} m; use a larger mosaic.",
                name=source.coarsest.name,
                window_m=window_m,
            )
        )
    if request.area is not None:
        # Clipped before projecting to metres, since a view of the whole world fits no metric grid.
        frame = shapely.box(*area.envelope.buffer(1000).bounds).segmentize(10_000)
        area = area.intersection(request.area.area_under(frame, source.space, source.metric))
        if area.area == 0:
            raise VectorError(
                tr(
                    "{name} does not overlap the {input_name}; choose another area.",
                    name=request.area.name,
                    input_name=detector.input_name,
                )
            )
    pixels = area.area / min(source.pixel_m, detector.resolution_m) ** 2
    if pixels > _LARGE_PX and not request.may_be_large:
        raise LargeRunError(
            tr(
                "This run covers {area:,.0f} km², or {pixels:,.0f} billion pixels",
                area=area.area / 1e6,
                pixels=pixels / 1e9,
            )
        )
    check_extendable(request.output, source.space, identity(source), detector)
    lowest = min(request.min_confidence, STORED_CONFIDENCE)
    wishes = Wishes(request.thorough, request.class_numbers, request.probabilities is not None, lowest)
    job = BlockJob(source, detector, wishes, request.block_px or largest_block_px(source, detector))
    return Plan(job, polygons_of(area))


def refuse_if_too_coarse(request: Request, name: str, pixel_m: float) -> None:
    detector = request.detector
    if pixel_m > detector.feature_size_m / 2:
        smallest = spoken(detector.classes[0]) if detector.marks_points else "feature"
        raise RasterError(
            tr(
                "{name} has pixels of {pixel_m:.3g} m, so a {smallest} of {feature_size_m:g} m is under 2 "
                "px; use {input_name} of {best_pixel_m:g} m or finer.",
                name=name,
                pixel_m=pixel_m,
                smallest=smallest,
                feature_size_m=detector.feature_size_m,
                input_name=detector.input_name,
                best_pixel_m=detector.best_pixel_m[1],
            )
        )


def margin_m(request: Request) -> float:
    """No pixel further than this from the survey area changes a result."""
    detector = request.detector
    return buffer_m(detector) + (detector.halo_px + 2 * detector.alignment_px) * detector.resolution_m


def _open(request: Request) -> Source:
    """Of imagery that is too wide for one grid, the part around the survey area."""
    how: dict[str, Any] = request.reading | {
        "reads": request.detector.reads,
        "as_pictures": bool(request.detector.foreign),
    }
    try:
        return Source(request.inputs, **how)
    except TooWideError:
        if request.area is None or not request.area.space.wkt or not len(request.area.geometries):
            raise
    frame = shapely.box(*shapely.total_bounds(request.area.geometries))
    degrees = request.area.space.shapes_to(wgs84(), frame.segmentize(frame.length / 40 or 1))
    shrinking = max(np.cos(np.radians(np.abs(degrees.bounds[1::2]).max())), 0.1)
    return Source(request.inputs, **how, within=degrees.buffer(margin_m(request) / _DEGREE_M / shrinking).bounds)
