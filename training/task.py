"""What the loop needs to know of the thing being learnt."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from numpy.random import Generator
from torch import Tensor

from ..engine.session import Session
from .ground import Ground, Spot
from .networks.kinds import new_network
from .networks.parts import Network
from .noise import Image
from .recipe import Recipe


class Task(ABC):
    recipe: Recipe
    simulates = False  # which costs about as much as learning, and so gets cores of its own

    def network(self) -> Network:
        """The one to start from."""
        return new_network(self.recipe.detector, self.recipe.network)

    @abstractmethod
    def random_spot(self, rng: Generator) -> Spot: ...

    @abstractmethod
    def example(self, spot: Spot, rng: Generator) -> tuple[Image, ...]:
        """The network's input for a scene at `spot`, then what `loss` wants."""

    @abstractmethod
    def varied(self, batch: Sequence[Tensor]) -> Sequence[Tensor]:
        """A cheap variant of a batch of examples."""

    @abstractmethod
    def loss(self, network: Network, output: Tensor, wanted: Sequence[Tensor]) -> Tensor: ...

    def drift(self, images: Tensor, output: Tensor) -> Tensor | float:
        """What is added to the loss for forgetting."""
        return 0

    @abstractmethod
    def calibration(self, session: Session) -> dict[str, Any]:
        """The detector's metadata that is fitted on validation scenes."""

    def hardness(self, network: Network, spot: Spot, rng: Generator) -> float:
        """How much there is still to learn at `spot`."""
        image, *wanted = (network.batch_of(planes) for planes in self.example(spot, rng))
        return self.loss(network, network(image), wanted).item()

    def judge(self, network: Network) -> float | None:
        """A score from 0 to 1 on held-out ground, if there is enough of it to stop early by."""
        return None

    def finish(self, network: Network) -> None:  # noqa: B027
        """Adjust the trained network before it is exported."""


class Simulation(Task):
    """Features drawn into real ground."""

    simulates = True

    def __init__(self, recipe: Recipe, training: Ground, validation: Ground) -> None:
        self.recipe, self.training, self.validation = recipe, training, validation

    def random_spot(self, rng: Generator) -> Spot:
        return self.training.random_spot(rng)

    def hardness(self, network: Network, spot: Spot, rng: Generator) -> float:
        return self.alarm(network(network.batch_of(self.bare(spot, rng)))[0])

    def alarm(self, output: Tensor) -> float:
        """How much one output looks like a find."""
        return output[0].max().item()

    def bare(self, spot: Spot, rng: Generator) -> Image:
        """The network's input for the ground alone."""
        return self.training.patch(spot, self.recipe.scene_px, self.recipe.resolution_m, rng).grey[None]
