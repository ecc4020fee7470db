"""Prints the tables of the qanat model's card, and draws its reliability curve.

./run exec python -m vestigia.benchmarks.qanat_accuracy ../shared/data
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..engine.confidence import confidence
from ..engine.detector import Detector, load_detector
from ..engine.metrics import Score
from ..engine.session import Session
from ..training.calibrate import CHECKING
from ..training.qanat.task import QanatTask
from ..training.recipe import load_recipe
from . import real_imagery, simulated_imagery
from .real_imagery import ALTERATIONS, EMPTY, LABELLED
from .tables import print_table


def _found(score: Score) -> str:
    return f"{score.f1:.3f} ({score.found} of {score.found + score.missed} found, {score.false} false)"


def _false(score: Score) -> str:
    return f"{score.false_per_km2:.2f} ({score.false} in {score.area_km2:.1f} km²)"


def _ways(detector: Detector) -> dict[str, tuple[Detector, bool]]:
    alone = replace(detector, line_calibration=[])
    return {"Default": (detector, False), "Without lines": (alone, False), "Thorough": (detector, True)}


def real_tables(data: Path, detector: Detector) -> None:
    ways = _ways(detector)
    rows = [
        [
            f"{name}, {unit}",
            *(say(real_imagery.score(imagery, data, each, thorough=more)) for each, more in ways.values()),
        ]
        for group, unit, say in ((LABELLED, "F1", _found), (EMPTY, "false per km²", _false))
        for name, imagery in group.items()
    ]
    print_table(["Real imagery", *ways], rows)
    rows = [
        [name, *(f"{real_imagery.score(imagery, data, detector, alter).f1:.3f}" for imagery in LABELLED.values())]
        for name, alter in ALTERATIONS.items()
    ]
    print_table(["F1 when altered", *LABELLED], rows)


def simulated_table(data: Path, detector: Detector) -> None:
    files, rows = sorted(data.glob(EMPTY["CORONA ground"].files)), []
    for bright, (shafts_per_km2, repeats) in product((False, True), ((15, 2), (2, 5))):
        samples = list(simulated_imagery.planted(files, shafts_per_km2, repeats, bright))
        for way, (each, thorough) in _ways(detector).items():
            if way == "Default" or (shafts_per_km2 > 2 and not bright):
                scores, judged = zip(*(simulated_imagery.score(one, each, thorough) for one in samples), strict=True)
                total, links = sum(scores, Score()), np.concatenate(judged)
                name = f"{'Bright heaps' if bright else 'Every look'}, {shafts_per_km2} per km²"
                name += "" if way == "Default" else f", {way.lower()}"
                rows.append([name, f"{total.recall:.0%}", _found(total), f"{links.mean():.1%} of {len(links)}"])
    print_table(["Simulated shafts", "Recall", "F1", "Links right"], rows)


def reliability(data: Path, detector: Detector, path: Path) -> None:
    trials = QanatTask(load_recipe(detector.name), data).trials(Session(detector), CHECKING)
    said = np.concatenate([confidence(trial.points, detector) for trial in trials])
    real = np.concatenate([trial.real for trial in trials])
    bins = (said * 10).astype(int).clip(max=9)
    mean, share = (np.bincount(bins, values) / np.bincount(bins) for values in (said, real))
    figure = Figure((4, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Confidence", ylabel="Share that are shafts", xlim=(0, 1), ylim=(0, 1))
    axes.set_title(f"{len(said):,} candidates in simulated scenes", fontsize=10)
    axes.plot((0, 1), (0, 1), color="grey", linestyle=":")
    axes.plot(mean, share, "o-")
    figure.savefig(path, dpi=100)
    print(f"Largest gap between confidence and share: {np.abs(mean - share).max():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    data, detector = parser.parse_args().data, load_detector("qanat")
    real_tables(data, detector)
    simulated_table(data, detector)
    reliability(data, detector, detector.path.with_name("qanat_reliability.png"))


if __name__ == "__main__":
    main()
