"""rvt-py's views with Vestigia's settings: the reference for values and for speed."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np

from ..engine.relief.views import EXAGGERATION, FUSED, RADIUS_M
from ..engine.values import Array

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)
    from rvt import vis


def _cells(pixel_m: float, share: float = 1) -> int:
    return round(share * RADIUS_M / pixel_m)


RVT_VIEWS: dict[str, Callable[[Array, float], Array]] = {
    "fusion": lambda z, m: np.stack([RVT_VIEWS[name](z, m) for name in FUSED]),
    # rvt-py refuses a radius under 10 px, so coarse terrain gets the same mean from numpy.
    "local_relief": lambda z, m: vis.slrm(z, _cells(m)) if _cells(m) >= 10 else z - _mean(z, _cells(m)),
    "hillshade": lambda z, m: vis.hillshade(z, m, m, ve_factor=EXAGGERATION),
    "multi_hillshade": lambda z, m: vis.multi_hillshade(np.pad(z, 1, "edge"), m, m, ve_factor=EXAGGERATION),
    "local_dominance": lambda z, m: vis.local_dominance(z, _cells(m, 0.5), _cells(m)),
    "slope": lambda z, m: vis.slope_aspect(z, m, m, "degree")["slope"],
    "sky_view": lambda z, m: vis.sky_view_factor(z, m, svf_r_max=_cells(m))["svf"],
}


def _mean(heights: Array, radius_px: int) -> Array:
    squares = np.lib.stride_tricks.sliding_window_view(np.pad(heights, radius_px, "edge"), (2 * radius_px + 1,) * 2)
    return squares.mean(axis=(2, 3), dtype=float)
