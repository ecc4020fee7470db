"""A compact encoder-decoder, for points and regions."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .contrast import local_contrast
from .parts import Network, convolution, downs, stem


class PlaneNetwork(Network):
    """For each cell of 2 x 2 px: a heat logit, the log of a diameter in pixels, and a logit for each class."""

    def add_head(self, width: int, classes: int) -> None:
        self.head = nn.Conv2d(width, 2 + classes, 1)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 2.0] + [0.0] * classes))

    @torch.no_grad()
    def favour(self, class_bias: Sequence[float]) -> None:
        self.get_parameter("head.bias")[2 : 2 + len(class_bias)] += torch.tensor(class_bias)

    def decodable(self, output: Tensor) -> Tensor:
        planes = [output[:, :1].sigmoid(), output[:, 1:2].clamp(0, 4).exp()]
        if output.shape[1] > 2:
            odds = output[:, 2:].clamp(-60, 60).exp()  # onnxruntime's softmax across planes is far slower
            planes.append(odds / odds.sum(1, keepdim=True))
        return torch.cat(planes, 1)


class _Up(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.narrow = convolution(inputs, outputs, 1)
        self.blend = convolution(outputs, outputs)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.blend(fine + functional.interpolate(self.narrow(coarse), scale_factor=2.0)).relu_()


class Compact(PlaneNetwork):
    alignment_px, halo_px = 16, 128

    def __init__(self, reads: str, classes: int, widths: Sequence[int]) -> None:
        super().__init__(local_contrast(reads))
        self.body_bytes_per_px = 20 + 5 * widths[0]
        self.stem = stem(self.prepare, widths[0])
        self.downs = nn.ModuleList(downs(widths))
        self.ups = nn.ModuleList(_Up(coarse, fine) for coarse, fine in zip(widths[::-1], widths[-2::-1], strict=False))
        self.add_head(widths[0], classes)

    def body(self, prepared: Tensor) -> Tensor:
        levels = [self.stem(prepared).relu_()]
        for down in self.downs:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up in self.ups:
            features = up(features, levels.pop())
        return self.head(features)
