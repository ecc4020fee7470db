"""Learning qanat shafts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.random import Generator
from torch import Tensor

from ...engine.session import Session
from ..calibrate import EMPTY_SHARE, FITTING, SCENE_PX, Trial, fit_points, scene_seeds, try_points
from ..ground import Spot, load_ground
from ..heat import heat_loss, heat_targets
from ..imagery.sensor import retoned
from ..networks.parts import Network
from ..noise import Image
from ..recipe import Recipe
from ..task import Simulation
from .scene import random_scene


class QanatTask(Simulation):
    def __init__(self, recipe: Recipe, data: Path) -> None:
        super().__init__(recipe, *load_ground(recipe.ground, data))

    def example(self, spot: Spot, rng: Generator) -> tuple[Image, Image]:
        size_px, resolution_m = self.recipe.scene_px, self.recipe.resolution_m
        scene = random_scene(self.training.patch(spot, size_px, resolution_m, rng), resolution_m, rng)
        wanted = heat_targets(size_px, scene.xy_m / resolution_m, scene.diameter_m / resolution_m, scene.visible)
        return scene.image[None], wanted

    def varied(self, batch: Sequence[Tensor]) -> Sequence[Tensor]:
        images, wanted = batch
        return retoned(images).rot90(1, (2, 3)), wanted.rot90(1, (2, 3))

    def loss(self, network: Network, output: Tensor, wanted: Sequence[Tensor]) -> Tensor:
        return heat_loss(output, wanted[0])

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
