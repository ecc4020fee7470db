"""The main job for a folder of drone photos: each is classified, and put where it was taken."""

from __future__ import annotations

import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from .errors import CancelledError, RasterError, VectorError
from .geo import Space, wgs84
from .language import tr
from .photos import read_photo
from .request import Request, Summary, run_row, saved_anyhow
from .result.file import extending
from .result.merge_photos import Classified, merge_photos
from .result.runs import add_coverage, add_run, check_extendable
from .result.schema import unplaced_photos_layout
from .result.table import Row
from .result.tidy import tidy
from .session import Session
from .tiles import classify_picture
from .values import OPERATING_CONFIDENCE, Progress, counted, spoken
from .vectors import Shapes
from .workers import each_finished

_NAMED = 10


def detect_in_photos(
    request: Request, paths: list[Path], report: Callable[[Progress], None], is_cancelled: Callable[[], bool]
) -> Summary:
    if request.scheduler:
        raise RasterError(tr("Photos are classified on this computer only; leave the scheduler out."))
    run, started = run_row(request), time.monotonic()
    source = {"source": "\n".join(str(Path(name).resolve()) for name in request.inputs), "source_hash": ""}
    check_extendable(request.output, wgs84(), source, request.detector)
    session, workers = Session.for_jobs(request.detector, request.device, len(paths))
    work = partial(_classify, session, request.thorough)
    outcomes = list(each_finished(work, paths, workers, report, is_cancelled, session.stop))
    photos = sorted((each for each in outcomes if isinstance(each, Classified)), key=lambda photo: photo.path)
    skipped, left = sorted(each for each in outcomes if isinstance(each, str)), len(paths) - len(outcomes)
    if not photos:
        if left:
            raise CancelledError(tr("Cancelled before any photo was classified; nothing was written."))
        raise RasterError(tr("No photo can be read: {some}; copy them from the camera again.", some=_some(skipped)))
    source["source_hash"] = hashlib.sha256("".join(photo.digest for photo in photos).encode()).hexdigest()
    run |= source | session.record | {"outcome": "cancelled" if left else "complete"}
    run["settings"] = json.dumps(json.loads(run["settings"]) | {"skipped_photos": skipped}, ensure_ascii=False)
    run["duration_s"] = time.monotonic() - started
    photos = photos if request.area is None else _inside(photos, request.area)
    advice = f"Skipped {counted(len(skipped), 'damaged photo')}: {_some(skipped)}." * bool(skipped)
    problem = tr(
        "Cancelled with {count} not reached; the rest is saved, so run again to finish.", count=counted(left, "photo")
    )

    def save(output: Path) -> Summary:
        layers, added = _save(request, run, photos, output)
        return Summary(
            output, layers, _found(request, run, photos, added), session.device_note, advice, problem * bool(left)
        )

    return saved_anyhow(request.output, save)


def _classify(session: Session, thorough: bool, path: Path) -> Classified | str:
    """Or the photo's name, and what is wrong with it."""
    try:
        photo = read_photo(path, session.detector.window_px, session.detector.reads == "rgb")
    except RasterError as error:
        return str(error)
    return Classified(
        path, photo.digest, photo.position, photo.taken_at, classify_picture(session, photo.pixels, thorough)
    )


def _inside(photos: list[Classified], area: Shapes) -> list[Classified]:
    """Photos without a position may be anywhere, and are kept."""
    placed = [photo for photo in photos if photo.position]
    if not placed:
        return photos
    metric, places = _places_m(placed)
    polygons = area.area_under(shapely.multipoints(places).envelope.buffer(1000).segmentize(1000), wgs84(), metric)
    outside = {photo.path for photo, hit in zip(placed, shapely.intersects(polygons, places), strict=True) if not hit}
    if len(outside) == len(placed):
        raise VectorError(tr("No photo was taken inside {name}; choose another area.", name=area.name))
    return [photo for photo in photos if photo.path not in outside]


def _places_m(placed: list[Classified]) -> tuple[Space, list[shapely.Point]]:
    degrees = np.array([photo.position for photo in placed])
    metric = wgs84().metric_near(degrees)
    return metric, shapely.points(wgs84().to(metric, degrees))


def _save(request: Request, run: Row, photos: list[Classified], output: Path) -> tuple[list[str], int | None]:
    detector = request.detector
    with extending(output, wgs84(), patient=True) as result:
        had_features = detector.name in result.detectors()
        tidy(result)
        run = add_run(result, run)
        if placed := [photo for photo in photos if photo.position]:
            width_m = detector.window_px * detector.resolution_m
            districts: dict[tuple[float, ...], list[Classified]] = {}
            for photo in placed:  # one folder may hold flights that no one metric grid fits
                districts.setdefault(tuple(np.round(photo.position or ())), []).append(photo)
            circles = [
                metric.shapes_to(result.space, shapely.union_all(shapely.buffer(places, width_m / 2, quad_segs=4)))
                for metric, places in map(_places_m, districts.values())
            ]
            note = tr(
                "A photo's footprint is unknown, so each stands for a circle {width_m:g} m wide.", width_m=width_m
            )
            for ground in circles:
                add_coverage(result, run, {"searched": ground}, {"searched": note})
        added = merge_photos(result, run, photos)
        return [table.name for table in result.feature_tables(detector.name)], added if had_features else None


def _found(request: Request, run: Row, photos: list[Classified], added: int | None) -> str:
    classes, threshold = request.detector.classes, max(request.min_confidence, OPERATING_CONFIDENCE)
    counts = Counter(
        name for photo in photos for name, share in zip(classes, photo.shares, strict=False) if share >= threshold
    )
    text = tr(
        "Classified {count}; at confidence {threshold:g} or more: ",
        count=counted(len(photos), "photo"),
        threshold=threshold,
    )
    text += ", ".join(tr("{kind} in {counts:,}", kind=spoken(name), counts=counts[name]) for name in classes) + "."
    if unplaced := sum(not photo.position for photo in photos):
        text += tr(
            " Without a position: {count}, in the table {name}.",
            count=counted(unplaced, "photo"),
            name=unplaced_photos_layout(run).name,
        )
    return text + ("" if added is None else tr(" New to this result: {count}.", count=counted(added, "point")))


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + tr(" and {count:,} more", count=len(names) - _NAMED) * (len(names) > _NAMED)
