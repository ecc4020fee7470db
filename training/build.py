"""From a recipe to a finished detector: train, export, calibrate."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from ..engine.session import Session
from .export import describe, export
from .loop import train
from .qanat.task import QanatTask
from .recipe import Recipe
from .relief.task import ReliefTask


def build_detector(recipe: Recipe, data: Path, work: Path, output: Path, log: Callable[[str], None]) -> None:
    """`work` keeps the checkpoint. `output` is replaced only by a finished model."""
    task = ReliefTask(recipe, data) if recipe.detector["reads"] == "elevation" else QanatTask(recipe, data)
    work.mkdir(parents=True, exist_ok=True)
    stem = f"{recipe.detector['name']}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    network = train(task, work / f"{stem}.pt", log)
    network.favour(recipe.class_bias)
    draft = export(network, recipe.detector, work / f"{stem}.onnx")
    log(f"Calibrating on {recipe.validation_scenes} validation scenes")
    describe(draft.path, task.calibration(Session(draft)))
    shutil.copyfile(draft.path, output)
    log(f"Wrote {output}")
