"""Labelled ground as windows of one class each, for a classifier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from ..decode import shows_ground
from ..detector import Detector
from ..grid import Window
from .marks import FALSE, REAL, Marks, Sheet

_COVERED = 0.8
_LEAST_DATA = 0.5


def window_sheets(sheets: Sequence[Sheet], detector: Detector) -> list[Sheet]:
    """A window has a label's class if one mostly covers the other, or a narrow label crosses its middle.

    One that a label only touches is left out, since a polygon of merged windows says nothing of its rim.
    """
    half, resolution_m, windows = detector.window_px // 2, detector.resolution_m, []
    for sheet in sheets:
        labels = sheet.labels
        is_narrow = 2 * shapely.area(labels.shapes) < shapely.length(labels.shapes) * half * resolution_m / 2
        for corner in sheet.window.tiles(half):
            window = Window(corner.left, corner.top, corner.left, corner.top).grown(half)
            image, frame = (
                sheet.image[(..., *window.slices_in(sheet.context))],
                shapely.box(*window.bounds(resolution_m)),
            )
            shared = shapely.area(shapely.intersection(frame, labels.shapes))
            shares = shared / np.minimum(frame.area, shapely.area(labels.shapes))
            middle = shapely.box(*window.grown(-half // 2).bounds(resolution_m))
            shares[is_narrow & shapely.intersects(middle, labels.shapes)] = 1
            real = np.where(labels.confidence == REAL, shares, 0)
            if real.max(initial=0) >= _COVERED:
                name = labels.classes[real.argmax()]
            elif shared[labels.confidence != FALSE].any() or not sheet.around.covers(frame):
                continue
            else:
                name = detector.background
            if name and shows_ground(image, detector).mean() >= _LEAST_DATA:
                own = Marks.of([None], name)
                windows.append(replace(sheet, image=image, context=window, window=window, ground=None, labels=own))
    return windows
