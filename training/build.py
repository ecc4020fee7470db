"""From a recipe to a finished detector: train, export, calibrate."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from ..engine.session import Session
from .calibrate import FITTING, fit_calibration, try_scene, validation_scenes
from .export import describe, export
from .ground import load_ground
from .loop import train
from .recipe import Recipe


def build_detector(recipe: Recipe, data: Path, work: Path, output: Path, log: Callable[[str], None]) -> None:
    """`work` keeps the checkpoint. `output` is replaced only by a finished model."""
    training, validation = load_ground(recipe.ground, data)
    work.mkdir(parents=True, exist_ok=True)
    stem = f"{recipe.detector['name']}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    network = train(recipe, training, work / f"{stem}.pt", log)
    draft = export(network, recipe.detector, work / f"{stem}.onnx")
    log(f"Calibrating on {recipe.validation_scenes} validation scenes")
    session = Session(draft)
    scenes = validation_scenes(recipe, validation, FITTING)
    trials = [try_scene(session, scene, recipe.resolution_m) for scene in scenes]
    calibration = {"calibration": fit_calibration(trials, with_lines=False)}
    if draft.line_class:
        calibration["line_calibration"] = fit_calibration(trials, with_lines=True)
    describe(draft.path, calibration)
    shutil.copyfile(draft.path, output)
    log(f"Wrote {output}")
