"""Opening labelled rasters, and cutting them into sheets on a detector's grid."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet

from ..blocks import context_of, extent, ground_with_data
from ..decode import shows_ground
from ..detector import Detector
from ..errors import RasterError, TrainingError, UnknownScaleError, VectorError
from ..geo import polygons_of
from ..grid import Window
from ..language import tr
from ..photos import read_photo
from ..source import Source
from ..values import Array
from ..vectors import Shapes
from .labelled import Labelled
from .marks import FALSE, REAL, UNSURE, Marks, Sheet
from .windows import window_sheets

MOST_PIXELS = 120e6
ASSUMED_PIXEL_M = 1  # of pictures without a scale

_LARGEST_SHEET_PX = 512
_FEWEST_SHEETS = 20
_MARGIN_PX = 48


@dataclass(frozen=True)
class Opened:
    """A raster with its labels and its completely labelled ground, in its metric space."""

    source: Source
    marks: Marks
    complete: Any
    part: str
    scale_assumed: bool


def is_picture(item: Labelled) -> bool:
    """A whole picture of one class."""
    return len(item.marks) == 1 and item.marks.shapes[0] is None


def open_labelled(item: Labelled, reading: dict[str, Any]) -> Opened:
    """`reading` goes to `Source`. Its pixel size serves only rasters that have none."""
    reading = reading | {name: value for name, value in item.reading.items() if value and name != "reads"}
    pixel_m, assumed = reading.pop("pixel_size_m", None), False
    try:
        source = Source(item.uris, None, **reading)
    except UnknownScaleError:
        source, assumed = Source(item.uris, pixel_m or ASSUMED_PIXEL_M, **reading), not pixel_m
    shapes, complete = item.marks.shapes, source.footprint if item.complete is True else shapely.Polygon()
    if item.space is None:
        shapes = shapely.transform(shapes, source.parts[0].raster.to_space)
    elif len(shapes):
        shapes = Shapes(tr("The labels"), item.space, shapes, []).within(source.space)
    near = shapely.intersects(source.metric.shapes_to(source.space, source.footprint.segmentize(1000)), shapes)
    if len(near) and not near.any() and (item.marks.confidence != UNSURE).any():
        raise VectorError(tr("No label lies on {name}; check the labels' CRS.", name=source.coarsest.name))
    if isinstance(item.complete, Shapes):
        frame = source.footprint.envelope.segmentize(10_000)
        complete = item.complete.area_under(frame, source.space, source.metric).intersection(source.footprint)
    marks = item.marks[near].with_shapes(source.space.shapes_to(source.metric, shapes[near]))
    return Opened(source, marks, complete, item.part, assumed)


def as_areas(marks: Marks, detector: Detector, radius_m: float) -> Marks:
    """Points and lines are widened by `radius_m`, which for boxes makes a point a square."""
    shapes, is_thin = marks.shapes.copy(), shapely.get_dimensions(marks.shapes) < 2
    shapes[is_thin] = shapely.buffer(shapes[is_thin], radius_m)
    classes = np.where(marks.classes == "", detector.classes[0], marks.classes)
    if len(detector.classes) == 1 and len(set(classes[marks.confidence == REAL])) == 1:
        classes[:] = detector.classes[0]
    return Marks(shapely.envelope(shapes) if detector.gives == "boxes" else shapes, classes, marks.confidence)


def cut_sheets(
    rasters: Sequence[Opened], detector: Detector, radius_m: float, margin_px: int = _MARGIN_PX
) -> list[Sheet]:
    """In an order that keeps neighbours together. Ground beyond `MOST_PIXELS` that has no label is left out."""
    resolution_m, step = detector.resolution_m, detector.alignment_px
    rasters = [replace(each, marks=as_areas(each.marks, detector, radius_m)) for each in rasters]
    known = [_known_ground(each) for each in rasters]
    spanned_px = sum(ground.envelope.area for ground in known) / resolution_m**2
    side_px = _LARGEST_SHEET_PX if len(rasters) >= _FEWEST_SHEETS else math.sqrt(spanned_px / _FEWEST_SHEETS)
    side_px = math.ceil(min(max(side_px, 96), _LARGEST_SHEET_PX) / step) * step
    planned = []
    for each, ground in zip(rasters, known, strict=True):
        if not ground.is_empty:
            over = Window.around(ground.bounds, resolution_m, step).within(extent(each.source, detector))
            windows = over.blocks(side_px, step)
            frames = shapely.box(*np.array([window.bounds(resolution_m) for window in windows]).reshape(-1, 4).T)
            labelled = set(shapely.STRtree(frames).query(each.marks.shapes)[1].tolist())
            planned += [
                (each, ground, windows[i], i in labelled) for i in np.flatnonzero(shapely.intersects(ground, frames))
            ]
    order = np.random.default_rng(0).permutation(len(planned)).tolist()
    sheets, pixels = [], 0
    for each, ground, window, has_labels in sorted((planned[index] for index in order), key=lambda plan: not plan[3]):
        if pixels > MOST_PIXELS:
            if has_labels:
                raise TrainingError(
                    tr(
                        "The labels cover more than {most_pixels:g} Mpx; use a part, or coarser pixels.",
                        most_pixels=MOST_PIXELS / 1e6,
                    )
                )
            break
        if sheet := _cut(each, ground, window, detector, math.ceil(margin_px / step) * step):
            sheets.append((each, sheet))
            pixels += math.prod((*detector.bands, *window.shape))
    placed = _placed(sheets, resolution_m)
    return window_sheets(placed, detector) if detector.gives == "tiles" else placed


def picture_sheets(items: Sequence[Labelled], detector: Detector) -> list[Sheet]:
    """Each picture is scaled so that its short side is one window."""
    sheets = []
    for item in sorted(items, key=lambda item: _naturally(item.uris[0])):
        try:
            photo = read_photo(Path(item.uris[0]), detector.window_px, detector.reads == "rgb")
        except RasterError as error:
            raise RasterError(tr("A picture cannot be read: {error}; remove or replace it.", error=error)) from error
        window = Window(0, 0, *photo.pixels.shape[:-3:-1])
        sheets.append(Sheet(photo.path.name, photo.pixels, window, window, None, item.marks, photo.digest, item.part))
    return sheets


def _known_ground(raster: Opened) -> Any:
    """What is labelled completely, and what each decided label covers."""
    marks = raster.marks
    decided = marks.shapes[marks.confidence != UNSURE]
    loose = decided[~shapely.covers(raster.complete, decided)]
    return polygons_of(shapely.union_all([raster.complete, *loose]).intersection(raster.source.footprint))


def _cut(raster: Opened, ground: Any, window: Window, detector: Detector, margin_px: int) -> Sheet | None:
    resolution_m = detector.resolution_m
    context = context_of(window, raster.source, detector, margin_px)
    image = raster.source.read(context, resolution_m)
    shown = shows_ground(image[(..., *window.slices_in(context))], detector)
    frame = shapely.box(*context.bounds(resolution_m))
    around = ground.intersection(frame)
    ground = polygons_of(around.intersection(ground_with_data(shown, window, resolution_m)))
    if ground.is_empty:
        return None
    labels = raster.marks[shapely.intersects(frame, raster.marks.shapes)]
    if detector.gives in ("points", "boxes"):  # each belongs to the sheet that holds its centre
        own = window.holds(labels.centres, resolution_m) | (labels.confidence == FALSE)
        labels = replace(labels, confidence=np.where(own, labels.confidence, UNSURE))
    elif detector.gives == "regions":
        labels = labels.with_shapes(shapely.intersection(labels.shapes, frame))
    return Sheet(raster.source.coarsest.name, image, context, window, ground, labels, "", raster.part, around)


def _placed(sheets: list[tuple[Opened, Sheet]], resolution_m: float) -> list[Sheet]:
    """Sheets that overlap on the ground, or are copies, get one place. Bare pictures go by their names."""
    same = DisjointSet(range(len(sheets)))
    first: dict[str, int] = {}
    for index, (_, sheet) in enumerate(sheets):
        same.merge(index, first.setdefault(hashlib.sha256(sheet.image.tobytes()).hexdigest(), index))
    mapped = [index for index, (raster, _) in enumerate(sheets) if raster.source.space.wkt]
    order = sorted(
        set(range(len(sheets))) - set(mapped),
        key=lambda i: (_naturally(sheets[i][0].source.uris[0]), sheets[i][1].window.top, sheets[i][1].window.left),
    )
    if mapped:
        metric = sheets[mapped[0]][0].source.metric
        frames = [sheets[i][0].source.metric.shapes_to(metric, sheets[i][1].ground.envelope) for i in mapped]
        inner = shapely.buffer(frames, -4 * resolution_m)
        for one, other in shapely.STRtree(inner).query(inner, "intersects").T:
            same.merge(mapped[one], mapped[other])
        order += [mapped[index] for index in _by_halving(shapely.get_coordinates(shapely.centroid(frames)))]
    return [replace(sheets[index][1], place=f"sheet {same[index]}") for index in order]


def _by_halving(xy: Array) -> Array:
    """An order in which any run of places is compact."""
    order = np.lexsort(xy.T if np.ptp(xy[:, 1]) > np.ptp(xy[:, 0]) else xy.T[::-1])
    halves = np.array_split(order, 2)
    return order if len(xy) < 3 else np.concatenate([half[_by_halving(xy[half])] for half in halves])


def _naturally(name: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", name))]
