"""The training loop. It needs no GDAL, and resumes from its checkpoint."""

from __future__ import annotations

import copy
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.utils.data import DataLoader, Dataset

from ..engine.errors import TrainingError
from ..engine.workers import core_count
from .ground import Spot
from .networks.parts import Network
from .noise import Image
from .optimiser import optimisers_for
from .task import Task

_HARD_SPOTS_KEPT = 1500
_MOST_THREADS = 8  # batches this small gain nothing from more
_PATIENCE = 0.4  # of all epochs
_CHANCE = 0.03  # an earlier epoch is kept only if it scored more than this above the last


class _Scenes(Dataset[tuple[Image, ...]]):
    """One epoch's scenes. Each is a pure function of the seed, the epoch and its index."""

    def __init__(self, task: Task, hard: list[Spot], epoch: int) -> None:
        self.task, self.hard, self.epoch = task, hard, epoch

    def __len__(self) -> int:
        return self.task.recipe.steps_per_epoch // 2 * self.task.recipe.batch_size  # the loop uses each twice

    def __getitem__(self, index: int) -> tuple[Image, ...]:
        task = self.task
        rng = np.random.default_rng((task.recipe.seed, self.epoch, index))
        if self.hard and rng.random() < task.recipe.hard_ground_share:
            return task.example(self.hard[int(rng.integers(len(self.hard)))], rng)
        return task.example(task.random_spot(rng), rng)


@dataclass(frozen=True)
class Epoch:
    number: int
    most: int
    loss: float
    score: float | None  # on held-out ground
    seconds: float

    def __str__(self) -> str:
        score = "" if self.score is None else f", held-out score {self.score:.3f}"
        return f"Epoch {self.number}/{self.most}: loss {self.loss:.4f}{score}, {self.seconds:.0f} s"


Log = Callable[[str | Epoch], None]


def train(task: Task, checkpoint: Path, log: Log) -> Network:
    """Once the held-out score has stopped rising, one last epoch cools the rate down."""
    recipe = task.recipe
    cv2.setNumThreads(0)
    workers = core_count() // 2 if task.simulates else 0
    torch.set_num_threads(min(core_count() - workers, _MOST_THREADS))
    torch.manual_seed(recipe.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = task.network().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimisers = optimisers_for(network, recipe)
    state: dict[str, Any] = {"history": [], "hard": [], "last": recipe.epochs, "best": None}
    if checkpoint.exists():
        state = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(state["network"])
        for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        log(f"Resuming from {checkpoint} after epoch {len(state['history'])}")
    log(f"Training on {'the GPU (CUDA)' if device.type == 'cuda' else 'the CPU'}")

    while (epoch := len(state["history"])) < state["last"]:
        started, hard = time.monotonic(), [Spot(*spot) for spot in state["hard"]]
        torch.manual_seed(recipe.seed + epoch + 1)  # so that a resumed run goes on as an unbroken one
        batches = DataLoader(_Scenes(task, hard, epoch), recipe.batch_size, num_workers=workers)
        loss = _learn(network.train(), optimisers, task, batches, epoch, state["last"])
        hard = (hard + mine_hard_ground(network.eval(), task, epoch))[-_HARD_SPOTS_KEPT:]
        score = task.judge(network)
        state["history"].append(score)
        if score is not None:
            best = int(np.argmax(state["history"]))
            state["best"] = copy.deepcopy(network.state_dict()) if best == epoch else state["best"]
            if epoch - best >= _PATIENCE * recipe.epochs:
                state["last"] = min(state["last"], epoch + 2)
        state |= {"network": network.state_dict(), "optimisers": [optimiser.state_dict() for optimiser in optimisers]}
        state["hard"] = [astuple(spot) for spot in hard]
        torch.save(state, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
        log(Epoch(epoch + 1, state["last"], loss, score, time.monotonic() - started))
    if state["best"] is not None and max(state["history"]) > state["history"][-1] + _CHANCE:
        network.load_state_dict(state["best"])
    return network.cpu().eval()


def _learn(
    network: Network, optimisers: list[Optimizer], task: Task, batches: Iterable[list[Tensor]], epoch: int, last: int
) -> float:
    """One epoch. Returns its mean loss."""
    device, steps, total = next(network.parameters()).device, task.recipe.steps_per_epoch, 0.0
    has_bfloat16 = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    for step, batch in enumerate(_each_twice(batches, task), epoch * steps):
        images, *wanted = (planes.to(device) for planes in batch)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16):
            output = network(images).float()
            drift = task.drift(images, output)
        loss = task.loss(network, output, wanted) + drift
        if not loss.isfinite():
            raise TrainingError("Training ran away; use a recipe with a lower learning rate.")
        loss.backward()
        share = _rate_share(step, task.recipe.epochs * steps) * min((last * steps - step) / steps, 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
            optimiser.step()
            optimiser.zero_grad()
        total += loss.item()
    return total / steps


@torch.no_grad()
def mine_hard_ground(network: Network, task: Task, epoch: int) -> list[Spot]:
    """The fifth of a random sample of places that the network does worst on."""
    rng = np.random.default_rng((task.recipe.seed, epoch))
    spots = [task.random_spot(rng) for _ in range(task.recipe.mined_patches)]
    scores = [task.hardness(network, spot, rng) for spot in spots]
    return [spots[index] for index in np.argsort(scores)[len(spots) - len(spots) // 5 :]]


def _each_twice(batches: Iterable[list[Tensor]], task: Task) -> Iterator[list[Tensor]]:
    """A scene costs as much to simulate as to learn from, so each comes again later in another guise."""
    waiting: deque[list[Tensor]] = deque()
    for batch in batches:
        yield batch
        waiting.append([planes.contiguous() for planes in task.varied(batch)])
        if len(waiting) > 40:
            yield waiting.popleft()
    yield from waiting


def _rate_share(step: int, steps: int) -> float:
    """A short warm-up, then a straight fall to nothing."""
    return min((step + 1) / 100, (steps - step) / steps)
