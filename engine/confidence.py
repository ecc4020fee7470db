"""From the network's score, and the row that a point lies in, to a calibrated confidence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from .cancel import stop_if_cancelled
from .chains import CLEAR_SHAFTS, EVEN_ORDER, LONGEST_STEP_M, REACH_M, Steps
from .detector import Detector
from .points import Points
from .regions import Regions, region_evidence
from .values import Array

_DISTRICT_M = 300
_CLEAR_SCORE = 0.4
_POINTS_AT_ONCE = 60_000
_MARGIN_M = REACH_M + LONGEST_STEP_M


def evidence(points: Points, with_lines: bool) -> Array:
    """The columns that a calibration weighs. A change here outdates every detector's `line_calibration`."""
    columns = [logit(0.9 * points.score)]
    if with_lines:
        steps = Steps(points)
        neighbour = points.score[steps.end]
        nearness = points.diameter_m[steps.start] / steps.length_m
        columns += [
            np.log(points.diameter_m),
            *np.sqrt([*steps.support(CLEAR_SHAFTS), *steps.support(EVEN_ORDER)]),
            steps.most(nearness).clip(max=2),
            steps.most(neighbour),
            np.sqrt(steps.total(neighbour)),
            steps.total(neighbour * np.exp(-2 / nearness**2)),
            np.sqrt(_clear_shafts_about(points)),
        ]
    return np.column_stack(columns)


def calibrated(columns: Array, layers: Sequence[Any]) -> Array:
    """Each layer is a matrix whose last row is its bias; tanh lies between. With none, the first column stands."""
    for number, layer in enumerate(map(np.array, layers)):
        columns = (np.tanh(columns) if number else columns) @ layer[:-1] + layer[-1]
    return expit(columns[:, 0])


def mound_evidence(points: Points) -> Array:
    """Small humps have more look-alikes than large ones."""
    return np.column_stack((evidence(points, False), np.log(points.diameter_m)))


def confidence(points: Points, detector: Detector) -> Array:
    if detector.foreign or not detector.marks_points:
        return points.score
    if detector.gives == "regions":
        return calibrated(mound_evidence(points), detector.calibration)
    if not detector.line_calibration:
        return calibrated(evidence(points, False), detector.calibration)
    # In bands from north to south, each with all that its rows can reach, which keeps memory flat.
    values, y_m = np.empty(len(points)), points.xy_m[:, 1]
    for band in np.array_split(np.argsort(-y_m), len(points) // _POINTS_AT_ONCE + 1):
        stop_if_cancelled()
        near = (y_m >= y_m[band].min(initial=np.inf) - _MARGIN_M) & (y_m <= y_m[band].max(initial=-np.inf) + _MARGIN_M)
        own = np.searchsorted(np.flatnonzero(near), band)
        values[band] = calibrated(evidence(points[near], True)[own], detector.line_calibration)
    return values


def region_confidence(regions: Regions, detector: Detector) -> Array:
    """A class without a calibration keeps its mean probability."""
    values, columns = regions.score.copy(), region_evidence(regions, detector.classes)
    for name, layers in detector.region_calibration.items():
        own = regions.class_number == detector.classes.index(name)
        values[own] = calibrated(columns[own], layers)
    return values


def _clear_shafts_about(points: Points) -> Array:
    """Qanats come in districts, so a doubtful blob among clear shafts is more often one too."""
    clear = points[points.score > _CLEAR_SCORE]
    distance_m, near = KDTree(clear.xy_m).query(points.xy_m, 20, distance_upper_bound=_DISTRICT_M, workers=-1)
    weight = np.append(clear.score - _CLEAR_SCORE, 0)
    return (weight[near] * (1 - distance_m / _DISTRICT_M).clip(0)).sum(axis=1)
