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
from torch.nn import functional
from torch.utils.data import DataLoader

from .ground import Ground, Spot
from .network import PointNetwork
from .optimiser import Muon
from .recipe import Recipe
from .samples import Scenes

_HARD_SPOTS_KEPT = 1500


def train(recipe: Recipe, ground: Ground, checkpoint: Path, log: Callable[[str], None]) -> PointNetwork:
    cv2.setNumThreads(0)
    workers = max(1, (os.cpu_count() or 1) // 2)  # half the cores simulate, half learn
    torch.set_num_threads(workers)
    torch.manual_seed(recipe.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    has_bfloat16 = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    network = PointNetwork(recipe.widths).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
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
        batches = DataLoader(Scenes(recipe, ground, hard, epoch), recipe.batch_size, num_workers=workers)
        for step, (images, wanted) in enumerate(_each_twice(batches), epoch * recipe.steps_per_epoch):
            with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16):
                output = network(images.to(device))
            loss = heat_loss(output.float(), wanted.to(device))
            loss.backward()
            share = _rate_share(step, recipe.epochs * recipe.steps_per_epoch)
            for optimiser, peak in zip(optimisers, peak_rates, strict=True):
                optimiser.param_groups[0]["lr"] = peak * share
                optimiser.step()
                optimiser.zero_grad()
            total += loss.item()
        hard = (hard + mine_hard_ground(network.eval(), recipe, ground, epoch))[-_HARD_SPOTS_KEPT:]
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


def heat_loss(output: Tensor, wanted: Tensor) -> Tensor:
    """Cross-entropy scaled by the error, so that easy ground fades out, plus the diameter's error."""
    logit, log_diameter = output.unbind(1)
    heat, weight, wanted_diameter = wanted.unbind(1)
    entropy = functional.binary_cross_entropy_with_logits(logit, heat, reduction="none")
    focal = entropy * (logit.sigmoid() - heat).abs()
    size = 0.15 * heat * heat * (log_diameter - wanted_diameter).abs()
    return 100 * (weight * (focal + size)).mean()


@torch.no_grad()
def mine_hard_ground(network: PointNetwork, recipe: Recipe, ground: Ground, epoch: int) -> list[Spot]:
    """The fifth of a random sample of empty ground that looks most like the feature."""
    rng = np.random.default_rng((recipe.seed, epoch))
    spots = [ground.random_spot(rng) for _ in range(recipe.mined_patches)]
    scores = []
    for spot in spots:
        grey = torch.from_numpy(ground.patch(spot, recipe.scene_px, recipe.resolution_m, rng).grey)
        scores.append(network(grey[None, None].to(network.head.weight.device))[0, 0].max().item())
    return [spots[index] for index in np.argsort(scores)[-(len(spots) // 5) :]]


def _each_twice(batches: Iterable[list[Tensor]]) -> Iterator[list[Tensor]]:
    """A scene costs as much to simulate as to learn from, so each comes again later, turned and in other tones."""
    waiting: deque[list[Tensor]] = deque()
    for images, wanted in batches:
        yield [images, wanted]
        gamma = torch.empty(len(images), 1, 1, 1).uniform_(-0.8, 0.8).exp()
        toned = (255 * (images.clamp(min=0) / 255) ** gamma).round()
        waiting.append([planes.rot90(1, (2, 3)).contiguous() for planes in (toned, wanted)])
        if len(waiting) > 40:
            yield waiting.popleft()
    yield from waiting


def _rate_share(step: int, steps: int) -> float:
    """A short warm-up, then a straight fall to nothing."""
    return min((step + 1) / 100, (steps - step) / steps)
