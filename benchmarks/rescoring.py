"""What 50 decisions save, on real detections whose labels stand in for the reviewer.

./run exec python -m vestigia.benchmarks.rescoring DATA WORK

WORK holds the detectors that the benchmark `taught` made.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from ..engine.detector import Detector, load_detector
from ..engine.evaluate import sheets_for
from ..engine.labels.labelled import Labelled
from ..engine.labels.marks import Marks, Sheet
from ..engine.labels.read import LabelSource
from ..engine.labels.sheets import cut_sheets, open_labelled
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


def candidates(
    detector: Detector, labels: Path, radius_m: float, empty: Sequence[Path] = ()
) -> tuple[Array, Array, Array]:
    """The features, confidence and truth of every stored detection that the labels can judge."""
    sheets = sheets_for(detector, LabelSource(str(labels)), {})
    bare = [open_labelled(Labelled([str(path)], Marks.of()), {"reads": detector.reads}) for path in empty]
    sheets += cut_sheets(bare, detector, 0, detector.halo_px)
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


def main(data: Path, work: Path) -> None:
    own, ground = data / "own_labels", sorted(data.glob("qanat/ground/test/*.tif"))
    others = [*sorted(own.glob("trees/test/*.tif")), *sorted(own.glob("land_use/test/*/*.jpg"))]
    sets = {
        "Qanats, with empty CORONA ground": (load_detector("qanat"), data / "qanat/test", 12, ground),
        "Turbines, with other landscapes": (load_detector(work / "turbines.onnx"), own / "turbines/test", 0, others),
        "Trees": (load_detector(work / "trees.onnx"), own / "trees/test", 6, []),
    }
    rng, rows = np.random.default_rng(0), []
    for name, arguments in sets.items():
        features, confidence, real = candidates(*arguments)
        uncertain = trial(features, confidence, real, np.argsort(np.abs(confidence - 0.5)))
        at_random = [trial(features, confidence, real, rng.permutation(len(real))) for _ in range(_DRAWS)]
        before, after, applied = map(fmean, zip(*at_random, strict=True))
        counts = (real.sum(), (~real).sum(), f"{uncertain[0]} to {uncertain[1]}", f"{before:.1f} to {after:.1f}")
        rows.append((name, *counts, f"{applied:.0%}"))
    print_table(("Detections", "Real", "False", "Most uncertain first", f"At random, {_DRAWS} draws", "Applied"), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
