"""The features that an export takes, with what the field needs to know of each."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from ..errors import ResultError
from ..geo import Space, wgs84
from ..language import tr
from ..result.features import centres, geometries, holds_work, is_shown, located
from ..result.file import Result, reading
from ..result.lines import is_as_linked
from ..result.runs import IMAGERY
from ..result.schema import COVERAGE, RUNS, Layout, classes_of, feature_layout, has_twins, split_name, usual_class
from ..result.table import Row
from ..result.tidy import tidy_file
from ..values import EXPORTED_STATUSES, OPERATING_CONFIDENCE

ADDED_FIELDS = {"latitude": float, "longitude": float, "imagery_date": str, "position_error_m": float}
_INTERNAL_FIELDS = ("superseded", "linked_shape", "linked_values")


@dataclass(frozen=True)
class Layer:
    layout: Layout
    feature_class: str
    classes: list[str]  # those that the detector gives
    is_sites: bool  # whether it holds the detector's finds, and not their lines or outlines
    rows: list[Row]

    @property
    def name(self) -> str:
        return self.layout.name

    @property
    def kind(self) -> str:
        return split_name(self.name)[1]


@dataclass(frozen=True)
class Selection:
    result: Path
    space: Space
    layers: list[Layer]
    coverage: list[Row]

    def sites(self) -> list[tuple[Layer, list[Row]]]:
        """Each feature once: an outline is left out where its point or centre line stands for it."""
        others = {row["uuid"] for layer in self.layers if layer.kind != "polygons" for row in layer.rows}
        return [
            (layer, [row for row in layer.rows if layer.kind != "polygons" or row["uuid"] not in others])
            for layer in self.layers
        ]

    def require_georeferencing(self, product: str) -> None:
        if not self.space.wkt:
            raise ResultError(
                tr(
                    "{name} has no real georeferencing, so it has no WGS 84 positions for {product}; "
                    "georeference the imagery and detect again.",
                    name=self.result.name,
                    product=product,
                )
            )


def select(
    path: Path, statuses: Collection[str] = EXPORTED_STATUSES, min_confidence: float = OPERATING_CONFIDENCE
) -> Selection:
    """Rejected features are never taken, and pending ones only from `min_confidence` up."""
    wanted = set(statuses) - {"rejected"}
    tidy_file(path)
    with reading(path) as result:
        layers = []
        for table in result.feature_tables():
            detector, kind = split_name(table.name)
            rows = [row for row in located(table, status=wanted) if is_shown(row, min_confidence)]
            run = result.detectors()[detector]
            if kind == "lines" and run["line_class"]:
                shafts = result.table(f"{detector}_points").rows(["line_uuid", "status"])
                alive = {shaft["line_uuid"] for shaft in shafts if shaft["status"] != "rejected"}
                rows = [
                    row for row in rows if row["uuid"] in alive or row["status"] != "pending" or not is_as_linked(row)
                ]
            if kind == "gaps":
                gone = {row["uuid"] for row in result.table(f"{detector}_points").rows(["uuid"], status="rejected")}
                rows = [row for row in rows if holds_work(row) or not gone & {row["from_uuid"], row["to_uuid"]}]
            fields = {
                name: type_ for name, type_ in table.fields.items() if name not in _INTERNAL_FIELDS
            } | ADDED_FIELDS
            layout = replace(feature_layout(run, kind), fields=fields)
            is_sites = kind == "points" or (kind == "polygons" and not has_twins(run))
            layers.append(
                Layer(layout, usual_class(run, kind), classes_of(run), is_sites, _completed(result, rows, fields))
            )
        return Selection(path, result.space, layers, result.rows(COVERAGE))


def _completed(result: Result, rows: list[Row], fields: Collection[str]) -> list[Row]:
    runs = {run["run_id"]: run for run in result.rows(RUNS)}
    if result.space.wkt:
        for row, (x, y) in zip(rows, result.space.to(wgs84(), centres(geometries(rows))).tolist(), strict=True):
            row.update(longitude=round(x, 7), latitude=round(y, 7))
    for row in rows:
        row.update({name: runs.get(row["run_id"], {}).get(name) for name in IMAGERY})
        row["photo"] = None  # the pictures stay with the result
        row["picture"] = row.get("picture") and PureWindowsPath(row["picture"]).name  # which takes either slash
    return [{name: row.get(name) for name in (*fields, "geometry")} for row in rows]
