"""The shift or warp that control points describe."""

from __future__ import annotations

import json
from collections.abc import Callable

import numpy as np
from scipy.interpolate import RBFInterpolator

from ..errors import ResultError
from ..geo import Space
from ..language import tr
from ..values import Array
from .file import Result
from .schema import CORRECTIONS

Move = Callable[[Array], Array]


def correction(result: Result, source_id: int, inverse: bool = False) -> Move:
    """From places on a source's imagery to places in the result, or back."""
    made = [np.array(json.loads(row["control_points"])) for row in result.rows(CORRECTIONS, source_id=source_id)]
    moves = (
        [inverse_warp(result.space, p) for p in reversed(made)]
        if inverse
        else [fit_warp(result.space, p) for p in made]
    )

    def move(xy: Array) -> Array:
        for step in moves:
            xy = step(xy)
        return xy

    return move


def fit_warp(space: Space, control_points: Array) -> Move:
    metric = space.metric_near(control_points[:, :2])
    mapped, true = space.to(metric, control_points[:, :2]), space.to(metric, control_points[:, 2:])
    shifts = true - mapped
    apart_m = np.linalg.norm(mapped[:, None] - mapped, axis=2)
    if (np.linalg.norm(shifts[:, None] - shifts, axis=2) > 0.5 * apart_m).any() or (apart_m == 0).sum() > len(mapped):
        raise ResultError(tr("Two control points would tear or fold the map; remove the wrong one or spread them out."))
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


def inverse_warp(space: Space, control_points: Array) -> Move:
    forward = fit_warp(space, control_points)

    def move(xy: Array) -> Array:
        guess = xy
        for _ in range(50):
            error = forward(guess) - xy
            guess = guess - error
            if np.abs(error).max(initial=0) < 1e-9:
                break
        return guess

    return move
