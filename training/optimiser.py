"""The optimisers. torch's own Muon takes only matrices, and is slow on CPUs without bfloat16."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from .recipe import Recipe


def optimisers_for(network: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    if recipe.optimiser == "adam":
        return [torch.optim.AdamW(network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay)]
    # An orthogonal step is too coarse for outputs, and for the offsets of a deformable convolution.
    kernels = [p for name, p in network.named_parameters() if p.ndim == 4 and not {"head", "taps"} & {*name.split(".")}]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    return [
        Muon(kernels, recipe.learning_rate, recipe.weight_decay),
        torch.optim.Adam(others, recipe.learning_rate / 3),
    ]


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal: it needs far fewer steps than Adam here."""

    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 0.07)
                update = _orthogonalise(kernel.grad.lerp(momentum, 0.93).flatten(1))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.view(kernel.shape), alpha=group["lr"])


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz iterations."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
