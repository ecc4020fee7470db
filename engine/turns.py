"""The eight flips and rotations of an image."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from .values import Array


@dataclass(frozen=True)
class Turn:
    """The axes are swapped first, and then mirrored."""

    swap: bool
    mirror_x: bool
    mirror_y: bool

    def of(self, image: Array) -> Array:
        return self._mirrored(image.swapaxes(-1, -2) if self.swap else image)

    def undone(self, image: Array) -> Array:
        return self._mirrored(image).swapaxes(-1, -2) if self.swap else self._mirrored(image)

    def undone_xy(self, xy_px: Array, turned: Array) -> Array:
        """From places in the `turned` image to places in the original."""
        xy_px = np.where((self.mirror_x, self.mirror_y), turned.shape[:-3:-1] - xy_px, xy_px)
        return xy_px[:, ::-1] if self.swap else xy_px

    def _mirrored(self, image: Array) -> Array:
        return image[..., :: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]


TURNS = [Turn(*choices) for choices in product((False, True), repeat=3)]
