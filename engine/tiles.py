"""The `tiles` decoder: windows that overlap by half are classified, then merged into polygons."""

from __future__ import annotations

import numpy as np
import shapely
from scipy import ndimage
from scipy.special import softmax

from .boxes import Boxes
from .regions import Regions
from .session import Session
from .values import OPERATING_CONFIDENCE, STORED_CONFIDENCE, Array, first_band

_LEAST_DATA = 0.1
_FAINTEST = 0.05


def classify(session: Session, windows: list[Array], thorough: bool = False) -> Array:
    """For each window, the calibrated probability of each class, and last of the background if there is one."""
    shares = session.run_windows(windows, thorough).astype(float)
    for layer in map(np.array, session.detector.calibration):
        shares = softmax(np.log(shares.clip(1e-7)) @ layer[:-1] + layer[-1], axis=1)
    return shares


def decode_tiles(session: Session, image: Array, shown: Array, own: tuple[slice, slice], thorough: bool) -> Boxes:
    """A box in pixels for each likely class of each window that is centred in `own`."""
    half = session.detector.window_px // 2
    rows, columns = np.mgrid[own[0].start : own[0].stop : half, own[1].start : own[1].stop : half].reshape(2, -1)
    frames = [np.s_[..., y - half : y + half, x - half : x + half] for y, x in zip(rows, columns, strict=True)]
    data = np.array([np.count_nonzero(shown[frame]) for frame in frames]) / (2 * half) ** 2
    kept = np.flatnonzero(data >= _LEAST_DATA)
    if not len(kept):
        return Boxes.joined([])
    windows = [image[frames[n]] if data[n] == 1 else _without_collar(image[frames[n]]) for n in kept]
    shares = classify(session, windows, thorough)
    window, number = np.nonzero(shares[:, : len(session.detector.classes)] >= _FAINTEST)
    centres = np.column_stack((columns, rows))[kept[window]]
    return Boxes(np.hstack((centres - half, centres + half)).astype(float), shares[window, number], number)


def _without_collar(window: Array) -> Array:
    """The blurred edge of a black collar would pass for a channel."""
    black = ndimage.minimum_filter(first_band(window) == 0, 3, mode="nearest")
    return np.where(ndimage.maximum_filter(black, 9), np.float32(np.nan), window) if black.any() else window


def merge_windows(windows: Boxes, lowest: float = STORED_CONFIDENCE) -> Regions:
    """Likely windows of a class merge into a polygon, scored by the best. Doubtful ones count only elsewhere."""
    shapes, numbers, scores = [np.empty(0, object)], [np.empty(0, int)], [np.empty(0)]
    for number in np.unique(windows.class_number):
        own = windows[(windows.class_number == number) & (windows.score >= lowest)]
        squares, likely = own.shapes, own.score >= OPERATING_CONFIDENCE
        sure, doubtful = (shapely.get_parts(shapely.union_all(squares[which])) for which in (likely, ~likely))
        doubtful = np.delete(doubtful, shapely.STRtree(sure).query(doubtful, "intersects")[0])
        polygons = shapely.simplify(shapely.normalize(np.concatenate((sure, doubtful))), 0)
        polygon, window = shapely.STRtree(shapely.points(own.centres)).query(polygons, "contains")
        best = np.zeros(len(polygons))
        np.maximum.at(best, polygon, own.score[window])
        west, _, _, north = shapely.bounds(polygons).T
        order = np.lexsort((west, -north))
        shapes.append(polygons[order])
        numbers.append(np.full(len(order), number))
        scores.append(best[order])
    return Regions(*map(np.concatenate, (shapes, numbers, scores)))


def classify_picture(session: Session, picture: Array, thorough: bool = False) -> Array:
    """For a picture whose short side is one window. Windows count by how little they look like background."""
    size = session.detector.window_px
    height, width = first_band(picture).shape
    starts = np.linspace(0, max(height, width) - size, -(-2 * (max(height, width) - size) // size) + 1).astype(int)
    windows = [picture[..., at : at + size] if width > height else picture[..., at : at + size, :] for at in starts]
    shares = classify(session, windows, thorough)
    return np.average(shares, axis=0, weights=shares[:, : len(session.detector.classes)].sum(axis=1) + 1e-12)
