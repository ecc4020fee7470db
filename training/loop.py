"""The training loop. It needs no GDAL, and resumes from its checkpoint."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from .ground import Spot
from .network import Network
from .noise import Image
from .optimiser import Muon
from .task import Task

_HARD_SPOTS_KEPT = 1500


class _Scenes(Dataset[tuple[Image, Image]]):
    """One epoch's scenes. Each is a pure function of the seed, the epoch and its index."""

    def __init__(self, task: Task, hard: list[Spot], epoch: int) -> None:
        self.task, self.hard, self.epoch = task, hard, epoch

    def __len__(self) -> int:
        return self.task.recipe.steps_per_epoch // 2 * self.task.recipe.batch_size  # the loop uses each twice

    def __getitem__(self, index: int) -> tuple[Image, Image]:
        task = self.task
        rng = np.random.default_rng((task.recipe.seed, self.epoch, index))
        if self.hard and rng.random() < task.recipe.hard_ground_share:
            return task.example(self.hard[int(rng.integers(len(self.hard)))], rng)
        return task.example(task.training.random_spot(rng), rng)


def train(task: Task, checkpoint: Path, log: Callable[[str], None]) -> Network:
    recipe = task.recipe
    cv2.setNumThreads(0)
    workers = max(1, (os.cpu_count() or 1) // 2)  # half the cores simulate, half learn
    torch.set_num_threads(workers)
    torch.manual_seed(recipe.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    has_bfloat16 = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    network = task.network().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [p for name, p in network.named_parameters() if p.ndim == 4 and not name.startswith("head")]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    optimisers = (
        Muon(kernels, recipe.learning_rate, recipe.weight_decay),
        torch.optim.Adam(others, recipe.learning_rate / 3),
    )
    peak_rates = [optimiser.defaults["lr"] for optimiser in optimisers]
    first_epoch, hard = 0, []
    if checkpoint.exists():
        state = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(state["network"])
        for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        first_epoch, hard = state["epochs"], [Spot(*spot) for spot in state["hard"]]
        log(f"Resuming from {checkpoint} after epoch {first_epoch}")

    for epoch in range(first_epoch, recipe.epochs):
        started, total = time.monotonic(), 0.0
        network.train()
        batches = DataLoader(_Scenes(task, hard, epoch), recipe.batch_size, num_workers=workers)
        for step, (images, wanted) in enumerate(_each_twice(batches, task), epoch * recipe.steps_per_epoch):
            with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16):
                output = network(images.to(device))
            loss = task.loss(output.float(), wanted.to(device))
            loss.backward()
            share = _rate_share(step, recipe.epochs * recipe.steps_per_epoch)
            for optimiser, peak in zip(optimisers, peak_rates, strict=True):
                optimiser.param_groups[0]["lr"] = peak * share
                optimiser.step()
                optimiser.zero_grad()
            total += loss.item()
        hard = (hard + mine_hard_ground(network.eval(), task, epoch))[-_HARD_SPOTS_KEPT:]
        state = {
            "network": network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in optimisers],
            "epochs": epoch + 1,
            "hard": [astuple(spot) for spot in hard],
        }
        torch.save(state, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
        seconds = time.monotonic() - started
        log(f"Epoch {epoch + 1}/{recipe.epochs}: loss {total / recipe.steps_per_epoch:.4f}, {seconds:.0f} s")
    return network.cpu().eval()


@torch.no_grad()
def mine_hard_ground(network: Network, task: Task, epoch: int) -> list[Spot]:
    """The fifth of a random sample of empty ground that looks most like the feature."""
    rng = np.random.default_rng((task.recipe.seed, epoch))
    spots = [task.training.random_spot(rng) for _ in range(task.recipe.mined_patches)]
    images = (torch.from_numpy(task.bare(spot, rng))[None].to(network.head.weight.device) for spot in spots)
    scores = [task.alarm(network(image)[0]) for image in images]
    return [spots[index] for index in np.argsort(scores)[-(len(spots) // 5) :]]


def _each_twice(batches: Iterable[list[Tensor]], task: Task) -> Iterator[list[Tensor]]:
    """A scene costs as much to simulate as to learn from, so each comes again later in another guise."""
    waiting: deque[list[Tensor]] = deque()
    for images, wanted in batches:
        yield [images, wanted]
        waiting.append([planes.contiguous() for planes in task.varied(images, wanted)])
        if len(waiting) > 40:
            yield waiting.popleft()
    yield from waiting


def _rate_share(step: int, steps: int) -> float:
    """A short warm-up, then a straight fall to nothing."""
    return min((step + 1) / 100, (steps - step) / steps)
