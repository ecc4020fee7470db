"""Moving what was found on misplaced film to where it really is."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import shapely

from ..errors import ResultError
from ..language import tr
from ..values import Array
from .features import geometries, has_linked_shape, linked, located
from .file import Result, editing, now
from .merge import observed_xy
from .runs import sources
from .schema import CORRECTIONS, COVERAGE, FIELD_CHANGES, OBSERVATIONS, OBSERVED_REGIONS, RUNS
from .tidy import tidy
from .warp import Move, fit_warp, inverse_warp


def correct(path: Path, source_id: int, control_points: Array) -> None:
    """Each control point is (x, y) as mapped and (x, y) as it should be, in the result's CRS.

    One point shifts; two also turn and scale; more warp, as a thin-plate spline through them all.
    """
    with editing(path) as result:
        if source_id not in sources(result):
            raise ResultError(
                tr(
                    "{name} has no source {source_id}; see source_id in its table runs.",
                    name=path.name,
                    source_id=source_id,
                )
            )
        _move_source(result, source_id, fit_warp(result.space, control_points))
        row = {"source_id": source_id, "control_points": json.dumps(control_points.tolist()), "made_at": now()}
        result.ensure(CORRECTIONS).insert([row])


def undo_correction(path: Path, source_id: int) -> None:
    with editing(path) as result:
        made = result.rows(CORRECTIONS, source_id=source_id)
        if not made:
            raise ResultError(tr("This imagery has no correction to undo."))
        _move_source(result, source_id, inverse_warp(result.space, np.array(json.loads(made[-1]["control_points"]))))
        result.table(CORRECTIONS.name).delete([made[-1]["fid"]])


def _move_source(result: Result, source_id: int, move: Move) -> None:
    runs = [run["run_id"] for run in result.rows(RUNS, source_id=source_id)]
    # A position taken in the field is already true.
    surveyed = {row["feature_uuid"] for row in result.rows(FIELD_CHANGES, field="geometry", state="taken")}
    tidy(result)
    others = (result.table(layout.name) for layout in (COVERAGE, OBSERVED_REGIONS) if result.has(layout.name))
    for table in (*result.feature_tables(), *others):
        rows = [row for row in located(table, run_id=runs) if row.get("uuid") not in surveyed]
        table.update(
            {"fid": row["fid"], "geometry": shape}
            | (linked(shape) if "linked_shape" in row and has_linked_shape(row) else {})
            for row, shape in zip(rows, shapely.transform(geometries(rows), move), strict=True)
        )
    observations = result.table(OBSERVATIONS.name)
    seen = observations.rows(["x", "y"], source_id=source_id)
    moved = move(observed_xy(seen))
    observations.update(row | {"x": x, "y": y} for row, (x, y) in zip(seen, moved, strict=True))
    tidy(result)
