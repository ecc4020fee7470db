"""Random fields and draws that the simulators share."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Image = NDArray[Any]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def ramp(values: Image) -> Image:
    """Smoothly from 0 (at 0 and below) to 1 (at 1 and above)."""
    clipped = np.minimum(np.maximum(values, 0), 1)
    return clipped * clipped * (3 - 2 * clipped)


def blur(image: Image, sigma_px: float) -> Image:
    return cv2.GaussianBlur(image, (0, 0), sigma_px) if sigma_px > 0.25 else image


def smooth_noise(rng: Generator, size_px: int, grain_px: float, stretch: float = 1.0) -> Image:
    """A square field of about unit variance whose blobs are about `grain_px` wide."""
    cells = int(1.5 * size_px / grain_px) + 4
    coarse = rng.standard_normal((cells, cells), dtype=np.float32)
    turn = cv2.getRotationMatrix2D((size_px / 2, size_px / 2), rng.uniform(0, 360), 1 / grain_px)
    turn[0] /= stretch
    turn[:, 2] += cells / 2 - turn @ (size_px / 2, size_px / 2, 1)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return 1.15 * cv2.warpAffine(coarse, turn, (size_px, size_px), flags=flags)


def fractal_noise(rng: Generator, size_px: int, finest_px: float, slope: float) -> Image:
    """Noise at every scale from `finest_px` up; a greater `slope` favours the coarse scales."""
    stretch = log_uniform(rng, 1, 2.5)
    grains = finest_px * 2.3 ** np.arange(4)
    weights = grains**slope / np.linalg.norm(grains**slope)
    field = np.zeros((size_px, size_px), np.float32)
    for grain_px, weight in zip(grains, weights, strict=True):
        field += float(weight) * smooth_noise(rng, size_px, grain_px, stretch)
    return field
