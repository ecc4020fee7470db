"""What the networks share."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...engine.values import CELL_PX, Array
from .contrast import Contrast


class Network(nn.Module):
    """A subclass ends in a layer called `head`, which alone depends on the classes."""

    alignment_px: int
    halo_px: int  # no input further than this from a block changes its output
    window_px = 0  # the one size of input that a classifier takes
    body_bytes_per_px = 800  # at its peak in onnxruntime
    head: nn.Module

    def __init__(self, prepare: Contrast) -> None:
        super().__init__()
        self.prepare = prepare

    @property
    def geometry(self) -> dict[str, int]:
        sizes = {name: getattr(self, name) for name in ("halo_px", "alignment_px", "window_px")}
        return sizes | {"bytes_per_px": self.body_bytes_per_px + 30 * (self.prepare.inputs - 1)}

    def forward(self, image: Tensor) -> Tensor:
        """What the loss sees."""
        if not self.training:
            return self.body(self.prepare(image))
        with torch.autocast(image.device.type, enabled=False):  # a variance needs full precision
            prepared = self.prepare(image).contiguous(memory_format=torch.channels_last)
        return self.body(prepared)

    def batch_of(self, planes: Array) -> Tensor:
        return torch.from_numpy(planes)[None].to(next(self.parameters()).device)

    def body(self, prepared: Tensor) -> Tensor:
        raise NotImplementedError

    def decodable(self, output: Tensor) -> Tensor:
        """What the engine's decoder sees."""
        raise NotImplementedError


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2, bias=False), nn.BatchNorm2d(outputs)
    )


def stem(prepare: Contrast, width: int) -> nn.Sequential:
    return convolution(prepare.outputs, width, 6 if prepare.inputs == 1 else 4, CELL_PX)


class Down(nn.Module):
    """Halves the size, then one residual block."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.shrink = convolution(inputs, outputs, 4, 2)
        self.first = convolution(outputs, outputs)
        self.second: nn.Module = convolution(outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        features = self.shrink(features).relu_()
        return (features + self.second(self.first(features).relu_())).relu_()


def downs(widths: Sequence[int]) -> list[Down]:
    return [Down(fine, coarse) for fine, coarse in zip(widths, widths[1:], strict=False)]
