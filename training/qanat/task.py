"""Learning qanat shafts."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor

from ...engine.session import Session
from ..calibrate import EMPTY_SHARE, FITTING, SCENE_PX, Trial, fit_points, scene_seeds, try_points
from ..ground import Spot, load_ground
from ..heat import heat_loss, heat_targets
from ..network import LocalContrast, Network
from ..noise import Image
from ..recipe import Recipe
from ..task import Task
from .scene import random_scene


class QanatTask(Task):
    def __init__(self, recipe: Recipe, data: Path) -> None:
        super().__init__(recipe, *load_ground(recipe.ground, data))

    def network(self) -> Network:
        return Network(LocalContrast(), self.recipe.widths)

    def example(self, spot: Spot, rng: Generator) -> tuple[Image, Image]:
        size_px, resolution_m = self.recipe.scene_px, self.recipe.resolution_m
        scene = random_scene(self.training.patch(spot, size_px, resolution_m, rng), resolution_m, rng)
        wanted = heat_targets(size_px, scene.xy_m / resolution_m, scene.diameter_m / resolution_m, scene.visible)
        return scene.image[None], wanted

    def bare(self, spot: Spot, rng: Generator) -> Image:
        return self.training.patch(spot, self.recipe.scene_px, self.recipe.resolution_m, rng).grey[None]

    def varied(self, images: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        gamma = torch.empty(len(images), 1, 1, 1).uniform_(-0.8, 0.8).exp()
        toned = (255 * (images.clamp(min=0) / 255) ** gamma).round()
        return toned.rot90(1, (2, 3)), wanted.rot90(1, (2, 3))

    def loss(self, output: Tensor, wanted: Tensor) -> Tensor:
        return heat_loss(output, wanted)

    def calibration(self, session: Session) -> dict[str, Any]:
        trials = self.trials(session, FITTING)
        linked = {"line_calibration": fit_points(trials, True)} if self.recipe.detector.get("line_class") else {}
        return {"calibration": fit_points(trials, False)} | linked

    def trials(self, session: Session, seed: int) -> list[Trial]:
        ground, resolution_m, trials = self.validation, self.recipe.resolution_m, []
        for rng in scene_seeds(self.recipe, seed):
            patch = ground.patch(ground.random_spot(rng), SCENE_PX, resolution_m, rng)
            scene = random_scene(patch, resolution_m, rng, EMPTY_SHARE)
            trials.append(try_points(session.run(scene.image), scene.image, resolution_m, scene.xy_m, scene.diameter_m))
        return trials
