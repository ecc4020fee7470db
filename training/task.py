"""What the loop needs to know of the thing being learnt."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from numpy.random import Generator
from torch import Tensor

from ..engine.session import Session
from .ground import Ground, Spot
from .network import Network
from .noise import Image
from .recipe import Recipe


class Task(ABC):
    def __init__(self, recipe: Recipe, training: Ground, validation: Ground) -> None:
        self.recipe, self.training, self.validation = recipe, training, validation

    @abstractmethod
    def network(self) -> Network:
        """An untrained one."""

    @abstractmethod
    def example(self, spot: Spot, rng: Generator) -> tuple[Image, Image]:
        """The network's input for a scene simulated at `spot`, and the planes that `loss` wants."""

    @abstractmethod
    def bare(self, spot: Spot, rng: Generator) -> Image:
        """The network's input for the ground alone."""

    @abstractmethod
    def varied(self, images: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """A cheap variant of a batch."""

    @abstractmethod
    def loss(self, output: Tensor, wanted: Tensor) -> Tensor: ...

    @abstractmethod
    def calibration(self, session: Session) -> dict[str, Any]:
        """The detector's metadata that is fitted on validation scenes."""

    def alarm(self, output: Tensor) -> float:
        """How much one output looks like a find."""
        return output[0].max().item()
