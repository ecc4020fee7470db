"""Terrain of 1 m with mounds and a field system."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..values import Array

SHAPE = (300, 440)
# Column, row, diameter and height. The last two touch.
MOUNDS = np.array([(300, 60, 18, 1.2), (380, 100, 12, 0.7), (320, 150, 26, 1.8), (340, 240, 16, 1), (355, 240, 16, 1)])
BANK_COLUMNS, BANK_ROWS = (40, 85, 128, 175, 218), (50, 98, 142, 190, 235)


def bell(radius: Array) -> Array:
    return np.cos(np.minimum(radius, 1) * np.pi / 2) ** 2


def generate_heights(with_features: bool = True) -> Array:
    rng = np.random.default_rng(0)
    rows, columns = np.indices(SHAPE) + 0.5

    def noise(sigma: float) -> Array:
        field = ndimage.gaussian_filter(rng.standard_normal(SHAPE), sigma)
        return field / field.std()

    heights = 40 + 0.02 * columns + 0.3 * noise(40) + 0.025 * noise(0.7) + 0.02 * noise(2)
    if with_features:
        for column, row, diameter, height in MOUNDS:
            heights += height * bell((np.hypot(columns - column, rows - row) / (0.575 * diameter)) ** 1.3)
        across, down = (
            np.abs(at[..., None] + 1.2 * noise(18)[..., None] - banks).min(2)
            for at, banks in ((columns, BANK_COLUMNS), (rows, BANK_ROWS))
        )
        beyond = np.hypot((np.abs(columns - 129) - 89).clip(0), (np.abs(rows - 142) - 92).clip(0))
        heights += 0.35 * (1 + 0.15 * noise(5)) * bell(np.maximum(np.minimum(across, down), beyond) / 6)
    return heights.astype(np.float32)
