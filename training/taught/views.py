"""Sheets as pixels, and randomly turned, scaled and toned views of them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.random import Generator

from ...engine.labels.marks import UNSURE, Marks, Sheet
from ...engine.session import terrain_planes
from ...engine.values import first_band
from ..noise import Image, blur, log_uniform

_VIEW_MARGIN_PX = 24  # so that relief views at a scene's edge are much as they are inside a block


@dataclass(frozen=True)
class Plate:
    """A sheet with its labels in pixels, right and down."""

    image: Image
    known: Image
    labels: Marks

    @classmethod
    def of(cls, sheet: Sheet, resolution_m: float) -> Plate:
        def in_pixels(shapes: Image) -> Image:
            corner = sheet.context.left, sheet.context.top
            return shapely.transform(shapes, lambda xy: xy / (resolution_m, -resolution_m) - corner)

        labels, shape = sheet.labels.with_shapes(in_pixels(sheet.labels.shapes)), sheet.context.shape
        known = np.ones(shape, bool) if sheet.ground is None else painted(in_pixels(np.array([sheet.ground])), shape)
        known &= ~painted(labels.shapes[labels.confidence == UNSURE], shape) & np.isfinite(first_band(sheet.image))
        return cls(sheet.image, known.view(np.uint8), labels)


def painted(shapes: Image, size: tuple[int, int]) -> Image:
    """The pixels whose centres lie in any of `shapes`."""
    plane = np.zeros(size, bool)
    parts = shapely.get_parts(shapes)
    for part in parts[~shapely.is_empty(parts)]:
        left, top, right, bottom = np.clip(np.round(part.bounds), 0, size[::-1] * 2).astype(int)
        rows, columns = np.mgrid[top:bottom, left:right] + 0.5
        shapely.prepare(part)
        plane[top:bottom, left:right] |= shapely.contains_xy(part, columns, rows)
    return plane


@dataclass(frozen=True)
class View:
    """`matrix` takes places on a plate to places in a square of `size_px`."""

    matrix: Image
    size_px: int

    @classmethod
    def random(cls, xy_px: Image, size_px: int, rng: Generator, upright_share: float = 0.3, stray: float = 0.4) -> View:
        angle = rng.integers(4) * math.pi / 2 if rng.random() < upright_share else rng.uniform(0, math.tau)
        turn = np.array(((math.cos(angle), -math.sin(angle)), (math.sin(angle), math.cos(angle))))
        linear = (
            turn * (rng.choice((-1, 1)), 1) * math.exp(rng.triangular(-0.45, 0, 0.35)) * np.exp(rng.normal(0, 0.04, 2))
        )
        middle = size_px * (0.5 + rng.uniform(-stray, stray, 2))
        return cls(np.column_stack((linear, middle - linear @ xy_px)), size_px)

    @property
    def scale(self) -> float:
        return math.sqrt(abs(np.linalg.det(self.matrix[:, :2])))

    def places(self, xy_px: Image) -> Image:
        return xy_px @ self.matrix[:, :2].T + self.matrix[:, 2]

    def boxes(self, bounds: Image) -> Image:
        """Around the ellipse in each box, which stays tighter than its corners would when it turns."""
        middles, halves = self.places((bounds[:, :2] + bounds[:, 2:]) / 2), (bounds[:, 2:] - bounds[:, :2]) / 2
        halves = np.sqrt(halves**2 @ self.matrix[:, :2].T ** 2)
        return np.hstack((middles - halves, middles + halves))

    def plane(self, plane: Image, smooth: bool = False, margin_px: int = 0, mirrored: bool = False) -> Image:
        """Beyond the plate lies no data, or if `mirrored` its reflection."""
        matrix = self.matrix.copy()
        matrix[:, 2] += margin_px + matrix[:, :2] @ (0.5, 0.5) - 0.5  # OpenCV counts from a pixel's centre
        return cv2.warpAffine(
            plane,
            matrix,
            (self.size_px + 2 * margin_px,) * 2,
            flags=cv2.INTER_CUBIC if smooth else cv2.INTER_NEAREST,
            borderMode=cv2.BORDER_REFLECT if mirrored else cv2.BORDER_CONSTANT,
            borderValue=math.nan if smooth else 0,
        )

    def inputs(self, image: Image, reads: str, resolution_m: float, rng: Generator, mirrored: bool = False) -> Image:
        """What the network takes."""
        if reads == "elevation":
            sample = image[::8, ::8]
            level = sample[np.isfinite(sample)][:1].sum()  # float32 interpolates far more finely near zero
            heights = self.plane(image - level, True, _VIEW_MARGIN_PX, mirrored) * (
                self.scale * log_uniform(rng, 0.75, 1.3)
            )
            inner = slice(_VIEW_MARGIN_PX, -_VIEW_MARGIN_PX)
            return np.ascontiguousarray(terrain_planes(heights, resolution_m)[:, inner, inner])
        bands = image.reshape(-1, *image.shape[-2:])
        return _toned(np.stack([self.plane(band, True, 0, mirrored) for band in bands]), rng)


def _toned(bands: Image, rng: Generator) -> Image:
    sample = np.abs(bands[:, ::4, ::4])
    bands = bands / np.float32(sample[np.isfinite(sample)].max(initial=1e-9))
    if len(bands) == 3:
        grey = bands.mean(axis=0)
        bands = (grey + log_uniform(rng, 0.6, 1.5) * (bands - grey)) * np.exp(
            rng.normal(0, 0.04, (3, 1, 1)), dtype=np.float32
        )
    bands = np.sign(bands) * np.abs(bands) ** log_uniform(rng, 0.65, 1.5)
    if rng.random() < 0.12:  # as coarser imagery shows it
        size, coarse = bands.shape[1], round(bands.shape[1] / rng.uniform(1.3, 3))
        small = (cv2.resize(band, (coarse, coarse), interpolation=cv2.INTER_AREA) for band in bands)
        method = cv2.INTER_NEAREST if rng.random() < 0.4 else cv2.INTER_LINEAR
        bands = np.stack([cv2.resize(band, (size, size), interpolation=method) for band in small])
    elif rng.random() < 0.25:
        sigma_px, sharpen = rng.uniform(0.4, 0.9), rng.random() < 0.5
        soft = np.stack([blur(band, sigma_px) for band in bands])
        bands = 1.6 * bands - 0.6 * soft if sharpen else soft
    if rng.random() < 0.25:
        bands *= 1 + rng.uniform(0, 0.04) * rng.standard_normal(bands.shape[1:], dtype=np.float32)
    return bands
