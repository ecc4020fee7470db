"""FCOS (Tian et al. 2019) on a compact backbone, with the beacon paper's changes as switches."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .contrast import CONTRAST_REACH_PX, local_contrast
from .parts import Network, convolution, downs, stem

# By pyramid level: the least and greatest distance in pixels from a location to a side of its box.
PLAIN_RANGES = {3: (-1, 64), 4: (64, 128), 5: (128, 256), 6: (256, 512), 7: (512, math.inf)}
LOW_RANGES = {2: (-1, 32), 3: (32, 64), 4: (64, 128), 5: (128, math.inf)}

_BACKBONE_REACH_PX = 104
_FURTHEST_OFFSET = 2.0  # in cells; without a bound, no halo would be wide enough


class Deformable(nn.Module):
    """DCNv2: a convolution that learns where each tap samples, and how much it counts.

    It equals torchvision's, which trains several times slower on a CPU and needs a newer onnxruntime.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.taps = nn.Conv2d(width, 27, 3, padding=1)
        for values in self.taps.parameters():
            nn.init.zeros_(values)
        self.mix = convolution(9 * width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        batch, width, rows, columns = features.shape
        down, across, mask = self.taps(features).float().split(9, 1)
        tap, y, x = (torch.arange(count, device=features.device) for count in (9, rows, columns))
        x = x + (tap % 3 - 0.5)[:, None, None] + _FURTHEST_OFFSET * across.tanh()
        y = y[:, None] + (tap // 3 - 0.5)[:, None, None] + _FURTHEST_OFFSET * down.tanh()
        grid = 2 * torch.stack((x / columns, y / rows), 4).reshape(batch, 9 * rows, columns, 2) - 1
        sampled = functional.grid_sample(features.float().contiguous(), grid, align_corners=False)
        weighed = sampled.reshape(batch, width, 9, rows, columns) * mask.sigmoid()[:, None]
        return self.mix(weighed.reshape(batch, 9 * width, rows, columns))


class Fcos(Network):
    """For each location of each level: x, y, level, a box's four sides, centre-ness and class logits."""

    def __init__(
        self,
        reads: str,
        classes: int,
        widths: Sequence[int],
        low_levels: bool = True,
        deformable: bool = False,
        centreness: bool = True,
        largest_px: int = 256,
    ) -> None:
        """Levels for boxes beyond `largest_px` give none: on small scenes they learn nothing, and then guess."""
        super().__init__(local_contrast(reads))
        self.ranges, self.centreness = LOW_RANGES if low_levels else PLAIN_RANGES, centreness
        width, finest, coarsest = widths[1], min(self.ranges), max(self.ranges)
        self.last_level = max(level for level, (least_px, _) in self.ranges.items() if least_px < largest_px)
        self.alignment_px = 2**coarsest
        # The pyramid's levels up to P4 see no further than the backbone does.
        pyramid_px = 2 * 2**coarsest * (self.last_level > 4)
        reach_px = CONTRAST_REACH_PX + _BACKBONE_REACH_PX + pyramid_px + deformable * _FURTHEST_OFFSET * (8 + 16)
        self.halo_px = math.ceil(reach_px / self.alignment_px) * self.alignment_px
        self.body_bytes_per_px = 4 * widths[0] + 150 * deformable
        self.stem = stem(self.prepare, widths[0])
        stages = downs(widths)
        if deformable:
            for stage, stage_width in zip(stages[1:], widths[2:], strict=True):
                stage.second = Deformable(stage_width)
        self.downs = nn.ModuleList([*stages, convolution(widths[-1], widths[-1], 4, 2).append(nn.ReLU())])
        self.laterals = nn.ModuleList(convolution(each, width, 1) for each in (*widths, widths[-1])[finest - 1 :])
        self.extras = nn.ModuleList(convolution(width, width, 4, 2) for _ in range(5, coarsest))
        self.blends = nn.ModuleList(convolution(width, width) for _ in self.ranges)
        self.tower = nn.Conv2d(width, width, 3, padding=1)
        self.head = nn.Conv2d(width, 5 + classes, 1)
        self.head.bias = nn.Parameter(torch.tensor([1.0] * 4 + [0.0] + [-4.6] * classes))

    def body(self, prepared: Tensor) -> Tensor:
        stages = [self.stem(prepared).relu_()]
        for down in self.downs:
            stages.append(down(stages[-1]))
        levels = [lateral(stage) for lateral, stage in zip(self.laterals, stages[-len(self.laterals) :], strict=True)]
        for index in reversed(range(len(levels) - 1)):
            levels[index] = levels[index] + functional.interpolate(levels[index + 1], scale_factor=2.0)
        for coarser in self.extras:
            levels.append(coarser(levels[-1].relu()))
        outputs = []
        for level, blend, features in zip(self.ranges, self.blends, levels, strict=True):
            planes = self.head(self.tower(blend(features).relu_()).relu_()).float()
            x, y = (torch.arange(planes.shape[axis], device=planes.device).add(0.5) * 2**level for axis in (3, 2))
            zero = torch.zeros_like(planes[:, :1])
            sides = planes[:, :4].clamp(-4, 6).exp() * 2**level
            outputs.append(torch.cat((zero + x, zero + y[:, None], zero + level, sides, planes[:, 4:]), 1).flatten(2))
        return torch.cat(outputs, 2)

    def decodable(self, output: Tensor) -> Tensor:
        place, scores = output[:, :2], output[:, 8:].sigmoid()
        if self.centreness:
            scores = (scores * output[:, 7:8].sigmoid()).sqrt()
        if self.last_level < max(self.ranges):
            scores = scores * (output[:, 2:3] <= self.last_level)
        return torch.cat((place - output[:, 3:5], place + output[:, 5:7], scores), 1)
