"""Running a model that takes tiles of one size, so that it answers as Vestigia's own networks do.

Tiles lie on the detector's grid and each speaks only for its core, so blocks do not show.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from .detector import Detector
from .errors import DetectorError
from .language import tr
from .regions import FIRST_CLASS_PLANE
from .turns import TURNS
from .values import CELL_PX, Array

Run = Callable[[Array], Array]

_SEAM_PX = 4


def standardised(tile: Array, detector: Detector) -> Array:
    """From levels of 0 to 255. No data is black, as in Deepness."""
    mean, std = (np.array(detector.foreign[key], np.float32)[:, None, None] for key in ("mean", "std"))
    return (np.nan_to_num(tile.reshape(-1, *tile.shape[-2:])).clip(0, 255) / np.float32(255) - mean) / std


def foreign_planes(run: Run, image: Array, detector: Detector, thorough: bool) -> Array:
    step, turns = detector.alignment_px, TURNS if thorough else TURNS[:1]
    planes = np.zeros((FIRST_CLASS_PLANE + len(detector.classes) + 1, *(side // CELL_PX for side in image.shape[-2:])))
    for top, left, tile in _tiles(image, detector):
        given = np.mean([turn.undone(run(turn.of(tile))) for turn in turns], axis=0)
        given = _around_threshold(given.reshape(-1, *given.shape[-2:]), detector)
        start = (given.shape[-1] - step) // 2
        if start < 0 or given.shape[-1] > tile.shape[-1] or len(given) <= max(detector.foreign["planes"]):
            raise _misdescribed(detector)
        core = given[:, start : start + step, start : start + step]
        core = np.where(core == core.max(axis=0), core, np.minimum(core, 0.499))  # a pixel has one class
        cells = core[detector.foreign["planes"]].reshape(-1, step // CELL_PX, CELL_PX, step // CELL_PX, CELL_PX)
        rows, columns = (slice(at // CELL_PX, (at + step) // CELL_PX) for at in (top, left))
        planes[FIRST_CLASS_PLANE:-1, rows, columns] = cells.mean(axis=(2, 4))
    planes[-1] = (1 - planes.sum(axis=0)).clip(0)
    return planes


def foreign_boxes(run: Run, image: Array, detector: Detector) -> Array:
    layout, step, count = detector.foreign["layout"], detector.alignment_px, len(detector.classes)
    has_objectness = layout in ("YOLO_v5_or_v7_default", "YOLO_v6")
    margin, found = (detector.foreign["tile_px"] - step) // 2, [np.empty((4 + count, 0))]
    for top, left, tile in _tiles(image, detector):
        rows = run(tile).T if has_objectness else run(tile)
        if rows.ndim != 2 or len(rows) != 4 + has_objectness + count:
            raise _misdescribed(detector)
        # Two tiles may place one centre on either side of their seam, so each speaks a little beyond it.
        rows = rows[:, (np.abs(rows[:2] - margin - step / 2) <= step / 2 + _SEAM_PX).all(axis=0)]
        scores = rows[-count:]
        if layout == "YOLO_v5_or_v7_default":
            scores = rows[4] * (np.arange(count)[:, None] == scores.argmax(axis=0))
        centres = rows[:2] + [[left - margin], [top - margin]]
        found.append(np.vstack((centres - rows[2:4] / 2, centres + rows[2:4] / 2, _around_threshold(scores, detector))))
    return np.hstack(found)


def _tiles(image: Array, detector: Detector) -> list[tuple[int, int, Array]]:
    """The corner of each core that has data, and its tile."""
    size, step, first = detector.foreign["tile_px"], detector.alignment_px, detector.halo_px
    margin = (size - step) // 2
    tops, lefts = (range(first, side - step - margin + 1, step) for side in image.shape[-2:])
    tiles = [
        (y, x, image[..., y - margin : y - margin + size, x - margin : x - margin + size]) for y in tops for x in lefts
    ]
    return [tile for tile in tiles if np.isfinite(tile[2]).any()]


def _around_threshold(scores: Array, detector: Detector) -> Array:
    """The model's own threshold becomes confidence 0.5."""
    if scores.size and not -0.001 <= scores.min() <= scores.max() <= 1.001:
        raise DetectorError(
            tr("{name} gives scores outside 0 to 1; export it with its sigmoid or softmax.", name=detector.path.name)
        )
    threshold = detector.foreign["threshold"]
    return scores if threshold == 0.5 else expit(logit(scores.clip(1e-7, 1 - 1e-7)) - logit(threshold))


def _misdescribed(detector: Detector) -> DetectorError:
    return DetectorError(
        tr("{name} gives another shape than its kind and classes say; describe it again.", name=detector.path.name)
    )
