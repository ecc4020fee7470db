"""Moving what was found on misplaced film to where it really is."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely
from scipy.interpolate import RBFInterpolator

from ..errors import ResultError
from ..geo import Space
from ..values import Array
from .features import geometries, located, tidy
from .file import Result, editing, now
from .lines import is_as_linked, shape_digest
from .merge import observed_xy
from .runs import sources
from .schema import CORRECTIONS, COVERAGE, FIELD_CHANGES, OBSERVATIONS, RUNS

Move = Callable[[Array], Array]


def correct(path: Path, source_id: int, control_points: Array) -> None:
    """Each control point is (x, y) as mapped and (x, y) as it should be, in the result's CRS.

    One point shifts; two also turn and scale; more warp, as a thin-plate spline through them all.
    """
    with editing(path) as result:
        if source_id not in sources(result):
            raise ResultError(f"{path.name} has no source {source_id}; see source_id in its table runs.")
        _move_source(result, source_id, _fit(result.space, control_points))
        row = {"source_id": source_id, "control_points": json.dumps(control_points.tolist()), "made_at": now()}
        result.ensure(CORRECTIONS).insert([row])


def undo_correction(path: Path, source_id: int) -> None:
    with editing(path) as result:
        made = result.rows(CORRECTIONS, source_id=source_id)
        if not made:
            raise ResultError("This imagery has no correction to undo.")
        _move_source(result, source_id, _inverse(result.space, np.array(json.loads(made[-1]["control_points"]))))
        result.table(CORRECTIONS.name).delete([made[-1]["fid"]])


def correction(result: Result, source_id: int, inverse: bool = False) -> Move:
    """From places on a source's imagery to places in the result, or back."""
    made = [np.array(json.loads(row["control_points"])) for row in result.rows(CORRECTIONS, source_id=source_id)]
    moves = [_inverse(result.space, p) for p in reversed(made)] if inverse else [_fit(result.space, p) for p in made]

    def move(xy: Array) -> Array:
        for step in moves:
            xy = step(xy)
        return xy

    return move


def _fit(space: Space, control_points: Array) -> Move:
    metric = space.metric_near(control_points[:, :2])
    mapped, true = space.to(metric, control_points[:, :2]), space.to(metric, control_points[:, 2:])
    shifts = true - mapped
    apart_m = np.linalg.norm(mapped[:, None] - mapped, axis=2)
    if (np.linalg.norm(shifts[:, None] - shifts, axis=2) > 0.5 * apart_m).any() or (apart_m == 0).sum() > len(mapped):
        raise ResultError("Two control points would tear or fold the map; remove the wrong one or spread them out.")
    spread = np.linalg.svd(mapped - mapped.mean(axis=0), compute_uv=False)
    if len(mapped) > 2 and spread[1] > 0.05 * spread[0]:
        shift: Move = RBFInterpolator(mapped, shifts, kernel="thin_plate_spline")
    else:  # points in a row say nothing about stretch across it
        origin = mapped.mean(axis=0)
        along, change = (mapped - origin) @ (1, 1j), shifts @ (1, 1j)
        turn = np.vdot(along, change) / max(np.vdot(along, along).real, 1e-12)

        def shift(xy_m: Array) -> Array:
            moved = change.mean() + turn * ((xy_m - origin) @ (1, 1j))
            return np.column_stack((moved.real, moved.imag))

    def move(xy: Array) -> Array:
        xy_m = space.to(metric, xy)
        return metric.to(space, xy_m + shift(xy_m)) if len(xy) else xy

    return move


def _inverse(space: Space, control_points: Array) -> Move:
    forward = _fit(space, control_points)

    def move(xy: Array) -> Array:
        guess = xy
        for _ in range(50):
            error = forward(guess) - xy
            guess = guess - error
            if np.abs(error).max(initial=0) < 1e-9:
                break
        return guess

    return move


def _move_source(result: Result, source_id: int, move: Move) -> None:
    runs = [run["run_id"] for run in result.rows(RUNS, source_id=source_id)]
    # A position taken in the field is already true.
    surveyed = {row["feature_uuid"] for row in result.rows(FIELD_CHANGES, field="geometry", state="taken")}
    tidy(result)
    for table in (*result.feature_tables(), result.table(COVERAGE.name)):
        rows = [row for row in located(table, run_id=runs) if row.get("uuid") not in surveyed]
        table.update(
            {"fid": row["fid"], "geometry": shape}
            | ({"linked_shape": shape_digest(shape)} if "linked_shape" in row and is_as_linked(row) else {})
            for row, shape in zip(rows, shapely.transform(geometries(rows), move), strict=True)
        )
    observations = result.table(OBSERVATIONS.name)
    seen = observations.rows(["x", "y"], source_id=source_id)
    moved = move(observed_xy(seen))
    observations.update(row | {"x": x, "y": y} for row, (x, y) in zip(seen, moved, strict=True))
    tidy(result)
