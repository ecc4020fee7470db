"""From what the user asks for to a recipe and its sheets."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from ...engine.detector import Detector, bundled_detectors
from ...engine.errors import TrainingError
from ...engine.labels.labelled import LabelSet
from ...engine.labels.marks import FALSE, Sheet
from ...engine.labels.read import LabelSource, read_labels
from ...engine.labels.sheets import ASSUMED_PIXEL_M, cut_sheets, is_picture, open_labelled, picture_sheets
from ...engine.values import counted, detector_name
from ..networks.classifiers import Classifier
from ..networks.contrast import LocalContrast
from ..networks.kinds import new_network
from ..recipe import Recipe, load_recipe
from ..weights import restored
from . import design
from .split import label_count
from .task import Start, detector_of

FEWEST_LABELS = 5

_FINE_TUNING = {"optimiser": "adam", "learning_rate": 3e-4, "weight_decay": 0.0, "epochs": 10, "steps_per_epoch": 60}


@dataclass(frozen=True)
class Wish:
    labels: LabelSource
    output: Path
    base: Detector | None = None  # by default, the bundled detector whose result was reviewed
    afresh: bool = False
    gives: str = ""
    reads: str = ""
    recipe: Recipe | None = None
    radius_m: float | None = None
    reading: dict[str, Any] = field(default_factory=dict)  # for `Source`
    changes: dict[str, Any] = field(default_factory=dict)  # to the recipe


@dataclass(frozen=True)
class Lesson:
    recipe: Recipe
    sheets: list[Sheet]
    base: Detector | None
    start: Start | None
    notes: list[str]


def prepare_lesson(wish: Wish) -> Lesson:
    labels = read_labels(wish.labels)
    items, notes = [item for item in labels.items if item.part != "test"], list(labels.notes)
    if left_out := len(labels.items) - len(items):
        notes.append(f"Not used, since they are for testing: {counted(left_out, 'picture')}.")
    if not any(len(item.marks.real) for item in items):
        raise TrainingError(f"{labels.name} holds no examples to learn from; label or accept some.")
    base = _base(wish, labels)
    recipe = _recipe(wish, labels, base)
    gives, name = recipe.detector["gives"], detector_name(wish.output.stem)
    pictures, placed = [*filter(is_picture, items)], [item for item in items if not is_picture(item)]
    if pictures and gives != "tiles":
        raise TrainingError("Whole pictures can teach only a detector of tiles; choose that kind, or place the labels.")
    reads = base.reads if base else wish.reads or recipe.detector.get("reads")
    reads = reads or design.what_is_read(items, wish.reading.get("height_unit_m"))
    rasters = [open_labelled(item, wish.reading | {"reads": reads}) for item in placed]
    if rasters and all(each.complete.is_empty and FALSE not in each.marks.confidence for each in rasters):
        raise TrainingError(
            "Nothing shows what is not a feature; mark where labelling is complete, or reject some detections."
        )
    if any(each.scale_assumed for each in rasters) or (pictures and not base and not wish.reading.get("pixel_size_m")):
        notes.append("The pictures have no scale, so a pixel was taken as 1 m; give that pixel size when you detect.")

    classes, background = design.classes_in(items, gives, base.classes[0] if base else name.removesuffix("s") or name)
    same_classes = base is not None and {*classes, background} <= {*base.outputs, ""}
    if base and not same_classes:
        notes.append(f"The classes are not those of {base.name}; a new detector may learn them better.")
    values = design.new_description(name, classes)
    values |= {"reads": reads, "classes": classes, "background": background}
    radius_m = wish.radius_m or (
        base.feature_size_m / 2 if base else design.usual_radius_m(rasters, gives) if rasters else 0
    )
    if base is not None:
        kept = design.inherited(base)
        values |= (
            kept if same_classes else {key: kept[key] for key in ("resolution_m", "feature_size_m", "best_pixel_m")}
        )
    elif rasters:
        values |= design.scale_of(rasters, gives, radius_m)
    else:
        values |= design.scale_of_pictures(
            pictures, recipe.network["window_px"], wish.reading.get("pixel_size_m") or ASSUMED_PIXEL_M
        )
    values |= recipe.detector
    if gives == "regions" and not same_classes:
        values["smallest_m2"] = [recipe.smallest_px * values["resolution_m"] ** 2] * len(classes)
    recipe = replace(recipe, detector=values)
    detector = _outline(recipe)
    margin_px = max(detector.window_px // 2, 48)
    sheets = picture_sheets(pictures, detector) + cut_sheets(rasters, detector, radius_m, margin_px)
    if (count := label_count(sheets)) < FEWEST_LABELS:
        raise TrainingError(
            f"Only {counted(count, 'label')} can be used; give {FEWEST_LABELS} at least, and better 100."
        )
    return Lesson(recipe, sheets, base, Start(restored(base), same_classes) if base else None, notes)


def _outline(recipe: Recipe) -> Detector:
    """The detector's description, without making or fetching any weights."""
    table = recipe.network | ({"pretrained": False} if "pretrained" in recipe.network else {})
    with torch.device("meta"):
        network = (
            Classifier(LocalContrast(), table["window_px"])
            if recipe.task == "lbp"
            else new_network(recipe.detector, table)
        )
    return detector_of(recipe, network)


def _base(wish: Wish, labels: LabelSet) -> Detector | None:
    if wish.base is not None or wish.afresh or wish.recipe or wish.gives not in ("", labels.gives):
        return wish.base
    return next((detector for detector in bundled_detectors() if detector.sha256 == labels.detector_hash), None)


def _recipe(wish: Wish, labels: LabelSet, base: Detector | None) -> Recipe:
    recipe = wish.recipe or load_recipe(base.gives if base else wish.gives or labels.gives)
    if recipe.ground:
        raise TrainingError("That recipe learns by simulation; give it with --data, and no labels.")
    if {wish.gives, base.gives if base else ""} - {"", recipe.detector["gives"]}:
        raise TrainingError(f"That detector or recipe gives {recipe.detector['gives']}; leave the kind out.")
    if base is not None:
        recipe = replace(recipe, network=base.network, **({} if wish.recipe else _FINE_TUNING))  # type: ignore[arg-type]
    return replace(recipe, **wish.changes)
