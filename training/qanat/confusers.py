"""Things that are not qanats."""

from __future__ import annotations

import numpy as np

from ..imagery.canvas import Canvas
from ..imagery.clutter import draw_bare_patches, draw_bushes, draw_houses, draw_orchard, draw_tracks, draw_tree_row
from ..noise import Image, log_uniform
from .shafts import draw_shaft, random_look


def draw_confusers(canvas: Canvas, pixel_m: float, spoil: float, desert: bool) -> None:
    rng = canvas.rng
    for chance, draw in (
        (0.55 if desert else 0.08, draw_bushes),
        (0.13, draw_tree_row),
        (0.05, draw_orchard),
        (0.12, draw_houses),
        (0.22, draw_bare_patches),
        (0.3, draw_tracks),
    ):
        if rng.random() < chance:
            draw(canvas)
    if rng.random() < 0.13:
        look = random_look(rng, pixel_m, str(rng.choice(("blob", "blob", "soil_mark", "hole", "crater"))))
        for x_m, y_m in rng.uniform(0, canvas.size_m, (rng.integers(1, 6), 2)).tolist():
            draw_shaft(canvas, x_m, y_m, log_uniform(rng, *look.widths_m), look, spoil)


def draw_track_beside(canvas: Canvas, xy_m: Image, diameter_m: Image) -> None:
    """Tracks and field edges often follow a qanat."""
    if len(xy_m) > 3:
        east, south = (xy_m[-1] - xy_m[0]) / np.linalg.norm(xy_m[-1] - xy_m[0])
        aside_m = canvas.rng.uniform(-1.2, 1.2) * diameter_m.mean()
        draw_tracks(canvas, [(xy_m[2:] + xy_m[1:-1] + xy_m[:-2]) / 3 + aside_m * np.array((-south, east))])
