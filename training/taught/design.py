"""Choosing what a new detector reads and at what scale, from its labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image
from scipy.spatial import KDTree

from ...engine.detector import Detector
from ...engine.errors import RasterError, TrainingError
from ...engine.geo import strict_gdal
from ...engine.labels.labelled import Labelled
from ...engine.labels.marks import Marks
from ...engine.labels.sheets import Opened
from ...engine.mosaic import expanded
from ...engine.raster import has_colour, open_raster
from ...engine.relief.heights import is_heights
from ...engine.values import BACKGROUNDS, MOST_CLASSES, MOUND, plural, spoken

# The grid is made no finer than gives a usual feature this many pixels across.
_MOST_PX = {"points": 16, "boxes": 28, "regions": 12, "tiles": 64}


@strict_gdal()
def what_is_read(items: Sequence[Labelled], height_unit_m: float | None) -> str:
    """Colour only if all of a sample of the rasters have it."""
    if items[0].reading:
        return str(items[0].reading["reads"])
    rasters = [open_raster(expanded(item.uris[0])[0], scale_needed=False) for item in items[:: len(items) // 50 + 1]]
    if all(map(has_colour, rasters)):
        return "rgb"
    return "elevation" if height_unit_m or all(map(is_heights, rasters)) else "grey"


def classes_in(items: Sequence[Labelled], gives: str, unnamed: str) -> tuple[list[str], str]:
    """The classes, and for tiles the name of the background. Windows cut from a raster always have one."""
    names = sorted({name for item in items for name in item.marks.real.classes}, key=lambda name: (name != MOUND, name))
    if len(names) > MOST_CLASSES:
        raise TrainingError(
            f"The labels have {len(names)} classes and the limit is {MOST_CLASSES}; check the class field."
        )
    if "" in names and len(names) > 2:
        raise TrainingError("Some labels have no class; give each one.")
    names = [name for name in names if name] or [unnamed]
    if gives == "points" and len(names) > 1:
        raise TrainingError(f"A detector of points has one class, and the labels have {len(names)}; make one of boxes.")
    if gives != "tiles":
        return names, ""
    background = next((name for name in BACKGROUNDS if name in names), "none" * any(item.space for item in items))
    return [name for name in names if name != background], background


def usual_radius_m(rasters: Sequence[Opened], gives: str) -> float:
    """For labels that are bare points or lines. Points are taken to be no wider than the closer ones are apart."""
    pixel_m = float(np.median([each.source.pixel_m for each in rasters]))
    points = [real[shapely.get_dimensions(real.shapes) == 0].centres for each in rasters for real in [each.marks.real]]
    apart_m = np.concatenate([np.empty(0), *(KDTree(xy).query(xy, 2)[0][:, 1] for xy in points if len(xy) > 1)])
    if gives == "regions" and not any(map(len, points)):
        return 2 * pixel_m
    return float(np.clip(np.quantile(apart_m, 0.25) if len(apart_m) else np.inf, 6 * pixel_m, 16 * pixel_m)) / 2


def scale_of(rasters: Sequence[Opened], gives: str, radius_m: float) -> dict[str, Any]:
    pixel_m = float(np.median([each.source.pixel_m for each in rasters]))
    shapes = Marks.joined([each.marks.real for each in rasters]).shapes
    areas = shapes[shapely.area(shapes) > 0]
    widths_m = 2 * shapely.area(areas) / shapely.length(areas) if gives == "regions" else np.sqrt(shapely.area(areas))
    size_m = float(np.median(np.concatenate((widths_m, np.full(len(shapes) - len(areas), 2 * radius_m)))))
    return _scale(pixel_m, max(pixel_m, size_m / _MOST_PX[gives]), size_m)


def scale_of_pictures(items: Sequence[Labelled], window_px: int, pixel_m: float) -> dict[str, Any]:
    try:
        with Image.open(items[0].uris[0]) as image:
            side_m = min(image.size) * pixel_m
    except OSError as error:
        raise RasterError(
            f"{Path(items[0].uris[0]).name} cannot be read as a picture; remove or replace it."
        ) from error
    return _scale(pixel_m, side_m / window_px, 0)


def new_description(name: str, classes: list[str]) -> dict[str, Any]:
    sought = plural(classes[0]) if len(classes) == 1 else spoken(name)
    return {
        "name": name,
        "version": "1",
        "title": spoken(name).capitalize(),
        "action": f"Detect {sought}",
        "evidence": {},
    }


def inherited(base: Detector) -> dict[str, Any]:
    """What a fine-tuned detector keeps."""
    own = ("path", "sha256", "name", "version", "title", "evidence", "network", "halo_px", "alignment_px", "window_px")
    return {key: value for key, value in asdict(base).items() if key not in own}


def _scale(pixel_m: float, resolution_m: float, size_m: float) -> dict[str, Any]:
    resolution_m, coarsest_m = (float(f"{value:.3g}") for value in (resolution_m, 1.5 * max(resolution_m, pixel_m)))
    return {
        "resolution_m": resolution_m,
        "feature_size_m": float(f"{max(size_m, 2.5 * coarsest_m):.3g}"),
        "best_pixel_m": [float(f"{min(pixel_m, resolution_m) / 2:.2g}"), coarsest_m],
    }
