"""A polygon and its point or centre line are one feature with one uuid. What is typed into either reaches both."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from .features import changes
from .file import Result
from .schema import DECISION, FEATURE, VISIT
from .table import Row

_SHARED = (*DECISION, "note", "survives", *VISIT)


def twin_of(row: Row) -> Row:
    """The values with which the other half of a feature starts."""
    return {name: row[name] for name in FEATURE}


def share_values(result: Result, uuids: Collection[str] | None = None) -> None:
    """Three ways, against the values that the two last agreed on. If both changed, both stay."""
    only: dict[str, Any] = {} if uuids is None else {"uuid": list(uuids)}
    for detector in result.detectors():
        if not result.has(f"{detector}_polygons"):
            continue
        table = result.table(f"{detector}_polygons")
        polygons = {row["uuid"]: row for row in table.rows(["uuid", "linked_values", *_SHARED], **only)}
        for other in (result.table(name) for kind in ("points", "lines") if result.has(name := f"{detector}_{kind}")):
            pairs = [
                (polygons[row["uuid"]], row)
                for row in other.rows(["uuid", *_SHARED], **only)
                if row["uuid"] in polygons
            ]
            agreed = [_agree(polygon, twin) for polygon, twin in pairs]
            table.update(
                changes(polygon, values | kept) for (polygon, _), (values, kept) in zip(pairs, agreed, strict=True)
            )
            other.update(changes(twin, values) for (_, twin), (values, _) in zip(pairs, agreed, strict=True))


def _agree(polygon: Row, twin: Row) -> tuple[Row, Row]:
    """The values for both, and the polygon's record of them."""
    before = {"status": "pending"} | json.loads(polygon["linked_values"] or "{}")
    values = {}
    for name in _SHARED:
        news = {polygon[name], twin[name]} - {before.get(name)}
        if len(news) == 1:
            values[name] = news.pop()
    record = {name: value for name, value in (before | values).items() if value not in (None, "pending")}
    return values, {"linked_values": json.dumps(record, ensure_ascii=False) if record else None}
