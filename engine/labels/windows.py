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

_COVERED = 0.5


def window_sheets(sheets: Sequence[Sheet], detector: Detector) -> list[Sheet]:
    """A window has a label's class if it holds half of the label, or is half covered by it."""
    half, resolution_m, windows = detector.window_px // 2, detector.resolution_m, []
    for sheet in sheets:
        labels = sheet.labels
        for corner in sheet.window.tiles(half):
            window = Window(corner.left, corner.top, corner.left, corner.top).grown(half)
            image, frame = (
                sheet.image[(..., *window.slices_in(sheet.context))],
                shapely.box(*window.bounds(resolution_m)),
            )
            shared = shapely.area(shapely.intersection(frame, labels.shapes))
            shares = shared / np.minimum(frame.area, shapely.area(labels.shapes))
            real = np.where(labels.confidence == REAL, shares, 0)
            if real.max(initial=0) >= _COVERED:
                name = labels.classes[real.argmax()]
            elif shared[labels.confidence != FALSE].any() or not sheet.around.covers(frame):
                continue
            else:
                name = detector.background
            if name and shows_ground(image, detector).mean() >= _COVERED:
                own = Marks.of([None], name)
                windows.append(replace(sheet, image=image, context=window, window=window, ground=None, labels=own))
    return windows
