"""Building a bundled detector from its recipe, by simulation."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

from ..engine.errors import TrainingError
from ..engine.files import written_whole
from .beacon.task import BeaconTask
from .finish import finished_model
from .loop import Log
from .mining.task import MiningTask
from .qanat.task import QanatTask
from .recipe import Recipe
from .relief.task import ReliefTask
from .task import Task

_SIMULATIONS: dict[str, Callable[[Recipe, Path], Task]] = {
    "qanat": QanatTask,
    "relief": ReliefTask,
    "beacon": BeaconTask,
    "mining": MiningTask,
}


def build_detector(recipe: Recipe, data: Path, work: Path, output: Path, log: Log) -> None:
    """`work` keeps the checkpoint. `output` is replaced only by a finished model."""
    if recipe.task not in _SIMULATIONS:
        raise TrainingError("That recipe learns from labels; name them, and give it with --recipe.")
    draft = finished_model(_SIMULATIONS[recipe.task](recipe, data), work, "", log)
    with written_whole(output) as copy:
        shutil.copyfile(draft.path, copy)
    log(f"Wrote {output}")
