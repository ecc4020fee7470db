"""Making a detector from labels. The dock runs this through the command line, in a process of its own."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from ...engine.detector import Detector
from ...engine.errors import TrainingError
from ...engine.files import refuse_existing, scratch_beside, written_whole
from ...engine.labels.marks import Sheet
from ...engine.labels.trial import try_on, usual_reach_m
from ...engine.metrics import Figures, described, figures
from ...engine.session import Session
from ...engine.values import counted
from ..export import describe
from ..finish import finished_model
from ..loop import Log
from .card import Outcome, write_card
from .kinds import TASKS
from .lesson import Lesson, Wish, prepare_lesson
from .split import folds, held_out, label_count


def teach(wish: Wish, work: Path | None, log: Log) -> Outcome:
    """Writes the detector and its card. The same call resumes; without `work`, the checkpoint goes at the end."""
    output, card = wish.output, wish.output.with_suffix(".html")
    if output.suffix.lower() != ".onnx":
        raise TrainingError(f"{output.name} is not a detector's name; end it in .onnx.")
    for path in (output, card):
        with scratch_beside(path):
            refuse_existing(path)
    log("Reading the labels")
    lesson = prepare_lesson(wish)
    for note in lesson.notes:
        log(note)
    folder = work or output.with_name(f".{output.stem}-training")
    training, held = held_out(lesson.sheets)
    log(f"Learning from {counted(label_count(training), 'label')}; {label_count(held):,} are held out")

    crossed = []
    for number, (rest, fold) in enumerate(
        folds(lesson.sheets, lesson.recipe.folds) if lesson.recipe.folds > 1 else [], 1
    ):
        log(f"Fold {number} of {lesson.recipe.folds}")
        # A fold that chose the epoch or the calibration would flatter the score.
        crossed.append(_score(learn(lesson, *held_out(rest), folder, log), fold))
    detector = learn(lesson, training, held, folder, log)
    reach_m = usual_reach_m(detector)
    cases = try_on(Session(detector), held)
    before = _score(lesson.base, held) if held and lesson.base and lesson.start and lesson.start.same_classes else None
    after = figures(detector.gives, cases, reach_m) if held else None
    outcome = Outcome(label_count(training), label_count(held), before, after, crossed, lesson.notes, lesson.base)
    detector = describe(detector.path, {"evidence": _evidence(lesson, outcome)})
    with written_whole(output) as draft:
        shutil.copyfile(detector.path, draft)
        write_card(card, detector, lesson.recipe, outcome, held, cases)
    if work is None:
        shutil.rmtree(folder, ignore_errors=True)
    return outcome


def compare_baselines(wish: Wish) -> str:
    """What a recipe of the task `lbp` does in place of `teach`."""
    from .lbp import baselines

    lesson = prepare_lesson(wish)
    results = baselines(lesson.recipe, *held_out(lesson.sheets))
    return "\n".join(
        line for name, values in results.items() for line in (f"{name}, on held-out pictures:", *described(values))
    )


def learn(lesson: Lesson, training: Sequence[Sheet], held: Sequence[Sheet], work: Path, log: Log) -> Detector:
    digest = hashlib.sha256((lesson.base.sha256 if lesson.base else "").encode())
    for sheet in training:
        shapes = [shape.wkb_hex for shape in (sheet.ground, *sheet.labels.shapes) if shape is not None]
        digest.update(
            sheet.image.tobytes() + repr((shapes, [*sheet.labels.classes], [*sheet.labels.confidence])).encode()
        )
    task = TASKS[lesson.recipe.detector["gives"]](lesson.recipe, training, held, lesson.start)
    return finished_model(task, work, digest.hexdigest(), log)


def _score(detector: Detector, sheets: Sequence[Sheet]) -> Figures:
    return figures(detector.gives, try_on(Session(detector), sheets), usual_reach_m(detector))


def _evidence(lesson: Lesson, outcome: Outcome) -> dict[str, str]:
    """It names no file and no place, since the detector may be passed on."""
    taught = {name for sheet in lesson.sheets for name in sheet.labels.real.classes}
    untaught = "Classes without labels were not checked again."
    return {name: outcome.evidence if name in taught else untaught for name in lesson.recipe.detector["classes"]}
