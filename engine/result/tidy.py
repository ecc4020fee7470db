"""Catching up with edits that other tools made to a result."""

from __future__ import annotations

import os
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .features import changes, geometries, located, site_code
from .field_systems import draw_centre_lines, number_field_systems
from .file import Result, editing
from .outlines import draw_circles, follow_outlines
from .schema import has_twins, split_name, usual_class
from .table import Row, Table
from .twins import share_values


def tidy(result: Result, uuids: Collection[str] | None = None) -> None:
    """Complete new features, and let twins and measurements follow: of all features, or of those named."""
    only: dict[str, Any] = {} if uuids is None else {"uuid": list(uuids)}
    for table in result.feature_tables():
        _adopt(result, table, only)
    for detector, run in result.detectors().items():
        if not result.has(f"{detector}_polygons"):
            continue
        if run["gives"] == "points":
            draw_circles(result, run, only)
        elif has_twins(run):
            follow_outlines(result, run, only)
        if _has_banks(result, run):
            draw_centre_lines(result, run, only)
    share_values(result, uuids)
    for table in result.feature_tables():
        for name, measure in (("length_m", result.space.lengths_m), ("area_m2", result.space.areas_m2)):
            if name in table.fields and split_name(table.name)[1] != "points":
                rows = located(table, [name], **only)
                values = measure(geometries(rows)).round(2).tolist()
                table.update(changes(row, {name: value}) for row, value in zip(rows, values, strict=True))
    for run in result.detectors().values():
        if not only and _has_banks(result, run):
            number_field_systems(result, run)


def tidy_file(path: Path) -> None:
    """A read-only file is left as it is."""
    if os.access(path, os.W_OK):
        with editing(path) as result:
            tidy(result)


def _has_banks(result: Result, run: Row) -> bool:
    return run["gives"] == "regions" and has_twins(run) and result.has(f"{run['detector']}_polygons")


def _adopt(result: Result, table: Table, only: dict[str, Any]) -> None:
    """Complete features that were drawn, pasted or split by hand."""
    detector, kind = split_name(table.name)
    run = result.detectors()[detector]
    blank = {"class": usual_class(run, kind), "confidence": 1.0, "status": "accepted", "origin": "manual"}
    # A copy is no longer linked to its original's twin.
    unlinked = {name: None for name in ("linked_shape", "linked_values") if name in table.fields}
    taken, updates = set(), []
    for row in table.rows(["uuid", "site_code", "run_id", *blank, *unlinked], **only):
        values = {name: value for name, value in blank.items() if row[name] in (None, "")}
        if not row["uuid"] or row["uuid"] in taken:
            values |= {"uuid": str(uuid.uuid4()), "origin": "manual"} | unlinked
        taken.add(row["uuid"])
        if "uuid" in values or not row["site_code"]:
            values |= {"site_code": site_code(table, row["fid"]), "run_id": row["run_id"] or run["run_id"]}
        if values:
            updates.append(changes(row, values))
    table.update(updates)
