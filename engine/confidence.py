"""From the network's score, and the row that a point lies in, to a calibrated confidence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from .chains import line_support
from .detector import Detector
from .points import Points
from .values import Array


def evidence(points: Points, with_lines: bool) -> Array:
    """The columns that a calibration weighs."""
    columns = [np.ones(len(points)), logit(0.9 * points.score)]
    if with_lines:
        columns.extend(np.sqrt(line_support(points)).T)
    return np.column_stack(columns)


def calibrated(points: Points, weights: Sequence[float]) -> Array:
    return expit(evidence(points, with_lines=len(weights) > 2) @ weights)


def confidence(points: Points, detector: Detector) -> Array:
    return calibrated(points, detector.line_calibration or detector.calibration)
