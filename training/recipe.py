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
    detector: dict[str, Any]
    ground: tuple[GroundSource, ...]
    widths: tuple[int, ...]
    seed: int
    epochs: int
    steps_per_epoch: int
    batch_size: int
    scene_px: int
    learning_rate: float
    weight_decay: float
    hard_ground_share: float
    mined_patches: int
    validation_scenes: int
    class_bias: Sequence[float] = ()
    levelled: dict[str, list[int]] = field(default_factory=dict)

    @property
    def resolution_m(self) -> float:
        return float(self.detector["resolution_m"])


def load_recipe(name_or_path: str) -> Recipe:
    path = Path(name_or_path) if name_or_path.endswith(".toml") else BUNDLED / f"{name_or_path}.toml"
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        ground = tuple(GroundSource(**source) for source in values.pop("ground"))
        return Recipe(ground=ground, widths=tuple(values.pop("widths")), **values)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise TrainingError(f"{path} is not a usable recipe ({error}); compare it with those in {BUNDLED}.") from error
