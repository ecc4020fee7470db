"""Making pixels fit to be looked at."""

from __future__ import annotations

import numpy as np

from .values import Array


def eight_bit(pixels: Array) -> Array:
    """Stretched from black to white, with white for no data."""
    known = np.isfinite(pixels)
    low, high = np.percentile(pixels[known], (0.3, 99.7)) if known.any() else (0, 1)
    return (255 * np.where(known, (pixels - low) / max(high - low, 1e-12), 1).clip(0, 1)).astype(np.uint8)
