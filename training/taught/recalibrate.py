"""Fitting confidence on held-out sheets. They are few, so only a slope and a bias change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from scipy.optimize import minimize
from scipy.special import log_expit, logit

from ...engine.detector import Layers
from ...engine.labels.marks import Sheet
from ...engine.labels.trial import try_on, usual_reach_m
from ...engine.metrics import Case
from ...engine.session import Session
from ..calibrate import SAME_FEATURE_IOU, fit_tiles
from ..noise import Image

_REGION_COLUMNS = 3


def recalibration(session: Session, sheets: Sequence[Sheet]) -> dict[str, Any]:
    detector = session.detector
    if detector.gives == "tiles":
        size, names = detector.window_px, np.array(detector.outputs)
        windows = ((sheet.image[..., :size, :size], names == sheet.labels.classes[0]) for sheet in sheets)
        return {"calibration": fit_tiles(session, windows)}
    trials: dict[str, list[Image]] = defaultdict(list)
    labelled = sum(len(sheet.labels.real) for sheet in sheets) * (detector.gives != "regions")
    reach_m, first = usual_reach_m(detector), detector.classes[0]
    for case in try_on(session, sheets):
        for name in detector.classes if detector.gives == "regions" else [first]:
            if detector.gives == "regions":
                own = Case(case.found[case.found.classes == name], case.labels, case.ground)
                right, counts = _region_verdicts(own, name, reach_m)
            else:
                hit, counts = case.hits(detector.gives, reach_m, SAME_FEATURE_IOU)
                own, right = case, hit >= 0
            trials[name].append(np.column_stack((own.found.confidence, right))[counts])
    fitted: dict[str, Any] = {}
    if detector.marks_points:
        key = "line_calibration" if detector.line_calibration else "calibration"
        fitted[key] = _corrected(getattr(detector, key), 1 + (detector.gives == "regions"), trials.pop(first), labelled)
    if trials:
        before = detector.region_calibration
        after = {name: _corrected(before.get(name, []), _REGION_COLUMNS, own) for name, own in trials.items()}
        fitted["region_calibration"] = before | after
    return fitted


def _region_verdicts(case: Case, name: str, tolerance_m: float) -> tuple[Image, Image]:
    """A region is right if most of its judged part is labelled so. Only a labelled class can be judged."""
    ground, _, true = case.areas_of(name)
    judged = shapely.intersection(case.found.shapes, ground)
    right = shapely.area(shapely.intersection(judged, true.buffer(tolerance_m, 4))) > shapely.area(judged) / 2
    return right, shapely.area(judged) > shapely.area(case.found.shapes) / 4


def _corrected(layers: Layers, columns: int, trials: list[Image], labelled: int = 0) -> Layers:
    """Platt scaling after `layers`, held towards no change. It needs both right and wrong detections.

    Given how many features are `labelled`, 0.5 is then moved to where F1 is best: at a probability of half that F1.
    """
    layers = layers or [np.eye(columns + 1, 1).tolist()]
    confidence, right = np.concatenate(trials).T
    if right.all() or not right.any():
        return layers
    odds = logit(confidence.clip(1e-4, 1 - 1e-4))

    def loss(change: Image) -> float:
        return float(change @ change - log_expit((2 * right - 1) * (odds * np.exp(change[0]) + change[1])).sum())

    slope, bias = minimize(loss, np.zeros(2)).x
    if labelled:
        found = np.cumsum(right[np.argsort(-odds)])
        bias -= logit(max((2 * found / (labelled + np.arange(1, len(found) + 1))).max(), 0.5) / 2)
    last = np.array(layers[-1]) * np.exp(slope)
    last[-1] += bias
    return [*layers[:-1], last.round(5).tolist()]
