"""The `points` decoder: peaks of a heat map, each with a diameter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .values import Array, first_band

# Fainter peaks than this are not raised to a stored confidence by any line.
FAINTEST_SCORE = 0.1


@dataclass(frozen=True)
class Points:
    xy_m: Array
    score: Array
    diameter_m: Array

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, which: Array) -> Points:
        return Points(self.xy_m[which], self.score[which], self.diameter_m[which])

    @classmethod
    def joined(cls, parts: Sequence[Points]) -> Points:
        """All of `parts`, north to south whatever order they came in."""
        points = cls(
            np.concatenate([np.empty((0, 2)), *(part.xy_m for part in parts)]),
            np.concatenate([np.empty(0), *(part.score for part in parts)]),
            np.concatenate([np.empty(0), *(part.diameter_m for part in parts)]),
        )
        return points[np.lexsort((points.xy_m[:, 0], -points.xy_m[:, 1]))]


def decode_points(planes: Array, image: Array, resolution_m: float) -> Points:
    """Peaks of `planes` (heat, diameter in pixels), in metres right and down from the image's corner."""
    heat = np.pad(planes[0], 1, mode="edge")
    rows, columns = np.nonzero(planes[0] >= FAINTEST_SCORE)
    around = heat[rows[:, None] + np.repeat((0, 1, 2), 3), columns[:, None] + np.tile((0, 1, 2), 3)]
    peak = around[:, 4] >= around.max(axis=1, initial=0)
    rows, columns = rows[peak], columns[peak]
    logs = np.log(np.maximum(around[peak], 1e-6).astype(float))

    # A Gaussian through each peak and its neighbours gives its centre and its height between cells.
    before, middle, after = logs[:, [3, 1]], logs[:, [4]], logs[:, [5, 7]]
    shift = (after - before) / np.maximum(2 * (2 * middle - before - after), 1e-3)
    score = np.exp(middle[:, 0] + np.minimum(0.25 * (after - before) * shift, 0.25).sum(axis=1))
    xy_px = (np.column_stack((columns, rows)) + 0.5 + shift) * (image.shape[-2] / planes.shape[1])
    points = Points(xy_px * resolution_m, score.clip(max=1), planes[1][rows, columns].astype(float) * resolution_m)
    return points[on_data(image, xy_px)]


def suppress(points: Points) -> Points:
    """Drop each peak that lies on a stronger one's heap."""
    if len(points) < 2:
        return points
    distance, neighbour = KDTree(points.xy_m).query(points.xy_m, min(5, len(points)))
    own, score = np.arange(len(points))[:, None], points.score
    stronger = (score[neighbour] > score[own]) | ((score[neighbour] == score[own]) & (neighbour < own))
    overlap = distance < 0.3 * (points.diameter_m[neighbour] + points.diameter_m[own])
    return points[~(stronger & overlap).any(axis=1)]


def on_data(image: Array, xy_px: Array) -> Array:
    """Whether there is ground at each place. A speck of nodata in a dark hole does not count."""
    image, offsets = first_band(image), np.arange(-3, 4)
    column, row = np.floor(xy_px).astype(int).T
    rows = (row[:, None, None] + offsets[:, None]).clip(0, image.shape[0] - 1)
    columns = (column[:, None, None] + offsets).clip(0, image.shape[1] - 1)
    patches = image[rows, columns]
    return (np.isfinite(patches) & (patches != 0)).mean(axis=(1, 2)) > 0.25
