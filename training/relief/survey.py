"""What scanning and gridding do to terrain."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.interpolate import LinearNDInterpolator

from ..noise import Image, blur, log_uniform
from .land import UNLABELLED, Land, turned


def survey(land: Land) -> None:
    rng, size = land.rng, land.size
    if rng.random() < 0.4:
        land.heights += log_uniform(rng, 0.004, 0.05) * rng.standard_normal((size, size), np.float32)
    if rng.random() < 0.15:
        _add_facets(land)
    if rng.random() < 0.1:  # two flight strips that disagree
        land.heights += rng.uniform(-0.15, 0.15) * _half_plane(land)
    kind = rng.random()
    if kind < 0.12:
        coarse = cv2.resize(land.heights, (int(size / rng.uniform(1.5, 2.2)),) * 2, interpolation=cv2.INTER_LINEAR)
        land.heights = cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)
    elif kind < 0.3:
        land.heights = blur(land.heights, rng.uniform(0.4, 0.9))
    if rng.random() < 0.05:
        land.heights = (land.heights * 10).round() / 10
    if rng.random() < 0.25:
        _add_voids(land)


def _add_facets(land: Land) -> None:
    """Under dense cover few pulses reach the ground, and triangles span the gaps."""
    rng, side = land.rng, land.size // 2
    top, left = rng.integers(0, land.size - side, 2)
    part = land.heights[top : top + side, left : left + side]
    density = log_uniform(rng, 0.03, 0.15) * np.exp(0.8 * land.noise(25)[:side, :side])
    hit = rng.random(part.shape) < density
    strays = (rng.random(hit.sum()) < rng.choice((0, 0.004, 0.02))) * rng.uniform(0.15, 0.9, hit.sum())  # in bushes
    facets = LinearNDInterpolator(np.argwhere(hit), part[hit] + strays)(*np.indices(part.shape))
    np.copyto(part, facets, where=np.isfinite(facets), casting="same_kind")


def _add_voids(land: Land) -> None:
    rng, kind = land.rng, land.rng.random()
    if kind < 0.55:
        void = _half_plane(land) | (_half_plane(land) if rng.random() < 0.4 else False)
    else:
        void = land.noise(log_uniform(rng, 2, 40)) > rng.uniform(1, 2.3)
    if kind < 0.08:  # filled with a number that the file does not declare
        land.heights[void], land.classes[void] = rng.uniform(-60, -3), UNLABELLED
    else:
        land.heights[void], land.doubtful[void] = np.nan, True
    land.mounds = [mound for mound in land.mounds if not void[int(mound[1]), int(mound[0])]]


def _half_plane(land: Land) -> Image:
    rng = land.rng
    heading = rng.integers(4) * np.pi / 2 if rng.random() < 0.7 else rng.uniform(0, 2 * np.pi)
    far = rng.uniform(0.05, 0.45) * land.size
    return land.inside([land.size / 2 + turned(np.array(((far, -999), (999, -999), (999, 999), (far, 999))), heading)])
