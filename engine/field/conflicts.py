"""Field changes that wait for a person to choose between them and the office's."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import shapely

from ..language import tr
from ..result.file import Result, editing, now, reading
from ..result.schema import FIELD_CHANGES
from ..result.table import Row
from ..result.tidy import tidy

# Changes to a feature as a whole stand under these names in place of a field's.
ADDED, DELETED, RESTORED = "(added)", tr("(deleted in the field)"), tr("(deleted in the office)")


def open_conflicts(path: Path) -> list[Row]:
    with reading(path) as result:
        return result.rows(FIELD_CHANGES, state="conflict")


def sides(conflict: Row) -> tuple[str, str]:
    """The office's value and the field's, for people to read."""
    if conflict["field"] == DELETED:
        return "keep", "reject"
    if conflict["field"] == RESTORED:
        return tr("leave deleted"), tr("bring back")
    office, field = (json.loads(conflict[name]) for name in ("office_value", "field_value"))
    if conflict["field"] == "geometry":
        office, field = (shapely.to_wkt(shapely.from_wkb(value), 6)[:70] for value in (office, field))
    return str(office if office is not None else "(empty)"), str(field if field is not None else "(empty)")


def resolve(path: Path, change_ids: Collection[str], take_field: bool) -> None:
    """The side that is not chosen stays on record in `field_changes`."""
    with editing(path) as result:
        for change in result.rows(FIELD_CHANGES, change_id=list(change_ids), state="conflict"):
            if take_field:
                take(result, change)
            result.table(FIELD_CHANGES.name).assign({"state": "taken" if take_field else "declined"}, fid=change["fid"])
        tidy(result)


def take(result: Result, change: Row) -> None:
    """Apply one change from the field. A deletion there only ever rejects here."""
    table = result.table(change["layer"])
    field, value = change["field"], json.loads(change["field_value"])
    current = table.rows(["uuid"], uuid=change["feature_uuid"])
    values: dict[str, Any] = value if field in (ADDED, RESTORED) else {field: value}
    if field == DELETED:
        values = {"status": "rejected"}
    if "status" in values and field != RESTORED:
        values |= {"reviewer": f"field ({change['file']})", "reviewed_at": now(), "bulk": False}
    if "geometry" in values:
        values["geometry"] = shapely.from_wkb(values["geometry"])
    if current:
        table.update([values | {"fid": current[0]["fid"], "superseded": False}])
    elif field in (ADDED, RESTORED):
        table.insert([values])
