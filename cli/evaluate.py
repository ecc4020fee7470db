"""`vestigia evaluate`."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engine.files import refuse_existing, written_whole
from ..engine.values import OPERATING_CONFIDENCE
from .arguments import add_command, confidence, metres

if TYPE_CHECKING:
    from ..engine.evaluate import Comparison


def add_commands(commands: Any) -> None:
    add = add_command(commands, "evaluate", run_evaluate).add_argument
    add("result", type=Path)
    add("labels", nargs="?", help="a vector file of true features; leave out for ground that has none")
    add("--radius", type=metres, default=12, metavar="METRES", help="for a match (%(default)s)")
    add("--min-confidence", type=confidence, default=OPERATING_CONFIDENCE, metavar="C")
    add("--detector", help="which to score, if the result holds several")
    add("--plot", type=Path, metavar="FILE.png", help="draw precision against recall")
    add("--json", action="store_true", help="print the figures as JSON")


def run_evaluate(options: Namespace) -> None:
    """Score a result against labels, one to one."""
    from ..engine.evaluate import compare
    from ..engine.vectors import read_shapes

    comparison = compare(options.result, read_shapes(options.labels) if options.labels else None, options.detector)
    score = comparison.score(options.min_confidence, options.radius)
    if options.plot:
        _plot(comparison, options.min_confidence, options.radius, options.plot)
    if options.json:
        rates = {name: getattr(score, name) for name in ("precision", "recall", "f1", "false_per_km2")}
        print(json.dumps(asdict(score) | rates))
        return
    print(f"At confidence {options.min_confidence:g}, one to one within {options.radius:g} m:")
    print(f"found {score.found}, false {score.false}, missed {score.missed}")
    print(f"precision {score.precision:.3f}, recall {score.recall:.3f}, F1 {score.f1:.3f}")
    print(f"{score.false_per_km2:.2f} false per km² over {score.area_km2:.2f} km²")


def _plot(comparison: Comparison, min_confidence: float, radius_m: float, path: Path) -> None:
    from matplotlib.figure import Figure

    refuse_existing(path)
    curve = [comparison.score(percent / 100, radius_m) for percent in range(0, 100, 2)]
    curve = [score for score in curve if score.found + score.false]
    chosen = comparison.score(min_confidence, radius_m)
    figure = Figure((5, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.plot([score.recall for score in curve], [score.precision for score in curve])
    axes.plot(chosen.recall, chosen.precision, "o", label=f"Confidence {min_confidence:g}: F1 {chosen.f1:.2f}")
    axes.legend(loc="lower left")
    axes.grid(alpha=0.3)
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=130, format="svg" if path.suffix == ".svg" else "png")
