"""Real imagery without the sought feature, served as randomly placed patches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ..engine.errors import TrainingError
from .noise import Image, blur, log_uniform

VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class GroundSource:
    """One entry of a recipe's `ground` list."""

    files: str
    weight: float
    # The pixel sizes the imagery poses as. Shrinking coarse imagery gives sharp ground,
    # so that sharpness does not tell drawn features from real ones.
    pixel_m: tuple[float, float]
    black_is_cut_out: bool = False
    chips: bool = False
    shrink: int = 1  # done once, before `pixel_m` applies
    roads: bool = False  # it holds real crossroads
    wild: bool = False  # terrain that is mostly forest or rock
    held_out: bool = False  # terrain that serves validation only


@dataclass(frozen=True)
class Spot:
    """A place on one sheet, and the pixel size it is shown at."""

    source: int
    sheet: int
    x_px: float
    y_px: float
    pixel_m: float


@dataclass(frozen=True)
class Patch:
    """Square ground on the detector's grid, 0 to 1, and the pixel size it came from."""

    grey: Image
    source_pixel_m: float


class Ground:
    def __init__(self, sources: Sequence[GroundSource], sheets: list[list[Image]]) -> None:
        self.sources = sources
        self.sheets = sheets
        weights = np.array([source.weight for source in sources])
        self._shares = weights / weights.sum()

    def random_spot(self, rng: Generator) -> Spot:
        source = int(rng.choice(len(self.sources), p=self._shares))
        return self._spot_on(source, log_uniform(rng, *self.sources[source].pixel_m), rng)

    def patch(self, spot: Spot, size_px: int, resolution_m: float, rng: Generator) -> Patch:
        """Ground around `spot`. At times another place shows through, so that none is learnt by heart."""
        grey = self.view(spot, size_px, resolution_m, rng) / 255
        if rng.random() < 0.25:
            elsewhere = self._spot_on(spot.source, spot.pixel_m, rng)
            other = self.view(elsewhere, size_px, resolution_m, rng).clip(0) / 255
            grey *= ((other + 0.1) / (float(other.mean()) + 0.1)) ** rng.uniform(0.3, 0.9)
        return Patch(grey, spot.pixel_m)

    def _spot_on(self, source: int, pixel_m: float, rng: Generator) -> Spot:
        sheet = int(rng.integers(len(self.sheets[source])))
        height, width = self.sheets[source][sheet].shape[:2]
        return Spot(source, sheet, rng.uniform(0, width), rng.uniform(0, height), pixel_m)

    def view(self, spot: Spot, size_px: int, resolution_m: float, rng: Generator) -> Image:
        """Turned, mirrored, stretched and shifted at random."""
        step = resolution_m / spot.pixel_m
        oversample = max(1, round(step))
        size = size_px * oversample
        matrix = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), step / oversample)
        matrix[:, 0] *= rng.choice((-1, 1)) * (1 - 0.3 * rng.random() ** 2)
        reach = math.ceil(0.71 * size_px * step) + 3
        matrix[:, 2] = reach - matrix[:, :2] @ (size / 2, size / 2)
        square = self.square(spot, reach, rng.uniform(-0.25, 0.25, 2) * size_px * step)
        turned = cv2.warpAffine(square, matrix, (size, size), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
        return cv2.resize(turned.astype(np.float32), (size_px, size_px), interpolation=cv2.INTER_AREA)

    def square(self, spot: Spot, reach_px: int, shift_px: Image) -> Image:
        """The sheet's own pixels around `spot`, mirrored at its edges."""
        sheet = self.sheets[spot.source][spot.sheet]
        for axis, centre in enumerate((spot.y_px, spot.x_px) + shift_px):
            places = (int(centre) + np.arange(-reach_px, reach_px)) % (2 * sheet.shape[axis])
            sheet = sheet.take(np.minimum(places, 2 * sheet.shape[axis] - 1 - places), axis)
        return sheet


def matching_files(source: GroundSource, data: Path) -> list[Path]:
    paths = sorted(data.glob(source.files))
    if not paths:
        raise TrainingError(f"No imagery matches {data / source.files}; check the data folder.")
    return paths


def load_ground(sources: Sequence[GroundSource], data: Path) -> tuple[Ground, Ground]:
    """Training and validation ground, split by place: the last sheets of many, or the last rows of few."""
    training, validation = [], []
    for source in sources:
        sheets = [read_grey(path) for path in matching_files(source, data)]
        if source.shrink > 1:
            sheets = [cv2.resize(sheet, None, None, *(1 / source.shrink,) * 2, cv2.INTER_AREA) for sheet in sheets]
        if source.black_is_cut_out:
            sheets = [fill_cut_outs(sheet) for sheet in sheets]
        if source.chips:
            sheets = [_quilt(sheets)]
        if len(sheets) >= 1 / VALIDATION_SHARE * 2:
            cut = round(len(sheets) * (1 - VALIDATION_SHARE))
            training.append(sheets[:cut])
            validation.append(sheets[cut:])
            continue
        cuts = [round(len(sheet) * (1 - VALIDATION_SHARE)) for sheet in sheets]
        training.append([sheet[:cut] for sheet, cut in zip(sheets, cuts, strict=True)])
        validation.append([sheet[cut:] for sheet, cut in zip(sheets, cuts, strict=True)])
    return Ground(sources, training), Ground(sources, validation)


def read_grey(path: Path) -> Image:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # it warns of every GeoTIFF tag
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise TrainingError(f"{path} is not a readable image; remove or replace it.")
    return grey


def fill_cut_outs(sheet: Image) -> Image:
    """Grow ground over the holes where labelled features were, so that they teach nothing."""
    holes = cv2.dilate((sheet == 0).astype(np.uint8), np.ones((3, 3), np.uint8))
    filled = cv2.inpaint(sheet, holes, 3, cv2.INPAINT_TELEA).astype(np.float32)
    texture = np.roll(filled - blur(filled, 3), (len(sheet) // 9, len(sheet) // 7), (0, 1))
    return np.clip(filled + holes * texture, 1, 255).astype(np.uint8)


def _quilt(chips: list[Image]) -> Image:
    """Small chips side by side as one sheet, in an order that mixes their kinds."""
    side = min(min(chip.shape) for chip in chips)
    across = math.isqrt(len(chips))
    order = np.random.default_rng(0).permutation(len(chips))[: len(chips) // across * across]
    return np.block([[chips[i][:side, :side] for i in row] for row in order.reshape(-1, across)])
