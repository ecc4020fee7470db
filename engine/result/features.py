"""What holds for features in any layer: identity, who counts, and what has changed."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from ..values import OPERATING_CONFIDENCE, Array
from .schema import VISIT, split_name
from .table import Row, Table

STANDING = ("status", "confidence", "superseded")


def new_identities(table: Table, count: int) -> list[Row]:
    first = table.next_fid()
    return [
        {"fid": fid, "uuid": str(uuid.uuid4()), "site_code": site_code(table, fid)}
        for fid in range(first, first + count)
    ]


def site_code(table: Table, fid: int) -> str:
    """Q12 for a qanat point, QL3 for a line, QA7 for an area, BG2 for a gap between beacons."""
    detector, kind = split_name(table.name)
    return f"{detector[0].upper()}{ {'points': '', 'lines': 'L', 'polygons': 'A', 'gaps': 'G'}[kind] }{fid}"


def is_shown(row: Row, min_confidence: float = OPERATING_CONFIDENCE) -> bool:
    """Decided features show at any confidence; superseded ones never do."""
    return not row["superseded"] and (row["status"] != "pending" or (row["confidence"] or 0) >= min_confidence)


def stands(row: Row, min_confidence: float = OPERATING_CONFIDENCE) -> bool:
    return row["status"] != "rejected" and is_shown(row, min_confidence)


def holds_work(row: Row) -> bool:
    return row["status"] != "pending" or any(row[name] for name in ("note", "survives", *VISIT))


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


def renewal(row: Row, values: Row) -> Row:
    """Like `changes`, for what a new run says. A confidence that was learnt from the review stays."""
    if row.get("original_confidence") is not None and "confidence" in values:
        values = values | {"original_confidence": values["confidence"], "confidence": row["confidence"]}
    return changes(row, values)


def shape_digest(shape: Any) -> str:
    """Stored as `linked_shape`: once a shape's differs, the user has changed it."""
    return hashlib.sha256(shape.wkb).hexdigest()[:12]


def has_linked_shape(row: Row) -> bool:
    return bool(row["linked_shape"] == shape_digest(row["geometry"]))


def linked(shape: Any) -> Row:
    return {"geometry": shape, "linked_shape": shape_digest(shape)}
