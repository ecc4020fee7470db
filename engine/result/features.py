"""What holds for features in any layer: identity, who counts, and measurements that follow edits."""

from __future__ import annotations

import os
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..geo import polygons_of
from ..values import OPERATING_CONFIDENCE, Array
from .file import Result, editing
from .schema import split_name
from .table import Row, Table

STANDING = ("status", "confidence", "superseded")


def new_identities(table: Table, count: int) -> list[Row]:
    first = table.next_fid()
    return [
        {"fid": fid, "uuid": str(uuid.uuid4()), "site_code": site_code(table, fid)}
        for fid in range(first, first + count)
    ]


def site_code(table: Table, fid: int) -> str:
    """Q12 for a qanat point, QL3 for a line, QA7 for an area."""
    detector, kind = split_name(table.name)
    return f"{detector[0].upper()}{ {'points': '', 'lines': 'L', 'polygons': 'A'}[kind] }{fid}"


def is_shown(row: Row, min_confidence: float = OPERATING_CONFIDENCE) -> bool:
    """Decided features show at any confidence; superseded ones never do."""
    return not row["superseded"] and (row["status"] != "pending" or (row["confidence"] or 0) >= min_confidence)


def stands(row: Row, min_confidence: float = OPERATING_CONFIDENCE) -> bool:
    return row["status"] != "rejected" and is_shown(row, min_confidence)


def geometries(rows: Sequence[Row]) -> Array:
    return np.array([row["geometry"] for row in rows], object)


def centres(shapes: Any) -> Array:
    """A place on each shape."""
    return shapely.get_coordinates(shapely.point_on_surface(np.asarray(shapes, object)))


def located(table: Table, fields: Sequence[str] = (), **equal: Any) -> list[Row]:
    """The rows that have a geometry."""
    return [row for row in table.rows(fields and [*fields, "geometry"], **equal) if row["geometry"] is not None]


def changes(row: Row, values: Row) -> Row:
    """The part of `values` that is new to `row`, ready for `Table.update`."""
    return {"fid": row["fid"]} | {name: value for name, value in values.items() if row[name] != value}


def tidy(result: Result, fids: Collection[int] | None = None) -> None:
    """Catch up with edits made by other tools: to all features, or to those with these `fids`."""
    only = {} if fids is None else {"fid": list(fids)}
    for table in result.feature_tables():
        _adopt(result, table, only)
        kind = split_name(table.name)[1]
        if kind != "points":
            name, measure = (
                ("length_m", result.space.lengths_m) if kind == "lines" else ("area_m2", result.space.areas_m2)
            )
            rows = located(table, [name], **only)
            values = measure(geometries(rows)).round(2).tolist()
            table.update(changes(row, {name: value}) for row, value in zip(rows, values, strict=True))
        if kind == "polygons":
            detector = split_name(table.name)[0]
            draw_outlines(result, detector, **({} if fids is None else {"uuid": _outdated(result, detector, fids)}))


def _outdated(result: Result, detector: str, fids: Collection[int]) -> set[str]:
    """The outlines whose points are among `fids`, or gone."""
    points = result.table(f"{detector}_points").rows(["uuid"])
    outlined = {row["uuid"] for row in result.table(f"{detector}_polygons").rows(["uuid"])}
    return {row["uuid"] for row in points if row["fid"] in fids} | (outlined - {row["uuid"] for row in points})


def tidy_file(path: Path, fids: Collection[int] | None = None) -> None:
    """A read-only file is left as it is."""
    if os.access(path, os.W_OK):
        with editing(path) as result:
            tidy(result, fids)


def _adopt(result: Result, table: Table, only: dict[str, Any]) -> None:
    """Complete features that were drawn, pasted or split by hand."""
    detector, kind = split_name(table.name)
    run = result.detectors()[detector]
    blank = {
        "class": run["line_class" if kind == "lines" else "detector_class"],
        "confidence": 1.0,
        "status": "accepted",
        "origin": "manual",
    }
    rows = table.rows(["uuid", "site_code", "run_id", *blank], **only)
    peers = table.rows(["uuid"], uuid=[row["uuid"] for row in rows]) if only else rows
    first_with = {row["uuid"]: row["fid"] for row in sorted(peers, key=lambda row: -row["fid"])}
    updates = []
    for row in rows:
        values = {name: value for name, value in blank.items() if row[name] in (None, "")}
        if not row["uuid"] or first_with[row["uuid"]] != row["fid"]:
            values |= {"uuid": str(uuid.uuid4()), "origin": "manual"}
        if "uuid" in values or not row["site_code"]:
            values |= {"site_code": site_code(table, row["fid"]), "run_id": row["run_id"] or run["run_id"]}
        if values:
            updates.append(changes(row, values))
    table.update(updates)


def draw_outlines(result: Result, detector: str, **equal: Any) -> None:
    """Give each point a circle of its diameter with the same uuid. Reshaped outlines keep their shape."""
    polygons = result.table(f"{detector}_polygons")
    points = [row for row in located(result.table(f"{detector}_points"), **equal) if row["diameter_m"]]
    xy = centres(geometries(points))
    metric = result.space.metric_near(xy)
    radii_m = np.array([row["diameter_m"] for row in points]) / 2
    circles = shapely.buffer(shapely.points(result.space.to(metric, xy)), radii_m, quad_segs=6)
    circles = metric.shapes_to(result.space, circles)
    outlines = {row["uuid"]: row for row in located(polygons, **equal)}
    drawn = geometries(list(outlines.values()))
    is_circle = dict(zip(outlines, _is_circle(result.space.shapes_to(metric, drawn)), strict=True))
    shared = [name for name in polygons.fields if points and name in points[0]]
    added, changed = [], []
    for point, circle, area_m2 in zip(points, circles, result.space.areas_m2(circles).round(2), strict=True):
        values = {name: point[name] for name in shared}
        if is_circle.get(point["uuid"], True):
            values |= {"geometry": polygons_of(circle), "area_m2": area_m2}
        if point["uuid"] in outlines:
            changed.append(changes(outlines.pop(point["uuid"]), values))
        else:
            added.append(values)
    polygons.update(changed)
    polygons.insert(added)
    polygons.delete(row["fid"] for key, row in outlines.items() if is_circle[key])  # their points are gone


def _is_circle(shapes_m: Array) -> Array:
    """Whether each is still the regular 24-gon that `draw_outlines` made."""
    roundness = shapely.area(shapes_m) / shapely.length(shapes_m) ** 2 * 96 * np.tan(np.pi / 24)
    return (shapely.get_num_coordinates(shapes_m) == 25) & (roundness > 1 - 1e-4)
