"""Simulated scenes as tensors, with the heat map that the network should give."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from torch.utils.data import Dataset

from .ground import Ground, Spot
from .network import STRIDE_PX
from .noise import Image
from .qanat.scene import Scene, random_scene
from .recipe import Recipe


class Scenes(Dataset[tuple[Image, Image]]):
    """One epoch's scenes. Each is a pure function of the seed, the epoch and its index."""

    def __init__(self, recipe: Recipe, ground: Ground, hard: Sequence[Spot], epoch: int) -> None:
        self.recipe, self.ground, self.hard, self.epoch = recipe, ground, hard, epoch

    def __len__(self) -> int:
        return self.recipe.steps_per_epoch // 2 * self.recipe.batch_size  # the loop uses each twice

    def __getitem__(self, index: int) -> tuple[Image, Image]:
        recipe = self.recipe
        rng = np.random.default_rng((recipe.seed, self.epoch, index))
        if self.hard and rng.random() < recipe.hard_ground_share:
            spot = self.hard[int(rng.integers(len(self.hard)))]
        else:
            spot = self.ground.random_spot(rng)
        patch = self.ground.patch(spot, recipe.scene_px, recipe.resolution_m, rng)
        scene = random_scene(patch, recipe.resolution_m, rng)
        return scene.image[None], targets(scene, recipe.resolution_m)


def targets(scene: Scene, resolution_m: float) -> Image:
    """Three planes: heat, the weight of each cell in the loss, and log diameter in pixels."""
    size = len(scene.image) // STRIDE_PX
    cell_m = resolution_m * STRIDE_PX
    planes = np.zeros((3, size, size), np.float32)
    heat, weight, log_diameter = planes
    weight += 1
    for (x, y), diameter_m, visible in zip(scene.xy_m / cell_m, scene.diameter_m, scene.visible, strict=True):
        sigma = min(max(0.2 * diameter_m / cell_m, 0.7), 1.4)
        reach = math.ceil(3 * sigma)
        rows = slice(max(int(y) - reach, 0), min(int(y) + reach + 1, size))
        columns = slice(max(int(x) - reach, 0), min(int(x) + reach + 1, size))
        row, column = np.ogrid[rows, columns]
        bump = np.exp(((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) / (-2 * sigma**2))
        own = (bump > heat[rows, columns]) & (bump > 0.02)
        heat[rows, columns][own] = bump[own]
        weight[rows, columns][own] = 1.3 if visible else 0  # an invisible shaft would teach only guessing
        log_diameter[rows, columns][own] = math.log(diameter_m / resolution_m)
    return planes
