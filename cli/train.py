"""`vestigia train`, `learn` and `adopt`."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

from ..engine.deepness import LAYOUTS, MODEL_TYPES
from ..engine.detector import bundled_detectors, load_detector, save_described
from ..engine.errors import TrainingError
from ..engine.values import GIVES, READS
from .arguments import add_command, add_label_arguments, chosen_labels, chosen_reading, count, metres
from .progress import progress_bar


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "train", run_train)
    add = parser.add_argument
    add("labels", help="a reviewed result, a vector layer, a file of boxes or a folder; with --data, a recipe")
    add("-o", "--output", type=Path, help="the .onnx file to write; its name is the detector's")
    add_label_arguments(add)
    start = parser.add_mutually_exclusive_group().add_argument
    start("--from", dest="base", metavar="DETECTOR", help="fine-tune this (for a reviewed result, its own detector)")
    start("--new", action="store_true", help="start from nothing, even for a reviewed result")
    add("--kind", choices=GIVES, default="", help="what a new detector gives (as the labels suggest)")
    add("--reads", choices=READS, default="", help="what a new detector reads (as the rasters suggest)")
    add("--radius", type=metres, metavar="METRES", help="of features that are labelled as points or lines")
    add("--recipe", help="a bundled recipe's name, or a .toml file")
    add("--folds", type=count, metavar="N", help="also cross-validate, which takes N times longer")
    add("--epochs", type=count, metavar="N")
    add("--seed", type=count, metavar="N")
    add("--data", type=Path, help="rebuild a bundled detector by simulation into the ground in this folder")
    add("--work", type=Path, help="a folder to keep the checkpoint in")
    add("--json", action="store_true", help="print progress as lines of JSON")

    add = add_command(commands, "learn", run_learn).add_argument
    add("result", type=Path)
    add("--layer", help="such as qanat_points (the one with most decisions)")
    add("--detector", metavar="FILE.onnx", help="that made the result, unless it is bundled")
    add("--undo", action="store_true", help="restore the detector's own confidences")

    add = add_command(commands, "adopt", run_adopt).add_argument
    add("model", help="a segmenter or a YOLO detector (.onnx)")
    add("-o", "--output", required=True, type=Path, help="the copy to write")
    add("--type", choices=MODEL_TYPES)
    add("--yolo", choices=LAYOUTS)
    add("--resolution", type=metres, metavar="METRES", help="of a pixel")
    add("--classes", nargs="+", metavar="NAME", help="in the model's order")
    add("--tile-size", type=count, metavar="PX")


def run_learn(options: Namespace) -> None:
    """Rescore a result's pending features from those accepted and rejected one by one."""
    from ..engine.review.rescore import rescore, undo_rescore

    if options.undo:
        print(undo_rescore(options.result, options.layer))
        return
    detectors = [load_detector(options.detector)] if options.detector else bundled_detectors()
    with progress_bar() as (report, is_cancelled):
        told = rescore(options.result, options.layer, detectors, report, is_cancelled)
    print(told)


def run_adopt(options: Namespace) -> None:
    """Copy someone else's model, with what its metadata lacks."""
    answers = {"model_type": options.type, "det_type": options.yolo, "class_names": options.classes}
    answers |= {"resolution": options.resolution and 100 * options.resolution, "tile_size": options.tile_size}
    print(f"Wrote {save_described(load_detector(options.model, answers), options.output).path}.")


def run_train(options: Namespace) -> None:
    """Make or fine-tune a detector from labels. Run it again to resume."""
    from ..training.build import build_detector
    from ..training.recipe import load_recipe
    from ..training.taught.lesson import Wish
    from ..training.taught.teach import compare_baselines, teach

    def log(news: Any) -> None:
        values = asdict(news) if is_dataclass(news) and not isinstance(news, type) else {}
        print(json.dumps(values | {"text": str(news)}) if options.json else news, flush=True)

    recipe = load_recipe(options.recipe) if options.recipe else None
    is_baseline = recipe is not None and recipe.task == "lbp"
    if options.output is None and not is_baseline:
        raise TrainingError("There is no file to write; name one with -o.")
    if options.data:
        build_detector(load_recipe(options.labels), options.data, options.work or Path("build"), options.output, log)
        return
    wish = Wish(
        chosen_labels(options),
        options.output or Path("baseline"),
        load_detector(options.base) if options.base else None,
        options.new,
        options.kind,
        options.reads,
        recipe,
        options.radius,
        chosen_reading(options),
        {name: value for name in ("folds", "epochs", "seed") if (value := getattr(options, name))},
    )
    if is_baseline:
        log(compare_baselines(wish))
    else:
        outcome = teach(wish, options.work, log)
        log(f"{outcome} Wrote {wish.output} and its card, {wish.output.with_suffix('.html').name}.")
