"""Whole scenes: real ground, qanats, confusers and a sensor."""

from __future__ import annotations

import copy
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..ground import Patch
from ..imagery.canvas import Canvas, Sun
from ..imagery.sensor import crop_and_mask, photograph
from ..noise import Image, blur, fractal_noise, log_uniform, ramp
from .confusers import draw_confusers, draw_track_beside
from .layout import Qanat, random_system, without_overlaps
from .shafts import draw_shaft


@dataclass(frozen=True)
class Scene:
    """An image on the detector's grid (NaN without data), and its shafts in line order."""

    image: Image
    xy_m: Image
    diameter_m: Image
    line: Image
    visible: Image  # False where a shaft is lost in the ground's own clutter


def random_scene(patch: Patch, resolution_m: float, rng: Generator, empty_share: float = 0.2) -> Scene:
    coarse = rng.random() < (0.75 if patch.source_pixel_m > 1.4 else 0.35)
    pixel_m = max(patch.source_pixel_m, log_uniform(rng, 2.1, 4) if coarse else 1)
    desert = rng.random() < (0.45 if pixel_m < 2.1 else 0.12)
    ground = _reflectance(patch.grey, pixel_m / resolution_m, desert, rng)
    canvas = Canvas(ground, resolution_m, rng)
    spoil = float(np.quantile(ground[::4, ::4], 0.9))
    draw_confusers(canvas, pixel_m, spoil, desert)
    systems = 0 if rng.random() < empty_share else 1 + (rng.random() < 0.3)
    qanats = without_overlaps([q for _ in range(systems) for q in random_system(rng, canvas.size_m, pixel_m)])
    if qanats and rng.random() < 0.15:
        draw_track_beside(canvas, qanats[0].xy_m, qanats[0].diameter_m)
    _draw_qanats(canvas, qanats, spoil)
    lit = canvas.render(Sun.random(rng), _matching_blur_m(patch))
    grain = log_uniform(rng, 0.004, 0.025) if pixel_m < 2.1 or rng.random() < 0.4 else rng.uniform(0.03, 0.12)
    if pixel_m > 2 and rng.random() < 0.55:  # damp, tilled soil is mottled, on the heaps as around them
        finest_px = pixel_m / resolution_m * rng.uniform(1.1, 2.2)
        mottle = fractal_noise(rng, len(lit), finest_px, rng.uniform(-0.3, 0.6))
        mottle = np.exp(log_uniform(rng, 0.04, 0.2) * mottle)
        lit, ground = lit * mottle, ground * mottle
    # The bare ground goes through the same sensor, to tell which shafts can still be seen.
    bare = photograph(ground, lit, resolution_m, pixel_m, grain, copy.deepcopy(rng))
    image = photograph(lit, lit, resolution_m, pixel_m, grain, rng)
    signal = _signal_to_clutter(image, bare)
    return _label(image, qanats, crop_and_mask(image, rng), signal, resolution_m)


def plant(patch: Patch, qanats: list[Qanat], resolution_m: float, rng: Generator) -> Scene:
    """`qanats` drawn into the ground as it is, exactly as blurred as it."""
    known = np.isfinite(patch.grey)
    ground = np.where(known, patch.grey, np.nanmean(patch.grey)).clip(0.01) ** 1.6
    canvas = Canvas(ground, resolution_m, rng)
    _draw_qanats(canvas, qanats, float(np.quantile(ground, 0.9)))
    lit = canvas.render(Sun.random(rng), _matching_blur_m(patch))
    image = np.where(known, 255 * lit.clip(0, 1) ** (1 / 1.6), np.nan).astype(np.float32)
    return _label(image, qanats, known, _signal_to_clutter(255 * lit.clip(0, 1), 255 * ground), resolution_m)


def _matching_blur_m(patch: Patch) -> float:
    return 0.45 * patch.source_pixel_m


def _reflectance(grey: Image, pixel_px: float, desert: bool, rng: Generator) -> Image:
    """Real ground at another contrast, and at times with damp and dry zones."""
    tone = np.log(grey.clip(0) + 0.08)
    tone -= tone.mean()
    widest = log_uniform(rng, 0.03, 0.14) if desert else rng.uniform(0.15, 0.5)
    tone *= min(log_uniform(rng, 0.6, 2), widest / (float(tone.std()) + 1e-3))
    if rng.random() < 0.1:
        tone = -tone
    if not desert and rng.random() < (0.5 if pixel_px > 1 else 0.15):
        zones = fractal_noise(rng, len(grey), log_uniform(rng, 3, 14), rng.uniform(0.5, 1.4))
        tone += rng.uniform(0.1, 1) * (ramp(zones * log_uniform(rng, 0.25, 1.2) + 0.5) - 0.5)
    return 0.3 * np.exp(tone)


def _draw_qanats(canvas: Canvas, qanats: list[Qanat], spoil: float) -> None:
    for qanat in qanats:
        for (x_m, y_m), diameter_m in zip(qanat.xy_m.tolist(), qanat.diameter_m.tolist(), strict=True):
            draw_shaft(canvas, x_m, y_m, diameter_m, qanat.look, spoil)


def _signal_to_clutter(image: Image, bare: Image) -> Image:
    """The strength of what was drawn over that of the ground, at the better of two scales."""
    ratios = []
    for fine_px, coarse_px in ((0.7, 2.5), (1.8, 5)):
        change, clutter = (blur(plane, fine_px) - blur(plane, coarse_px) for plane in (image - bare, bare))
        ratios.append(blur(change * change, 1.6 * fine_px) / (blur(clutter * clutter, 6) + 0.5))
    return np.sqrt(np.maximum(*ratios))


def _label(image: Image, qanats: list[Qanat], shown: Image, signal: Image, resolution_m: float) -> Scene:
    xy_m = np.concatenate([np.empty((0, 2)), *(qanat.xy_m for qanat in qanats)])
    diameter_m = np.concatenate([np.empty(0), *(qanat.diameter_m for qanat in qanats)])
    line = np.repeat(np.arange(len(qanats)), [len(qanat.xy_m) for qanat in qanats])
    cells = np.floor(xy_m / resolution_m).astype(int)
    column, row = cells.clip(0, len(image) - 1).T
    half_shown = blur(shown.astype(np.float32), 1.5) > 0.2  # a shaft cut by an edge is still one
    kept = ((cells >= 0) & (cells < len(image))).all(axis=1) & half_shown[row, column]
    return Scene(image, xy_m[kept], diameter_m[kept], line[kept], signal[row, column][kept] > 1.1)
