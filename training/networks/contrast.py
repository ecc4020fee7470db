"""The first layer of a network: from what the engine reads to planes of about unit scale."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

CONTRAST_CELL_PX = 16
CONTRAST_REACH_PX = 56


class LocalContrast(nn.Module):
    """Any brightness scale in, local standard scores and a validity plane out. NaN is no data."""

    kernel: Tensor

    def __init__(self, inputs: int = 1) -> None:
        super().__init__()
        self.inputs, self.outputs = inputs, inputs + 1
        taps = torch.tensor([1.0, 2.0, 2.5, 2.0, 1.0])
        self.register_buffer("kernel", torch.outer(taps, taps).expand(3, 1, 5, 5).clone())

    def forward(self, image: Tensor) -> Tensor:
        missing = torch.isnan(image)
        valid, bands = (~missing).float(), torch.where(missing, 0.0, image)
        grey = bands
        if self.inputs > 1:
            valid, grey = valid[:, :1], bands.mean(1, keepdim=True)
        cells = [functional.avg_pool2d(plane, CONTRAST_CELL_PX) for plane in (valid, grey, grey * grey)]
        weight, first, second = functional.conv2d(torch.cat(cells, 1), self.kernel, padding=2, groups=3).split(1, 1)
        weight = weight.clamp(min=1e-6)
        mean = first / weight
        # The floor is relative to brightness, so that bit depth makes no difference.
        spread = ((second / weight - mean * mean).clamp(min=0) + (0.004 * mean) ** 2).clamp(min=1e-20).sqrt()
        mean, spread = (
            functional.interpolate(plane, scale_factor=float(CONTRAST_CELL_PX), mode="bilinear")
            for plane in (mean, spread)
        )
        return torch.cat((((bands - mean) / spread).clamp(-8, 8) * valid, valid), 1)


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


class WindowExposure(nn.Module):
    """A window at any brightness scale in, three planes as ImageNet's networks expect them out."""

    outputs = 3

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.inputs = inputs

    def forward(self, image: Tensor) -> Tensor:
        missing = torch.isnan(image)
        known = torch.where(missing, 0.0, image)
        mean = known.mean((1, 2, 3), keepdim=True) / (~missing).float().mean((1, 2, 3), keepdim=True).clamp(min=1e-6)
        scaled = torch.where(missing, 0.0, 2 * (known / mean.abs().clamp(min=1e-12) - 1)).clamp(-4, 4)
        return scaled.expand(-1, 3, -1, -1)


Contrast = LocalContrast | ReliefContrast | WindowExposure


def local_contrast(reads: str) -> Contrast:
    return ReliefContrast() if reads == "elevation" else LocalContrast(3 if reads == "rgb" else 1)
