"""One layer of a result held in memory, so that queues and counts are instant."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..errors import ResultError
from ..geo import Space
from ..language import tr
from ..result.features import centres, geometries, located
from ..result.file import reading
from ..result.runs import sources
from ..result.schema import COVERAGE, FIELD_CHANGES, MISSED, RUNS, SAMPLE, share_names, split_name
from ..result.table import Row
from ..result.warp import correction
from ..values import OPERATING_CONFIDENCE, STATUSES, Array
from .decisions import Step

_FIELDS = "uuid site_code class confidence status bulk origin note run_id superseded known register_id survives"
_MEASUREMENTS = ("diameter_m", "height_m", "length_m", "area_m2", "line_uuid", "line_order", "picture", "reason")
_NARROWEST_VIEW_M = 80


class Catalogue:
    """Features are addressed by their place in `rows`. By default the layer is the file's first."""

    def __init__(self, path: Path, layer: str | None = None) -> None:
        with reading(path) as result:
            self.feature_layers = [table.name for table in result.feature_tables()]
            if not self.feature_layers:
                raise ResultError(tr("{name} holds no finished run; detect into it first.", name=path.name))
            others = (*(f"{name}_photos" for name in result.detectors()), MISSED.name, COVERAGE.name)
            self.map_layers = [name for name in (*self.feature_layers, *others) if result.has(name)]
            self.layer = layer or self.feature_layers[0]
            self.detector, self.kind = split_name(self.layer)
            table = result.table(self.layer)
            self.run = result.detectors()[self.detector]
            self.shares = share_names(self.run) if "picture" in table.fields else {}
            fields = [
                *_FIELDS.split(),
                *self.shares.values(),
                *(name for name in _MEASUREMENTS if name in table.fields),
            ]
            self.rows = [row for row in located(table, fields) if not row["superseded"] and row["uuid"]]
            self.space = result.space
            self.runs = {run["run_id"]: run for run in result.rows(RUNS)}
            self.sample = result.rows(SAMPLE, layer=self.layer)
            self.conflicts = len(result.rows(FIELD_CHANGES, state="conflict"))
            self._onto_imagery = {key: correction(result, key, inverse=True) for key in sources(result)}
            shafts = self.rows
            if self.kind != "points" and self.run["line_class"]:
                shafts = result.table(f"{self.detector}_points").rows(
                    ["uuid", "line_uuid", "line_order", "status", "bulk"]
                )
        self._shafts = {row["uuid"]: row for row in shafts}
        self._tabulate()
        self._metric = self.space.metric_near(self._xy)

    def apply(self, step: Step) -> None:
        """Mirror a change that has been saved."""
        for key, values in step.values.get(f"{self.detector}_points", {}).items():
            self._shafts.get(key, {}).update(values or {})
        changed = step.values.get(self.layer, {})
        if step.adds_or_removes:
            self.rows = [row for row in self.rows if row["uuid"] not in changed] + list(filter(None, changed.values()))
            self._tabulate()
            return
        for key in changed.keys() & self.index.keys():
            row = self.rows[self.index[key]]
            row.update(changed[key] or {})
            self._status[self.index[key]] = row["status"]

    def counts(self, min_confidence: float) -> dict[str, int]:
        decided = {status: int((self._status == status).sum()) for status in STATUSES}
        return decided | {"pending": int(self._waiting(min_confidence).sum())}

    def queue(self, name: str, min_confidence: float, extent: Any = None) -> list[int]:
        """`name` is an order of the pending (confident, uncertain, line, extent), sample, or another status."""
        if name == "sample":
            drawn = (self.index.get(row["feature_uuid"]) for row in self.sample)
            return [place for place in drawn if place is not None and self.is_open(place, name)]
        places = np.flatnonzero(self._status == name if name in STATUSES else self._waiting(min_confidence))
        if name == "extent":
            places = places[shapely.intersects_xy(extent, *self._xy[places].T)]
        confidence = self.confidence[places]
        rank = np.abs(confidence - OPERATING_CONFIDENCE) if name == "uncertain" else -confidence
        ordered: list[int] = places[np.argsort(rank, kind="stable")].tolist()
        return self._along_lines(ordered) if name == "line" else ordered

    def is_open(self, place: int, queue: str) -> bool:
        """Whether a feature still belongs in a queue."""
        if queue == "sample":
            return not decided_singly(self.rows[place])
        return bool(self.rows[place]["status"] == (queue if queue in STATUSES else "pending"))

    def pending_from(self, min_confidence: float) -> list[str]:
        return [self.rows[place]["uuid"] for place in np.flatnonzero(self._waiting(min_confidence))]

    def whole_line(self, place: int) -> list[str]:
        """The line that a feature is or lies on, and its shafts, except those already judged one by one."""
        line = self.rows[place]["uuid"] if self.kind == "lines" else self._shaft(place).get("line_uuid")
        if line is None:
            return []
        return [
            line,
            *(key for key, row in self._shafts.items() if row.get("line_uuid") == line and not decided_singly(row)),
        ]

    def run_of(self, place: int) -> Row:
        return self.runs.get(self.rows[place]["run_id"]) or self.runs[max(self.runs)]

    def view(self, place: int, on_imagery: bool = False) -> tuple[Space, Array, float]:
        """A space, and in it the centre and width of a square that shows the feature among its neighbours."""
        row, xy = self.rows[place], self._xy[[place]]
        space = self._metric if self.space.wkt else self.space
        width = max(6 * (row.get("diameter_m") or 0), _NARROWEST_VIEW_M) / space.metres_per_unit
        if self.kind != "points":
            frame = row["geometry"].envelope
            xy = shapely.get_coordinates(frame.centroid)
            west, south, east, north = self.space.shapes_to(space, frame).bounds
            width = max(width, 1.3 * (east - west), 1.3 * (north - south))
        if on_imagery:
            xy = self._onto_imagery[self.run_of(place)["source_id"]](xy)
        return space, self.space.to(space, xy)[0], width

    def _tabulate(self) -> None:
        self.index = {row["uuid"]: place for place, row in enumerate(self.rows)}
        self.confidence = np.array([row["confidence"] or 0 for row in self.rows], float)
        self._xy = centres(geometries(self.rows))
        self._status = np.array([row["status"] or "pending" for row in self.rows], "U8")

    def _shaft(self, place: int) -> Row:
        return self._shafts.get(self.rows[place]["uuid"], {})

    def _along_lines(self, places: list[int]) -> list[int]:
        """Lines come in the order of their best shaft, and shafts on no line come last."""
        lines: dict[str | None, list[int]] = defaultdict(list)
        for place in places:
            lines[self._shaft(place).get("line_uuid")].append(place)
        loose = lines.pop(None, [])
        along = (sorted(line, key=lambda place: self._shaft(place)["line_order"] or 0) for line in lines.values())
        return [place for line in along for place in line] + loose

    def _waiting(self, min_confidence: float) -> Array:
        return (self._status == "pending") & (self.confidence >= min_confidence)


def decided_singly(row: Row) -> bool:
    return row["status"] != "pending" and not row["bulk"]
