"""The mining paper's classifiers against ours, on real chips of eight kinds of land use.

./run exec python -m vestigia.benchmarks.land_use DATA WORK
"""

from __future__ import annotations

import sys
from pathlib import Path

from ..engine.detector import load_detector
from ..engine.evaluate import try_detector
from ..engine.labels.read import LabelSource
from ..engine.metrics import described, figures
from ..training.recipe import load_recipe
from ..training.taught.lbp import baselines
from ..training.taught.lesson import Wish, prepare_lesson
from ..training.taught.teach import teach
from .tables import print_table


def main(data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    taught, scored = (LabelSource(str(data / "own_labels/land_use" / part)) for part in ("train", "test"))
    lessons = [prepare_lesson(Wish(labels, work, recipe=load_recipe("paper_lbp"))) for labels in (taught, scored)]
    results = baselines(lessons[0].recipe, *(lesson.sheets for lesson in lessons))
    for name, stem in (("tiles", "land_use"), ("tiles_pretrained", "pretrained"), ("paper_cnn", "cnn")):
        if not (path := work / f"{stem}.onnx").exists():
            teach(Wish(taught, path, recipe=load_recipe(name)), None, lambda news: print(news, file=sys.stderr))
        results[name] = figures("tiles", try_detector(load_detector(path), scored, {}), 0)
        print(name, results[name]["right"], file=sys.stderr)
    print_table(("Classifier", "Right", "Of"), [(name, each["right"], each["total"]) for name, each in results.items()])
    for name, values in results.items():
        print(name, *described(values), "", sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
