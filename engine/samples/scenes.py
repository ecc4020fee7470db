"""The sample for each bundled detector."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ..values import Array
from .earthworks import generate_heights
from .landmarks import draw_towers, draw_works
from .qanats import PIXEL_M, generate_sample, write_generated

SCENES: dict[str, tuple[Callable[[], Array], float]] = {
    "qanat": (lambda: generate_sample().grey, PIXEL_M),
    "relief": (generate_heights, 1),
    "beacon": (draw_towers, 0.5),
    "mining": (draw_works, 0.25),
}


def write_scene(detector: str, folder: Path) -> Path:
    """One that is there already may be open in QGIS, and is kept."""
    (draw, pixel_m), path = SCENES[detector], folder / f"generated_{detector}.tif"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_generated(draw(), pixel_m, path)
    return path
