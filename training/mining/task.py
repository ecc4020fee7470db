"""Learning mines, channels and crossroads."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from torch import Tensor

from ...engine.session import Session
from ..calibrate import EMPTY_SHARE, FITTING, fit_tiles, scene_seeds
from ..ground import Ground, Spot, load_ground
from ..imagery.sensor import retoned
from ..noise import Image
from ..recipe import Recipe
from ..task import Simulation
from ..tiles import TileTask
from .scene import CROSSROADS, NONE, random_scene

_UNTOUCHED_SHARE = 0.12


class MiningTask(TileTask, Simulation):
    def __init__(self, recipe: Recipe, data: Path) -> None:
        super().__init__(recipe, *load_ground(recipe.ground, data))

    def example(self, spot: Spot, rng: Generator) -> tuple[Image, ...]:
        return self._example(self.training, spot, rng)

    def varied(self, batch: Sequence[Tensor]) -> Sequence[Tensor]:
        return super().varied((retoned(batch[0]), batch[1]))

    def alarm(self, output: Tensor) -> float:
        return output.softmax(0)[:CROSSROADS].sum().item()

    def calibration(self, session: Session) -> dict[str, Any]:
        ground, seeds = self.validation, scene_seeds(self.recipe, FITTING)
        examples = (self._example(ground, ground.random_spot(rng), rng, empty_share=EMPTY_SHARE) for rng in seeds)
        return {"calibration": fit_tiles(session, ((image[0], right) for image, right in examples))}

    def _example(self, ground: Ground, spot: Spot, rng: Generator, **shares: float) -> tuple[Image, Image]:
        patch = ground.patch(spot, self.recipe.scene_px, self.recipe.resolution_m, rng)
        right = np.zeros(NONE + 1, np.float32)
        if rng.random() < _UNTOUCHED_SHARE:
            image, right[NONE] = 255 * patch.grey.clip(0.004), 1
        else:
            scene = random_scene(patch, self.recipe.resolution_m, rng, **shares)
            image, right[scene.class_number] = scene.image, scene.shown > 0.1
            right[NONE] = scene.class_number == NONE or scene.shown < 0.5
        if right[NONE] and ground.sources[spot.source].roads:
            right[CROSSROADS] = max(right[CROSSROADS], 0.5)  # real crossroads are not marked
        return image[None], right
