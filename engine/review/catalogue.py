"""One layer of a result held in memory, so that queues and counts are instant."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..result.correction import correction
from ..result.features import centres, geometries, located
from ..result.file import reading
from ..result.schema import RUNS, SAMPLE, split_name
from ..result.table import Row
from ..values import OPERATING_CONFIDENCE, STATUSES, Array

ORDERS = ("confident", "uncertain", "line", "extent", "sample")
_FIELDS = "uuid site_code class confidence status bulk origin note run_id superseded known register_id survives"
_MEASUREMENTS = ("diameter_m", "length_m", "area_m2", "line_uuid", "line_order")


class Catalogue:
    """Features are addressed by their place in `rows`."""

    def __init__(self, path: Path, layer: str) -> None:
        self.layer = layer
        self.detector, self.kind = split_name(layer)
        with reading(path) as result:
            table = result.table(layer)
            fields = [*_FIELDS.split(), *(name for name in _MEASUREMENTS if name in table.fields)]
            self.rows = [row for row in located(table, fields) if not row["superseded"] and row["uuid"]]
            self.space = result.space
            self.runs = {run["run_id"]: run for run in result.rows(RUNS)}
            self.onto_imagery = {run["source_id"]: correction(result, run["source_id"], True) for run in self.runs.values()}
            self.sample = result.rows(SAMPLE, layer=layer)
            points = f"{self.detector}_points"
            self._shafts = self.rows if layer == points else result.table(points).rows(["uuid", "line_uuid", "status", "bulk"])
        self.index = {row["uuid"]: place for place, row in enumerate(self.rows)}
        self.xy = centres(geometries(self.rows))
        self.confidence = np.array([row["confidence"] or 0 for row in self.rows], float)
        self._status = np.array([row["status"] or "pending" for row in self.rows], "U8")
        self._shafts_by_line: dict[str, list[Row]] = defaultdict(list)
        for row in self._shafts:
            self._shafts_by_line[row["line_uuid"]].append(row)

    def apply(self, values_by_uuid: Mapping[str, Row]) -> None:
        """Mirror a change that has been saved."""
        for key, values in values_by_uuid.items():
            if (place := self.index.get(key)) is not None:
                self.rows[place].update(values)
                self._status[place] = self.rows[place]["status"]

    def counts(self, min_confidence: float) -> dict[str, int]:
        decided = {status: int((self._status == status).sum()) for status in STATUSES}
        return decided | {"pending": int(self._waiting(min_confidence).sum())}

    def queue(self, order: str, min_confidence: float, extent: Any = None, status: str = "pending") -> list[int]:
        """The features with `status`; pending ones only from `min_confidence` up."""
        if order == "sample":
            drawn = (self.index.get(row["feature_uuid"]) for row in self.sample)
            return [place for place in drawn if place is not None and not decided_singly(self.rows[place])]
        places = np.flatnonzero(self._waiting(min_confidence) if status == "pending" else self._status == status)
        if order == "extent":
            places = places[shapely.intersects_xy(extent, *self.xy[places].T)]
        confidence = self.confidence[places]
        rank = np.abs(confidence - OPERATING_CONFIDENCE) if order == "uncertain" else -confidence
        ordered: list[int] = places[np.argsort(rank, kind="stable")].tolist()
        if order == "line":
            # Lines come in the order of their best shaft, and shafts on no line come last.
            lines: dict[str | None, list[int]] = defaultdict(list)
            for place in ordered:
                lines[self.rows[place].get("line_uuid")].append(place)
            loose = lines.pop(None, [])
            along = (sorted(line, key=lambda place: self.rows[place]["line_order"] or 0) for line in lines.values())
            return [place for line in along for place in line] + loose
        return ordered

    def pending_from(self, min_confidence: float) -> list[str]:
        return [self.rows[place]["uuid"] for place in np.flatnonzero(self._waiting(min_confidence))]

    def whole_line(self, place: int) -> list[str]:
        """The line that a feature is or lies on, and its shafts, except those already judged one by one."""
        row = self.rows[place]
        line = row["uuid"] if self.kind == "lines" else row.get("line_uuid")
        if line is None:
            return []
        return [line, *(shaft["uuid"] for shaft in self._shafts_by_line[line] if not decided_singly(shaft))]

    def _waiting(self, min_confidence: float) -> Array:
        return (self._status == "pending") & (self.confidence >= min_confidence)


def decided_singly(row: Row) -> bool:
    return row["status"] != "pending" and not row["bulk"]
