"""Real terrain as ground, with the few labels that a rule can give it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ..ground import Ground, Spot, matching_files
from ..noise import Image, blur
from ..recipe import Recipe
from .land import BACKGROUND, MODERN, UNLABELLED, WATERWAY, Land

# Roughness is the usual height of a pixel above or below its neighbours, in metres.
_WATER, _PLOUGHED, _WILD = 0.0015, 0.0115, 0.014


def load_terrain(recipe: Recipe, data: Path) -> tuple[Ground, Ground]:
    """Training and validation ground. Each sheet has two channels: height and roughness."""

    def ground(held_out: bool) -> Ground:
        chosen = [source for source in recipe.ground if source.held_out == held_out]
        paths = (matching_files(source, data) for source in chosen)
        return Ground(chosen, [[read_sheet(path, recipe.levelled.get(path.stem)) for path in own] for own in paths])

    return ground(False), ground(True)


def read_sheet(path: Path, levelled: Sequence[int] | None = None) -> Image:
    """On the file's own pixels. Voids are filled smoothly: the simulator makes its own."""
    from ...engine.relief.write import native_grid  # the rest of training needs no GDAL
    from ...engine.source import Source

    source = Source([str(path)], reads="elevation")
    heights = source.read(*native_grid(source))
    heights -= np.nanmean(heights)
    void = np.isnan(heights)
    if void.any():
        known = (~void).astype(np.float32)
        heights[void] = (blur(np.nan_to_num(heights), 8) / (blur(known, 8) + 1e-6))[void]
    if levelled:
        share = cv2.rectangle(np.zeros_like(heights), levelled[:2], levelled[2:], 1, cv2.FILLED)
        heights += blur(share, 4) * (blur(heights, 14) - blur(heights, 1.5))
    fine = np.minimum(np.abs(heights - blur(heights, 1.5)), 0.03)
    return np.dstack((heights, blur(fine, 5)))


def real_land(ground: Ground, spot: Spot, size: int, rng: Generator) -> Land:
    """Half keep their own pixels, since turning smooths the finest texture away."""
    if rng.random() < 0.5:
        sheet = np.rot90(ground.square(spot, size // 2, rng.uniform(-0.25, 0.25, 2) * size), rng.integers(4))
        sheet = sheet[:: rng.choice((-1, 1))]
    else:
        sheet = ground.view(spot, size, 1, rng)
    return labelled(sheet, ground.sources[spot.source].wild, rng)


def labelled(sheet: Image, wild: bool, rng: Generator) -> Land:
    """Smooth ground is farmland, and a deep trough in it a ditch.

    Only in `wild` country is rough ground background, and there not the troughs, which may be paths or streams.
    """
    heights, roughness = np.ascontiguousarray(sheet[..., 0]), np.ascontiguousarray(sheet[..., 1])
    relief = blur(heights, 1.2) - blur(heights, 5)
    smoothest = cv2.erode(roughness, np.ones((31, 31), np.uint8))
    busy = cv2.dilate(np.abs(relief), np.ones((5, 5), np.uint8))
    classes = np.full(heights.shape, UNLABELLED, np.uint8)
    classes[(roughness > _WATER) & (roughness < _PLOUGHED) & (busy < 0.06)] = MODERN
    if wild:
        classes[(smoothest > _WILD) & (cv2.erode(relief, np.ones((3, 3), np.uint8)) > -0.05)] = BACKGROUND
    classes[(relief < -0.2) & (smoothest < 0.009)] = WATERWAY
    return Land(heights - heights.mean(), classes, rng)
