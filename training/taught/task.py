"""What every kind of detector shares when it learns from sheets."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from ...engine.detector import Detector
from ...engine.labels.marks import UNSURE, Marks, Sheet
from ...engine.labels.trial import try_on, usual_reach_m
from ...engine.metrics import average_precision, figures, headline
from ...engine.session import Session, prepare
from ..ground import Spot
from ..networks.parts import Network
from ..noise import Image
from ..recipe import Recipe
from ..task import Task
from ..weights import folded
from .recalibrate import recalibration
from .split import label_count
from .views import Plate

ENOUGH_TO_JUDGE = 20

_AT_A_LABEL = 0.6
_PIXELS_PER_SPOT = 1000
_DRIFT_COST = 0.15


@dataclass(frozen=True)
class Start:
    """Weights to go on from. If the classes are the same, what they say of unlabelled ground is kept too."""

    network: Network
    same_classes: bool


def detector_of(recipe: Recipe, network: Network) -> Detector:
    """What the finished file will say of itself, before it is calibrated."""
    values: dict[str, Any] = {"calibration": []} | recipe.detector | network.geometry
    return Detector(Path(values["name"]), "", **values)


class _TorchSession(Session):
    def __init__(self, network: Network, detector: Detector) -> None:
        self._network, self.detector = network, detector

    @torch.no_grad()
    def _run(self, images: Sequence[Image]) -> Image:
        batch = torch.cat([self._network.batch_of(prepare(image, self.detector)) for image in images])
        return self._network.decodable(self._network(batch)).cpu().numpy()


class SheetTask(Task):
    def __init__(self, recipe: Recipe, training: Sequence[Sheet], held: Sequence[Sheet], start: Start | None) -> None:
        self.recipe, self.held, self._start = recipe, held, start
        self.reads, self.classes = recipe.detector["reads"], recipe.detector["classes"]
        self.is_fine_tuning = start is not None and start.same_classes
        self.plates = [Plate.of(sheet, recipe.resolution_m) for sheet in training]
        self._at_labels, self._anywhere = [], []
        rng = np.random.default_rng(recipe.seed)
        for index, plate in enumerate(self.plates):
            decided = plate.labels[plate.labels.confidence != UNSURE]
            self._at_labels += [Spot(0, index, x, y, 0) for x, y in self.label_places(decided, plate, rng).tolist()]
            rows, columns = np.nonzero(plate.known)
            chosen = rng.integers(max(len(rows), 1), size=math.ceil(len(rows) / _PIXELS_PER_SPOT))
            self._anywhere += [Spot(0, index, int(columns[at]), int(rows[at]), 0) for at in chosen]

    def label_places(self, decided: Marks, plate: Plate, rng: Generator) -> Image:
        return decided.centres

    def network(self) -> Network:
        if self._start is None:
            return super().network()
        network = copy.deepcopy(self._start.network)
        if not self._start.same_classes:
            network.head = folded(super().network()).head
        return network

    def random_spot(self, rng: Generator) -> Spot:
        spots = self._at_labels if rng.random() < _AT_A_LABEL or not self._anywhere else self._anywhere
        return spots[rng.integers(len(spots))]

    def drift(self, images: Tensor, output: Tensor) -> Tensor | float:
        if self._start is None or not self.is_fine_tuning:
            return 0
        with torch.no_grad():
            before = self._start.network.to(images.device).train()(images).float()
        return _DRIFT_COST * functional.smooth_l1_loss(output, before)

    def judge(self, network: Network) -> float | None:
        """Points are judged by average precision, which needs no calibration."""
        if label_count(self.held) < ENOUGH_TO_JUDGE:
            return None
        detector = detector_of(self.recipe, network)
        cases, reach_m = try_on(_TorchSession(network, detector), self.held), usual_reach_m(detector)
        if detector.gives in ("points", "boxes"):
            hits = [case.hits(detector.gives, reach_m) for case in cases]
            return average_precision(cases, hits)
        return headline(figures(detector.gives, cases, reach_m))[1]

    def calibration(self, session: Session) -> dict[str, Any]:
        return recalibration(session, self.held) if self.held else {}
