"""The losses by which a network learns regions from labels."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ..engine.errors import TrainingError


def region_loss(name: str, logits: Tensor, shares: Tensor, labelled: Sequence[bool]) -> Tensor:
    """`shares` holds each class's part of each cell, then that of empty ground; the rest of a cell is unknown."""
    is_labelled = torch.tensor([*labelled, False], device=logits.device)
    log_given = logits.log_softmax(1)
    log_empty = log_given[:, ~is_labelled].logsumexp(1, keepdim=True)
    log_right, known = torch.cat((log_given[:, :-1], log_empty), 1), shares.sum(1, keepdim=True)
    given, true = (log_given.exp() * known)[:, is_labelled], shares[:, is_labelled]
    shared, total = (given * true).sum((0, 2, 3)), (given + true).sum((0, 2, 3))
    dice, jaccard = 1 - (2 * shared + 1) / (total + 1), 1 - (shared + 1) / (total - shared + 1)
    entropy = -shares * log_right / known.sum().clamp(min=1)
    if name == "entropy_dice":
        return entropy.sum() + dice.mean()
    if name == "dice":
        return dice.mean()
    if name == "jaccard_focal":
        return jaccard.mean() + (0.25 * entropy * (1 - log_right.exp()) ** 2).sum()
    raise TrainingError(f"There is no loss '{name}'; choose entropy_dice, dice or jaccard_focal.")
