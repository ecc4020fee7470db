"""What 50 decisions save, on real detections whose labels stand in for the reviewer.

./run exec python -m vestigia.benchmarks.rescoring DETECTOR LABELS [RADIUS_M]
"""

from __future__ import annotations

import sys
from functools import partial
from statistics import fmean

import numpy as np

from ..engine.detector import Detector, load_detector
from ..engine.evaluate import sheets_for
from ..engine.labels.marks import Sheet
from ..engine.labels.read import LabelSource
from ..engine.labels.trial import try_on
from ..engine.review.embedding import SIDE_PX, embed
from ..engine.review.learner import Learner, false_to_review
from ..engine.session import Session
from ..engine.values import STORED_CONFIDENCE, Array
from ..training.calibrate import SAME_FEATURE_IOU
from ..training.taught.views import View
from .tables import print_table

DECISIONS = 50

_DRAWS = 20


def _around(sheet: Sheet, detector: Detector, xy_m: Array) -> Array:
    xy_px = xy_m / (detector.resolution_m, -detector.resolution_m) - (sheet.context.left, sheet.context.top)
    view = View(np.column_stack((np.eye(2), SIDE_PX / 2 - xy_px)), SIDE_PX)
    bands = [view.plane(band, smooth=True) for band in sheet.image.reshape(-1, *sheet.image.shape[-2:])]
    return np.reshape(bands, (*detector.bands, SIDE_PX, SIDE_PX))


def candidates(detector: Detector, labels: str, radius_m: float) -> tuple[Array, Array, Array]:
    """The features, confidence and truth of every stored detection that the labels can judge."""
    sheets = sheets_for(detector, LabelSource(labels), {})
    pictures, confidence, real = [], [], []
    for sheet, case in zip(sheets, try_on(Session(detector), sheets), strict=True):
        case = case.from_confidence(STORED_CONFIDENCE)
        hit, counts = case.box_hits(SAME_FEATURE_IOU) if detector.gives == "boxes" else case.point_hits(radius_m)
        pictures += [partial(_around, sheet, detector, xy_m) for xy_m in case.found.centres[counts]]
        confidence += [*case.found.confidence[counts]]
        real += (hit[counts] >= 0).tolist()
    return embed(detector, pictures, lambda progress: None, lambda: False), np.array(confidence), np.array(real)


def trial(features: Array, confidence: Array, real: Array, order: Array) -> tuple[int, int, bool]:
    """False detections still to be reviewed before and after learning from the first of `order`, and if it applied."""
    features, confidence, real = features[order], confidence[order], real[order]
    before = false_to_review(confidence[DECISIONS:], real[DECISIONS:])
    learner = Learner(features, np.zeros(len(real)), confidence, real[:DECISIONS])
    if not 0 < real[:DECISIONS].sum() < DECISIONS or not learner.gain().is_real:
        return before, before, False
    return before, false_to_review(learner.confidence()[DECISIONS:], real[DECISIONS:]), True


def main(detector: Detector, labels: str, radius_m: float) -> None:
    features, confidence, real = candidates(detector, labels, radius_m)
    rng, rows = np.random.default_rng(0), []
    orders = {
        "Most uncertain first": [np.argsort(np.abs(confidence - 0.5))],
        f"At random, {_DRAWS} draws": [rng.permutation(len(real)) for _ in range(_DRAWS)],
    }
    for name, each in orders.items():
        before, after, applied = map(fmean, zip(*(trial(features, confidence, real, o) for o in each), strict=True))
        rows.append((name, f"{before:.0f}", f"{after:.0f}", f"{applied:.0%}"))
    print(f"{real.sum()} real and {(~real).sum()} false detections")
    print_table(("Decisions", "False before", "False after", "Applied"), rows)


if __name__ == "__main__":
    main(load_detector(sys.argv[1]), sys.argv[2], float((sys.argv[3:] or ["6"])[0]))
