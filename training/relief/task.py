"""Learning mounds, field systems and the classes that are mistaken for them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import shapely
import torch
from numpy.random import Generator
from torch import Tensor

from ...engine.confidence import mound_evidence
from ...engine.regions import Regions, decode_regions, region_evidence, stitch
from ...engine.relief.views import network_input
from ...engine.session import Session
from ...engine.values import CELL_PX
from ..calibrate import EMPTY_SHARE, FITTING, SCENE_PX, Trial, fit, scene_seeds, try_points
from ..ground import Spot
from ..heat import heat_loss, heat_targets
from ..networks.compact import PlaneNetwork
from ..networks.parts import Network
from ..noise import Image
from ..recipe import Recipe
from ..task import Simulation
from .land import BANK, CLASSES, PLOT, UNLABELLED, Land
from .scene import random_land
from .terrain import load_terrain, real_land

_MARGIN_PX = 16  # drawn beyond the scene, so that the views at its edge are as they are inside a block
_OTHERS = slice(PLOT + 1, None)
_WEIGHTS = (3.0, 2.0, 1.0, 1.0, 1.0, 0.4, 1.0, 0.7, 0.7, 1.0)  # by class; the last is for unlabelled ground
# Real ground holds some real archaeology. This bounds what the network pays for finding it.
_UNMARKED_ARCHAEOLOGY = 0.01


class ReliefTask(Simulation):
    def __init__(self, recipe: Recipe, data: Path) -> None:
        super().__init__(recipe, *load_terrain(recipe, data))

    def finish(self, network: Network) -> None:
        cast(PlaneNetwork, network).favour(self.recipe.class_bias)

    def example(self, spot: Spot, rng: Generator) -> tuple[Image, Image]:
        land = random_land(self.training, spot, self.recipe.scene_px + 2 * _MARGIN_PX, rng)
        return _trimmed(network_input(land.heights, 1), _MARGIN_PX), _trimmed(targets(land), _MARGIN_PX // CELL_PX)

    def bare(self, spot: Spot, rng: Generator) -> Image:
        land = real_land(self.training, spot, self.recipe.scene_px + 2 * _MARGIN_PX, rng)
        return _trimmed(network_input(land.heights, 1), _MARGIN_PX)

    def varied(self, batch: Sequence[Tensor]) -> Sequence[Tensor]:
        """Mirrored about the line to the sun, which is the one change that leaves a hillshade true."""
        return [planes.transpose(2, 3) for planes in batch]

    def loss(self, network: Network, output: Tensor, wanted: Sequence[Tensor]) -> Tensor:
        """On unlabelled ground, any class but the archaeological ones is right."""
        log_shares = output[:, 2:].log_softmax(1)
        others = log_shares[:, _OTHERS].exp().sum(1, keepdim=True)
        log_right = torch.cat((log_shares, (others + _UNMARKED_ARCHAEOLOGY * (1 - others)).log()), 1)
        return heat_loss(output[:, :2], wanted[0][:, :3]) - (wanted[0][:, 3:] * log_right).sum(1).mean()

    def alarm(self, output: Tensor) -> float:
        return output[0].max().sigmoid().item() + 5 * output[2:].softmax(0)[BANK : PLOT + 1].sum(0).mean().item()

    def calibration(self, session: Session) -> dict[str, Any]:
        mounds, columns, classes, real = self.trials(session, FITTING)
        by_class = {name: fit(columns[classes == n], real[classes == n]) for n, name in enumerate(CLASSES) if n}
        columns = np.concatenate([mound_evidence(trial.points) for trial in mounds])
        return {
            "calibration": fit(columns, np.concatenate([trial.real for trial in mounds]), (4,)),
            "region_calibration": by_class,
        }

    def trials(self, session: Session, seed: int) -> tuple[list[Trial], Image, Image, Image]:
        """The mounds of each scene; and of all regions, the evidence, the class and whether it is right."""
        mounds, found, shares = [], [], []
        for rng in scene_seeds(self.recipe, seed):
            land = random_land(self.validation, self.validation.random_spot(rng), SCENE_PX, rng, EMPTY_SHARE)
            planes, true = session.run(land.heights), np.reshape(land.mounds, (-1, 3))
            mounds.append(try_points(planes, land.heights, 1, true[:, :2], true[:, 2]))
            pieces = decode_regions(planes, land.heights, range(1, len(CLASSES)))
            found.append(stitch([pieces], CELL_PX, self.recipe.detector["smallest_m2"]))
            shares.append(_right_share(found[-1], land))
        share = np.concatenate(shares)
        judged = np.isfinite(share)
        columns = np.concatenate([region_evidence(regions, CLASSES) for regions in found])
        classes = np.concatenate([regions.class_number for regions in found])
        return mounds, columns[judged], classes[judged], share[judged] > 0.5


def targets(land: Land) -> Image:
    """The heat map's three planes, then each class's weighted share of each cell."""
    mounds, cells = np.reshape(land.mounds, (-1, 3)), land.size // CELL_PX
    rows, columns = np.indices(land.classes.shape) // CELL_PX
    places = (land.classes.astype(int) * cells + rows) * cells + columns
    counts = np.bincount(places[~land.doubtful], minlength=len(_WEIGHTS) * cells**2).reshape(-1, cells, cells)
    heat = heat_targets(land.size, mounds[:, :2], mounds[:, 2], np.ones(len(mounds)))
    return np.concatenate((heat, counts * np.reshape(_WEIGHTS, (-1, 1, 1)) / CELL_PX**2), dtype=np.float32)


def _trimmed(planes: Image, margin: int) -> Image:
    return np.ascontiguousarray(planes[:, margin:-margin, margin:-margin])


def _right_share(regions: Regions, land: Land) -> Image:
    """How much of each region is of its class. NaN if unlabelled ground leaves that open."""
    rows, columns = np.mgrid[: land.size : 3, : land.size : 3].reshape(2, -1)
    shares = []
    for shape, number in zip(regions.shapes, regions.class_number, strict=True):
        true = land.classes[rows, columns][shapely.contains_xy(shape, columns + 0.5, -0.5 - rows)]
        known = true if number <= PLOT else true[true != UNLABELLED]
        shares.append((known == number).mean() if 2 * len(known) > len(true) else np.nan)
    return np.array(shares)
