"""Scoring a result against a layer of labels, or a detector against labels in any form."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from .detector import Detector
from .errors import VectorError
from .labels.layers import marks_of
from .labels.marks import FALSE, UNSURE, Marks, Sheet
from .labels.read import LabelSource, read_labels
from .labels.sheets import cut_sheets, is_picture, open_labelled, picture_sheets
from .labels.trial import try_on
from .language import tr
from .metrics import Case
from .result.features import geometries, located
from .result.file import reading
from .result.runs import searched_ground
from .result.schema import classes_of
from .session import Session
from .values import class_name
from .vectors import Shapes


def compare(path: Path, labels: Shapes | None, detector: str | None = None) -> Case:
    """The model's points, whatever was decided on them, beside the labels on searched ground."""
    return compare_result(path, labels, detector, as_points=True)[1]


def compare_result(
    path: Path, labels: Shapes | None, detector: str | None, as_points: bool = False
) -> tuple[str, Case]:
    """Returns how they are to be scored: as points if the labels are points, otherwise as boxes or regions."""
    marks = marks_of(labels) if labels is not None else Marks.of()
    with reading(path) as result:
        run = result.only_detector(detector)
        name, space, ground = run["detector"], result.space, searched_ground(result, run["detector"])
        is_points = as_points or run["gives"] == "points" or not shapely.get_dimensions(marks.shapes).any()
        kind = "points" if is_points and result.has(f"{name}_points") else "polygons"
        rows = located(result.table(f"{name}_{kind}"), ["class", "confidence", "superseded"], origin="model")
    rows = [row for row in rows if not row["superseded"]]
    metric = space.metric_near(shapely.get_coordinates(ground))
    ground = space.shapes_to(metric, ground)
    shapes = shapely.make_valid(space.shapes_to(metric, geometries(rows)))
    found = Marks.of(shapes, [class_name(row["class"]) for row in rows], [row["confidence"] for row in rows])
    gives = "points" if is_points else "boxes" if run["gives"] == "boxes" else "regions"
    if labels is not None and len(marks):
        marks = marks.with_shapes(space.shapes_to(metric, replace(labels, geometries=marks.shapes).within(space)))
        searched = shapely.intersects(
            ground.buffer(0.01), marks.shapes if gives == "regions" else shapely.centroid(marks.shapes)
        )
        if not searched.any():
            raise VectorError(tr("No label of {name} lies on searched ground; check its CRS.", name=labels.name))
        classes = classes_of(run)
        names = np.where((marks.classes == "") | (len(classes) == 1), classes[0], marks.classes)
        marks = Marks(marks.shapes, names, np.where(searched, marks.confidence, UNSURE))
    return gives, Case(found, marks, ground)


def try_detector(detector: Detector, source: LabelSource, how: dict[str, Any]) -> list[Case]:
    return try_on(Session(detector), sheets_for(detector, source, how))


def sheets_for(detector: Detector, source: LabelSource, how: dict[str, Any]) -> list[Sheet]:
    """Of the part that the labels' folders call the test, or else of all of them. `how` is for `Source`."""
    items = read_labels(source).items
    items = [item for item in items if item.part == "test"] or items
    pictures, rasters = [*filter(is_picture, items)], [item for item in items if not is_picture(item)]
    if pictures and detector.gives != "tiles":
        raise VectorError(
            tr("A folder for each class can score only a classifier; {name} needs placed labels.", name=detector.name)
        )
    opened = [
        open_labelled(item, how | {"reads": detector.reads, "as_pictures": bool(detector.foreign)}) for item in rasters
    ]
    if any(each.complete.is_empty for each in opened) and not any(FALSE in item.marks.confidence for item in items):
        raise VectorError(
            tr("Nothing says where labelling is complete, so no detection could be false; give that area.")
        )
    return picture_sheets(pictures, detector) + cut_sheets(
        opened, detector, detector.feature_size_m / 2, detector.halo_px
    )
