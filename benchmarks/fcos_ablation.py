"""Plain FCOS against each of the beacon paper's three improvements, on real boxes.

./run exec python -m vestigia.benchmarks.fcos_ablation DATA WORK [DATA SET...]

Each variant trains on all of the training labels, with the recipe `boxes`. WORK keeps the checkpoints.
"""

from __future__ import annotations

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..engine.detector import Detector
from ..engine.evaluate import try_detector
from ..engine.labels.read import LabelSource
from ..engine.metrics import figures
from ..engine.session import Session
from ..training.recipe import load_recipe
from ..training.taught.lesson import Wish, prepare_lesson
from ..training.taught.teach import learn
from .tables import print_table

# What to train on, and what to score on.
DATA_SETS = {
    "turbines": ("turbines/train", "turbines/test"),
    "galicia": ("tumuli/galicia", "tumuli/laboreiro"),
    "laboreiro": ("tumuli/laboreiro", "tumuli/galicia"),
}
# Low levels, DCNv2 and Soft-NMS.
VARIANTS = {
    "+ P2 to P5": (True, False, False),
    "+ P2 to P5, Soft-NMS": (True, False, True),
    "Plain FCOS": (False, False, False),
    "+ Soft-NMS": (False, False, True),
    "+ DCNv2": (False, True, False),
    "All three": (True, True, True),
}


def trained(labels: Path, low_levels: bool, deformable: bool, work: Path) -> Detector:
    recipe = load_recipe("boxes")
    recipe = replace(recipe, network=recipe.network | {"low_levels": low_levels, "deformable": deformable})
    lesson = prepare_lesson(Wish(LabelSource(str(labels)), Path("variant"), recipe=recipe))
    return learn(lesson, lesson.sheets, [], work, lambda news: print(news, file=sys.stderr))


def rate_mpx_s(detector: Detector) -> float:
    session, image = Session(detector, "cpu", 1), np.ones((*detector.bands, 1024, 1024), np.float32)
    session.run(image)
    started = time.process_time()
    for _ in range(3):
        session.run(image)
    return 3 * 1024**2 / 1e6 / (time.process_time() - started)


def main(data: Path, work: Path, names: list[str]) -> None:
    for name in names or DATA_SETS:
        taught, scored = (data / "own_labels" / part for part in DATA_SETS[name])
        rows, models = [], {}
        for variant, (low_levels, deformable, soft) in VARIANTS.items():
            if (low_levels, deformable) not in models:
                models[low_levels, deformable] = trained(taught, low_levels, deformable, work)
            detector = replace(models[low_levels, deformable], soft_nms_sigma=0.5 * soft)
            values = figures("boxes", try_detector(detector, LabelSource(str(scored)), {}), 0)
            rows.append((variant, f"{values['ap50']:.3f}", f"{values['ap']:.3f}", f"{rate_mpx_s(detector):.0f}"))
            print(name, *rows[-1], file=sys.stderr)
        print_table((f"Trained on {name}", "AP50", "AP", "Mpx/s, one core"), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
