"""From a task to a finished detector: train, export, calibrate."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ..engine.detector import Detector
from ..engine.errors import TrainingError, reason
from ..engine.session import Session
from .export import describe, export
from .loop import Log, train
from .task import Task


def finished_model(task: Task, work: Path, data_digest: str, log: Log) -> Detector:
    """Its file lies in `work`, beside a checkpoint that only the same recipe and data resume from."""
    recipe = task.recipe
    stem = f"{recipe.detector['name']}-{hashlib.sha256(f'{recipe!r}{data_digest}'.encode()).hexdigest()[:8]}"
    try:
        work.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TrainingError(f"{work} cannot be written ({reason(error)}); choose another place.") from error
    network = train(task, work / f"{stem}.pt", log)
    task.finish(network)
    log("Exporting and calibrating")
    draft = export(network, recipe.detector | {"network": recipe.network}, work / f"{stem}.onnx")
    return describe(draft.path, task.calibration(Session(draft)))
