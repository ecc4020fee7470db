"""What optics, film, scanning and storage do to a scene."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor

from ..noise import Image, blur, log_uniform, smooth_noise


def reflectance(grey: Image, rng: Generator, widest: float = 0.6) -> Image:
    """Real ground, 0 to 1, at another contrast: at most `widest`, as the spread of its logarithm."""
    tone = np.log(grey.clip(0) + 0.08)
    tone -= tone.mean()
    return 0.3 * np.exp(tone * min(log_uniform(rng, 0.8, 2.4), widest / (float(tone.std()) + 1e-3)))


def photograph(
    scene: Image, metered: Image, resolution_m: float, pixel_m: float, grain: float, rng: Generator
) -> Image:
    """`scene` (reflectance) as an 8-bit product of `pixel_m`, back on the detector's grid.

    The exposure is set for `metered`, so that two scenes can share it.
    """
    size = len(scene)
    image = blur(scene, rng.uniform(0, 0.85 if 2 < pixel_m < 4.3 else 0.45) * pixel_m / resolution_m)
    if rng.random() < 0.15:
        image = _smear(image, rng.uniform(1, 2) * pixel_m / resolution_m, rng)
    sensor_size = min(size, round(size * resolution_m / pixel_m))
    image = cv2.resize(image, (sensor_size, sensor_size), interpolation=cv2.INTER_CUBIC)
    if rng.random() < (0.5 if pixel_m > 4.3 else 0.15):
        image = image * _stepped_lines(sensor_size, rng)
    speckle = smooth_noise(rng, sensor_size, log_uniform(rng, 1, 2.4), log_uniform(rng, 1, 1.8))
    haze = rng.uniform(0.004, 0.1)
    sample = np.log(metered[::2, ::2].clip(0) + haze)
    image = _develop(np.log(image.clip(0) + haze) + grain * speckle, sample, rng)
    if rng.random() < 0.25:
        image = image + rng.uniform(0.3, 1.3) * (image - blur(image, rng.uniform(0.8, 3)))
    if rng.random() < 0.2:
        _damage_film(image, rng)
    stored = np.clip(image * 255 + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        _, data = cv2.imencode(".jpg", stored, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))))
        stored = np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE))
    method = cv2.INTER_CUBIC if rng.random() < 0.8 else cv2.INTER_LINEAR
    return cv2.resize(stored.astype(np.float32), (size, size), interpolation=method)


def crop_and_mask(image: Image, rng: Generator) -> Image:
    """Give `image` edges, holes or a film collar in place; returns where it still shows ground."""
    size = len(image)
    lost = np.zeros(image.shape, bool)
    rows, columns = np.ogrid[:size, :size]
    if rng.random() < 0.4:
        start = rng.uniform(0, math.tau) if rng.random() < 0.4 else 0
        for side in rng.permutation(4)[: rng.integers(1, 5)]:
            angle = start + side * math.pi / 2
            outward = (columns - size / 2) * math.cos(angle) + (rows - size / 2) * math.sin(angle)
            lost |= outward > rng.uniform(0.22, 0.48) * size
    if rng.random() < 0.08:
        for row, column, side in rng.integers((0, 0, 4), (size, size, 36), (rng.integers(1, 6), 3)):
            lost[row : row + side, column : column + side] = True
    fill = rng.choice((np.nan, 0, rng.uniform(3, 20), 255), p=(0.8, 0.1, 0.06, 0.04))
    if rng.random() < 0.03:  # a nodata value that the darkest shadows also take
        image[image < np.quantile(image, 0.0015)] = np.nan
    image[lost] = fill
    return ~lost


def retoned(images: Tensor) -> Tensor:
    """A batch of 8-bit images, each at another gamma."""
    gamma = images.new_empty(len(images), 1, 1, 1).uniform_(-0.8, 0.8).exp()
    return (255 * (images.clamp(min=0) / 255) ** gamma).round()


def _stepped_lines(size: int, rng: Generator) -> Image:
    """Tracks thinner than a pixel, which a careless reduction turns into evenly spaced beads."""
    rows, columns = np.ogrid[:size, :size]
    gain = np.ones((size, size), np.float32)
    for _ in range(rng.integers(1, 4)):
        angle, (x, y) = rng.uniform(0, math.pi), rng.uniform(0, size, 2)
        along = (columns - x) * math.cos(angle) + (rows - y) * math.sin(angle)
        across = (rows - y) * math.cos(angle) - (columns - x) * math.sin(angle) + rng.normal(0, 0.002) * along**2
        line = np.exp(-np.minimum((across / rng.uniform(0.3, 0.8)) ** 2, 30)) * (
            np.abs(along) < rng.uniform(0.2, 1) * size
        )
        gain *= np.exp(log_uniform(rng, 0.12, 0.9) * rng.choice((1, 1, -1)) * line)
    return gain


def _smear(image: Image, length_px: float, rng: Generator) -> Image:
    angle = rng.uniform(0, math.pi)
    kernel = np.zeros((9, 9), np.float32)
    for offset in np.linspace(-0.5, 0.5, 9) * min(length_px, 8):
        kernel[round(4 + offset * math.sin(angle)), round(4 + offset * math.cos(angle))] += 1 / 9
    return cv2.filter2D(image, -1, kernel)


def _develop(exposure: Image, sample: Image, rng: Generator) -> Image:
    """Log exposure to 0..1: film's S-curve, or a digital gamma and stretch."""
    if rng.random() < 0.5:
        spread = float(sample.std()) + 0.03
        middle = float(sample.mean()) + spread * rng.uniform(-0.9, 0.9)
        image = 1 / (1 + np.exp((middle - exposure) * (log_uniform(rng, 0.5, 1.9) / spread)))
    else:
        gamma = log_uniform(rng, 0.35, 1.6)
        clip = rng.choice((0, 0.003, 0.02))
        low, high = (float(v) for v in np.exp(gamma * np.quantile(sample, (clip, 1 - clip))))
        low *= min(1, rng.uniform(0, 1.5))
        image = np.clip((np.exp(gamma * exposure) - low) / (high - low + 1e-4), 0, 1)
    black = rng.uniform(0, 0.3) * (rng.random() < 0.7)
    return black + (1 - black) * rng.uniform(0.6, 1) * image


def _damage_film(image: Image, rng: Generator) -> None:
    size = len(image)
    marks = np.zeros(image.shape, np.uint8)
    for _ in range(rng.integers(0, 3)):
        x1, y1, x2, y2 = (int(v) for v in rng.integers(-size // 2, size * 3 // 2, 4))
        cv2.line(marks, (x1, y1), (x2, y2), (255,), int(rng.integers(1, 3)), cv2.LINE_AA)
    gaps = np.clip(smooth_noise(rng, size, rng.uniform(3, 20)) + 1, 0, 1)
    marks = (marks * gaps).astype(np.uint8)
    for x, y in rng.integers(0, size, (rng.integers(0, 12), 2)):
        axes = (int(rng.integers(0, 4)), int(rng.integers(0, 3)))
        cv2.ellipse(marks, (int(x), int(y)), axes, rng.uniform(0, 180), 0, 360, (255,), -1, cv2.LINE_AA)
    image += marks * np.float32(rng.uniform(0.3, 1) / 255) * (int(rng.integers(2)) - image)
