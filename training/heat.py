"""The heat map by which a network learns round features, and its loss."""

from __future__ import annotations

import math

import numpy as np
from torch import Tensor
from torch.nn import functional

from ..engine.values import CELL_PX
from .noise import Image

SPREAD = 0.2  # of a peak, in diameters


def heat_targets(size_px: int, xy_px: Image, diameter_px: Image, visible: Image, spread: float = SPREAD) -> Image:
    """Three planes: heat, the weight of each cell in the loss, and log diameter in pixels."""
    size = size_px // CELL_PX
    planes = np.zeros((3, size, size), np.float32)
    heat, weight, log_diameter = planes
    weight += 1
    for (x, y), diameter, shows in zip(xy_px / CELL_PX, diameter_px, visible, strict=True):
        sigma = min(max(spread * diameter / CELL_PX, 0.7), 1.4)
        reach = math.ceil(3 * sigma)
        rows, columns = (slice(*np.clip((int(at) - reach, int(at) + reach + 1), 0, size)) for at in (y, x))
        row, column = np.ogrid[rows, columns]
        bump = np.exp(((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) / (-2 * sigma**2))
        own = (bump > heat[rows, columns]) & (bump > 0.02)
        heat[rows, columns][own] = bump[own]
        weight[rows, columns][own] = 1.3 if shows else 0  # an invisible feature would teach only guessing
        log_diameter[rows, columns][own] = math.log(diameter)
    return planes


def heat_loss(output: Tensor, wanted: Tensor) -> Tensor:
    """Cross-entropy scaled by the error, so that easy ground fades out, plus the diameter's error."""
    logit, log_diameter = output.unbind(1)
    heat, weight, wanted_diameter = wanted.unbind(1)
    entropy = functional.binary_cross_entropy_with_logits(logit, heat, reduction="none")
    focal = entropy * (logit.sigmoid() - heat).abs()
    size = 0.15 * heat * heat * (log_diameter - wanted_diameter).abs()
    return 100 * (weight * (focal + size)).mean()
