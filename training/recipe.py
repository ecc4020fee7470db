"""The TOML file that says how one detector is trained and what it is called."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..engine.errors import TrainingError
from .ground import GroundSource

BUNDLED = Path(__file__).parent / "recipes"


@dataclass(frozen=True)
class Recipe:
    task: str
    detector: dict[str, Any]
    network: dict[str, Any]
    seed: int = 1
    epochs: int = 1
    steps_per_epoch: int = 100
    batch_size: int = 12
    scene_px: int = 128
    learning_rate: float = 0.008
    weight_decay: float = 0.04
    optimiser: str = "muon"
    loss: str = "entropy_dice"  # for regions
    folds: int = 0
    smallest_px: float = 0
    ground: tuple[GroundSource, ...] = ()
    hard_ground_share: float = 0
    mined_patches: int = 0
    validation_scenes: int = 0
    mosaic_share: float = 0
    mixup_share: float = 0
    class_bias: Sequence[float] = ()
    levelled: dict[str, list[int]] = field(default_factory=dict)

    @property
    def resolution_m(self) -> float:
        return float(self.detector["resolution_m"])


def load_recipe(name_or_path: str) -> Recipe:
    path = Path(name_or_path) if name_or_path.endswith(".toml") else BUNDLED / f"{name_or_path}.toml"
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in BUNDLED.glob("*.toml")))
        raise TrainingError(f"There is no recipe '{name_or_path}'; choose {names} or a .toml file.")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        ground = tuple(GroundSource(**source) for source in values.pop("ground", ()))
        return Recipe(ground=ground, **values)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise TrainingError(f"{path} is not a usable recipe ({error}); compare it with those in {BUNDLED}.") from error
