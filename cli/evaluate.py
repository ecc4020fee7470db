"""`vestigia evaluate`."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engine.detector import load_detector
from ..engine.errors import VectorError
from ..engine.files import refuse_existing, written_whole
from ..engine.values import OPERATING_CONFIDENCE
from .arguments import add_command, add_label_arguments, chosen_labels, chosen_reading, confidence, metres

if TYPE_CHECKING:
    from ..engine.metrics import Case

_RESULT_REACH_M = {"points": 12.0, "boxes": 0.0, "regions": 1.0}


def add_commands(commands: Any) -> None:
    add = add_command(commands, "evaluate", run_evaluate).add_argument
    add("scored", metavar="RESULT|DETECTOR", help="a .gpkg; or a detector's name or file, to run it on the labels")
    add("labels", nargs="?", help="a vector file; for a detector, any that train takes. Leave out for empty ground")
    add("--radius", "--tolerance", type=metres, metavar="METRES", help="for a match of points, or a region's edge")
    add("--min-confidence", type=confidence, default=OPERATING_CONFIDENCE, metavar="C")
    add_label_arguments(add)
    add("--plot", type=Path, metavar="FILE.png", help="draw precision against recall")
    add("--json", action="store_true", help="print the figures as JSON")


def run_evaluate(options: Namespace) -> None:
    """Score a result or a detector against labels: F1, IoU by class, COCO AP or a confusion matrix."""
    from ..engine.evaluate import compare_result, try_detector
    from ..engine.labels.trial import usual_reach_m
    from ..engine.metrics import described, figures
    from ..engine.vectors import read_shapes

    if Path(options.scored).suffix.lower() == ".gpkg":
        labels = read_shapes(options.labels) if options.labels else None
        gives, case = compare_result(Path(options.scored), labels, options.detector)
        cases, reach_m = [case], options.radius or _RESULT_REACH_M[gives]
    else:
        detector = load_detector(options.scored)
        if not options.labels:
            raise VectorError("A detector is scored on labels; name them.")
        cases = try_detector(detector, chosen_labels(options), chosen_reading(options))
        gives, reach_m = detector.gives, options.radius or usual_reach_m(detector)
    if options.plot:
        _plot(gives, cases, reach_m, options.min_confidence, options.plot)
    values = figures(gives, cases, reach_m, options.min_confidence)
    opening = [f"At confidence {options.min_confidence:g} or more."] * (gives != "tiles")
    print(json.dumps(values) if options.json else "\n".join(opening + described(values)))


def _plot(gives: str, cases: Sequence[Case], reach_m: float, min_confidence: float, path: Path) -> None:
    from matplotlib.figure import Figure

    from ..engine.metrics import one_to_one

    if gives not in ("points", "boxes"):
        raise VectorError("Precision is drawn against recall only for points and boxes; leave the plot out.")
    refuse_existing(path)
    curve = [one_to_one(gives, cases, reach_m, percent / 100) for percent in range(0, 100, 2)]
    curve = [score for score in curve if score.found + score.false]
    chosen = one_to_one(gives, cases, reach_m, min_confidence)
    figure = Figure((5, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.plot([score.recall for score in curve], [score.precision for score in curve])
    axes.plot(chosen.recall, chosen.precision, "o", label=f"Confidence {min_confidence:g}: F1 {chosen.f1:.2f}")
    axes.legend(loc="lower left")
    axes.grid(alpha=0.3)
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=130, format="svg" if path.suffix == ".svg" else "png")
