"""Labels in a vector layer, or in the decisions of a reviewed result."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from ..errors import ResultError, VectorError
from ..language import tr
from ..result.features import geometries, is_shown, located
from ..result.file import Result, reading
from ..result.runs import is_on_photos, reading_of
from ..result.schema import RUNS
from ..result.table import Row
from ..result.tidy import tidy_file
from ..result.warp import correction
from ..values import class_name
from ..vectors import Shapes
from .labelled import Labelled, LabelSet
from .marks import FALSE, REAL, UNSURE, Marks

IGNORE_FIELDS = ("ignore", "on_edge")

_CLASS_FIELDS = ("class", "label", "category")
_STATES = {"accepted": REAL, "rejected": FALSE, "unsure": UNSURE, "pending": UNSURE}


def marks_of(layer: Shapes, class_field: str = "") -> Marks:
    """In the layer's own space. A `status` field counts as it does in a result."""
    rows = [{key.lower(): value for key, value in row.items()} for row in layer.attributes]
    if class_field and rows and class_field.lower() not in rows[0]:
        raise VectorError(
            tr(
                "{name} has no field {class_field}; choose one of {names}.",
                name=layer.name,
                class_field=class_field,
                names=", ".join(rows[0]) or "none",
            )
        )
    field = class_field.lower() or next((name for name in _CLASS_FIELDS if rows and name in rows[0]), "")
    states = [
        UNSURE
        if any(row.get(name) in (1, "true", "True") for name in IGNORE_FIELDS)
        else _STATES.get(row.get("status", ""), REAL)
        for row in rows
    ]
    marks = Marks.of(shapely.make_valid(layer.geometries), [class_name(row.get(field)) for row in rows], states)
    single = shapely.get_type_id(marks.shapes) != shapely.GeometryType.MULTIPOINT
    points, owner = shapely.get_parts(marks.shapes[~single], return_index=True)
    return Marks.joined([marks[single], marks[~single][owner].with_shapes(points)])


def suggested_kind(items: Sequence[Labelled]) -> str:
    marks = Marks.joined([item.marks for item in items])
    if shapely.get_dimensions(marks.shapes).any():
        return "regions"
    return "points" if len(set(marks.real.classes)) <= 1 else "boxes"


def read_review(path: Path, detector: str, complete: bool | Shapes) -> LabelSet:
    """Accepted features are examples and rejected ones counter-examples. The pending are neither."""
    tidy_file(path)
    with reading(path) as result:
        run = result.only_detector(detector)
        runs = result.rows(RUNS, detector=run["detector"])
        source_of = {row["run_id"]: row["source_id"] for row in runs}
        items = [
            _on_source(result, each, source_of, complete)
            for each in {row["source_id"]: row for row in runs if not is_on_photos(row)}.values()
        ]
        if any(map(is_on_photos, runs)):
            rows = result.table(f"{run['detector']}_points").rows(status=("accepted", "rejected"))
            items += [_photo(row, run) for row in rows if row["picture"]]
        if not any(len(item.marks) > len(item.marks.unsure) for item in items):
            raise ResultError(tr("Nothing in {name} has been accepted or rejected; review it first.", name=path.name))
        return LabelSet(path.name, run["gives"], items, detector_hash=run["detector_hash"])


def _on_source(result: Result, run: Row, source_of: dict[int, int], complete: bool | Shapes) -> Labelled:
    """What other imagery showed may not show on this, so it is unknown here."""
    is_point = run["gives"] == "points"
    table = result.table(f"{run['detector']}_{'points' if is_point else 'polygons'}")
    rows = [row for row in located(table) if is_shown(row) or row["status"] != "pending"]
    shapes = geometries(rows)
    if is_point and rows:
        metric = result.space.metric_near(shapely.get_coordinates(shapes))
        usual_m = np.median([row["diameter_m"] for row in rows if row["diameter_m"]] or [15])
        radii_m = np.array([row["diameter_m"] or usual_m for row in rows]) / 2
        shapes = metric.shapes_to(result.space, shapely.buffer(result.space.shapes_to(metric, shapes), radii_m))
    onto_imagery = correction(result, run["source_id"], inverse=True)
    states = [
        _STATES.get(row["status"], UNSURE) if source_of.get(row["run_id"]) == run["source_id"] else UNSURE
        for row in rows
    ]
    marks = Marks.of(
        shapely.make_valid(shapely.transform(shapes, onto_imagery)), [class_name(row["class"]) for row in rows], states
    )
    if isinstance(complete, Shapes):
        moved = shapely.transform(complete.within(result.space), onto_imagery)
        complete = Shapes(complete.name, result.space, moved, complete.attributes)
    how = reading_of(run) | {"reads": run["reads"]}
    return Labelled(run["source"].splitlines(), marks, result.space, complete, reading=how)


def _photo(row: Row, run: Row) -> Labelled:
    name = class_name(row["class"]) if row["status"] == "accepted" else run["background"]
    return Labelled([row["picture"]], Marks.of([None], name))
