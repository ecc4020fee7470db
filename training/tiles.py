"""How a classifier learns windows. An example says, for each class, how right an answer it would be."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from .networks.parts import Network
from .task import Task

_SMOOTHING = 0.02


class TileTask(Task):
    def varied(self, batch: Sequence[Tensor]) -> Sequence[Tensor]:
        return batch[0].transpose(2, 3), batch[1]

    def loss(self, network: Network, output: Tensor, wanted: Sequence[Tensor]) -> Tensor:
        log_shares = output.log_softmax(1)
        return -(torch.logsumexp(log_shares + wanted[0].log(), 1) + _SMOOTHING * log_shares.mean(1)).mean()
