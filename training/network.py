"""A compact encoder-decoder. Scaling its input is part of its graph."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..engine.values import CELL_PX

ALIGNMENT_PX = 16
HALO_PX = 160  # no input further than this from a block changes its output


class LocalContrast(nn.Module):
    """Any brightness scale in, local standard scores and a validity plane out. NaN is no data."""

    inputs, outputs = 1, 2
    kernel: Tensor

    def __init__(self) -> None:
        super().__init__()
        taps = torch.tensor([1.0, 2.0, 2.5, 2.0, 1.0])
        self.register_buffer("kernel", torch.outer(taps, taps).expand(3, 1, 5, 5).clone())

    def forward(self, image: Tensor) -> Tensor:
        missing = torch.isnan(image)
        valid = (~missing).float()
        grey = torch.where(missing, 0.0, image)
        cells = [functional.avg_pool2d(plane, ALIGNMENT_PX) for plane in (valid, grey, grey * grey)]
        weight, first, second = functional.conv2d(torch.cat(cells, 1), self.kernel, padding=2, groups=3).split(1, 1)
        weight = weight.clamp(min=1e-6)
        mean = first / weight
        # The floor is relative to brightness, so that bit depth makes no difference.
        spread = ((second / weight - mean * mean).clamp(min=0) + (0.004 * mean) ** 2).clamp(min=1e-20).sqrt()
        mean, spread = (
            functional.interpolate(plane, scale_factor=float(ALIGNMENT_PX), mode="bilinear") for plane in (mean, spread)
        )
        return torch.cat((((grey - mean) / spread).clamp(-8, 8) * valid, valid), 1)


class ReliefContrast(nn.Module):
    """The engine's four relief views in, compressed so that centimetres and metres both show, and validity out."""

    inputs, outputs = 4, 5
    level: Tensor
    unit: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("level", torch.tensor([0, 0.574, 1, 0]).view(4, 1, 1))
        self.register_buffer("unit", torch.tensor([0.08, 0.15, 0.06, 0.15]).view(4, 1, 1))

    def forward(self, views: Tensor) -> Tensor:
        missing = torch.isnan(views[:, :1])
        scaled = torch.where(missing, 0.0, (views - self.level) / self.unit)
        return torch.cat((scaled / (1 + scaled.abs()).sqrt(), (~missing).float()), 1).clamp(-6, 6)


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class _Down(nn.Module):
    """Halves the size, then one residual block."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.shrink = _convolution(inputs, outputs, 4, 2)
        self.first = _convolution(outputs, outputs)
        self.second = _convolution(outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        features = self.shrink(features).relu_()
        return (features + self.second(self.first(features).relu_())).relu_()


class _Up(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.narrow = _convolution(inputs, outputs, 1)
        self.blend = _convolution(outputs, outputs)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.blend(fine + functional.interpolate(self.narrow(coarse), scale_factor=2.0)).relu_()


class Network(nn.Module):
    """For each cell of 2 x 2 px: a heat logit, the log of a diameter in pixels, and a logit for each of `classes`."""

    def __init__(self, prepare: LocalContrast | ReliefContrast, widths: tuple[int, ...], classes: int = 0) -> None:
        super().__init__()
        pairs = list(zip(widths, widths[1:], strict=False))
        self.prepare = prepare
        self.stem = _convolution(prepare.outputs, widths[0], 6 if prepare.inputs == 1 else 4, CELL_PX)
        self.downs = nn.ModuleList(_Down(fine, coarse) for fine, coarse in pairs)
        self.ups = nn.ModuleList(_Up(coarse, fine) for fine, coarse in reversed(pairs))
        self.head = nn.Conv2d(widths[0], 2 + classes, 1)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 2.0] + [0.0] * classes))

    @torch.no_grad()
    def favour(self, class_bias: Sequence[float]) -> None:
        self.get_parameter("head.bias")[2 : 2 + len(class_bias)] += torch.tensor(class_bias)

    def forward(self, image: Tensor) -> Tensor:
        if self.training:
            with torch.autocast(image.device.type, enabled=False):  # a variance needs full precision
                prepared = self.prepare(image).contiguous(memory_format=torch.channels_last)
        else:
            prepared = self.prepare(image)
        levels = [self.stem(prepared).relu_()]
        for down in self.downs:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up in self.ups:
            features = up(features, levels.pop())
        return self.head(features)
