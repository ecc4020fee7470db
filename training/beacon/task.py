"""Learning beacon towers."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from torch import Tensor

from ...engine.session import Session
from ..boxes import BoxTask, box_targets
from ..calibrate import EMPTY_SHARE, FITTING, SCENE_PX, fit_boxes, scene_seeds
from ..ground import Spot, load_ground
from ..imagery.sensor import retoned
from ..noise import Image
from ..recipe import Recipe
from ..task import Simulation
from .scene import random_scene


class BeaconTask(BoxTask, Simulation):
    def __init__(self, recipe: Recipe, data: Path) -> None:
        super().__init__(recipe, *load_ground(recipe.ground, data))

    def example(self, spot: Spot, rng: Generator) -> tuple[Image, ...]:
        size_px, resolution_m = self.recipe.scene_px, self.recipe.resolution_m
        scene = random_scene(self.training.patch(spot, size_px, resolution_m, rng), resolution_m, rng)
        return scene.image[None], *box_targets(_of_one_class(scene.boxes), size_px)

    def varied(self, batch: Sequence[Tensor]) -> Sequence[Tensor]:
        return super().varied((retoned(batch[0]), *batch[1:]))

    def alarm(self, output: Tensor) -> float:
        return output[8:].max().item()

    def calibration(self, session: Session) -> dict[str, Any]:
        ground, resolution_m = self.validation, self.recipe.resolution_m
        scenes = (
            random_scene(
                ground.patch(ground.random_spot(rng), SCENE_PX, resolution_m, rng), resolution_m, rng, EMPTY_SHARE
            )
            for rng in scene_seeds(self.recipe, FITTING)
        )
        return {"calibration": fit_boxes(session, ((scene.image, _of_one_class(scene.boxes)) for scene in scenes))}


def _of_one_class(boxes: Image) -> Image:
    return np.pad(boxes, ((0, 0), (0, 1)))
