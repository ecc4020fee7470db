"""Cubic resampling whose result does not depend on the window it is asked for."""

from __future__ import annotations

import numpy as np
from osgeo import gdal, gdal_array
from scipy import sparse

from .geo import Space
from .grid import Window
from .values import Array

Transform = tuple[float, ...]

# GDAL's default of 0.125 px would let a reprojected pixel depend on its block.
_REPROJECTION_ERROR_PX = 1e-4
_ROWS_IN_CACHE = 48


def resample(
    grey: Array,
    source: tuple[Space, Transform],
    target: tuple[Space, Transform],
    shape: tuple[int, int],
    zoom: Array,
) -> Array:
    """`grey` on a north-up target. `zoom` is a source pixel's width and height in target pixels.

    NaN is no data: it takes no part, and stays where it makes up most of a pixel.
    """
    if grey.ndim == 3:
        return np.stack([resample(band, source, target, shape, zoom) for band in grey])
    aligned = source[0] == target[0] and source[1][2] == source[1][4] == 0

    def move(plane: Array) -> Array:
        if aligned:
            return _stretch(plane, source[1], target[1], shape)
        plane, transform = _thinned(plane, source[1], zoom)
        return _warp(plane, (source[0], transform), target, shape)

    if aligned and (shifted := _shifted(grey, source[1], target[1], shape)) is not None:
        return shifted
    missing = np.isnan(grey)
    if not missing.any():
        return move(grey)
    weight = move((~missing).astype(np.float32))
    weight[weight < 0.5] = np.nan
    return move(np.where(missing, np.float32(0), grey)) / weight


def _axes(source: Transform, target: Transform) -> tuple[float, float, float, float]:
    """In source pixels: where the target's rows start and their step, and the same for its columns."""
    top, left = (target[3] - source[3]) / source[5], (target[0] - source[0]) / source[1]
    return top, target[5] / source[5], left, target[1] / source[1]


def _shifted(plane: Array, source: Transform, target: Transform, shape: tuple[int, int]) -> Array | None:
    """None unless the source's pixels are the target's."""
    top, down, left, across = _axes(source, target)
    if not np.allclose((down, across, top, left), (1, 1, round(top), round(left)), 0, 1e-6):
        return None
    wanted = Window(round(left), round(top), round(left) + shape[1], round(top) + shape[0])
    held = Window(0, 0, *plane.shape[::-1])
    common = wanted.within(held)
    if common == wanted:
        return plane[wanted.slices_in(held)]
    copy = np.full(shape, np.nan, np.float32)
    if not common.is_empty:
        copy[common.slices_in(wanted)] = plane[common.slices_in(held)]
    return copy


def _stretch(plane: Array, source: Transform, target: Transform, shape: tuple[int, int]) -> Array:
    """Without rotation the axes separate, which is several times faster than a warp."""
    top, down, left, across = _axes(source, target)
    rows, columns = _weights(top, down, shape[0], plane.shape[0]), _weights(left, across, shape[1], plane.shape[1])

    def along_rows(values: Array) -> Array:
        moved = np.empty((len(values), shape[1]), np.float32)
        for start in range(0, len(values), _ROWS_IN_CACHE):
            moved[start : start + _ROWS_IN_CACHE] = (columns @ values[start : start + _ROWS_IN_CACHE].T).T
        return moved

    # That pass is the dearer one, so it gets whichever image has fewer rows.
    return rows @ along_rows(plane) if len(plane) < shape[0] else along_rows(rows @ plane)


def _weights(start: float, step: float, count: int, source_count: int) -> sparse.csr_matrix:
    """Catmull-Rom weights along one axis, NaN for pixels whose centre is off the source."""
    centres = start + (np.arange(count) + 0.5) * step
    width = max(abs(step), 1)
    reach = int(np.ceil(2 * width))
    taps = np.floor(centres - 0.5).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    distance = np.abs(taps + 0.5 - centres[:, None]) / width
    weights = np.where(
        distance < 1,
        (1.5 * distance - 2.5) * distance**2 + 1,
        np.where(distance < 2, ((-0.5 * distance + 2.5) * distance - 4) * distance + 2, 0),
    )
    weights /= weights.sum(axis=1, keepdims=True)
    weights[(centres < -1e-6) | (centres > source_count - 1e-6)] = np.nan
    starts = np.arange(count + 1) * 2 * reach
    return sparse.csr_matrix(
        (weights.astype(np.float32).ravel(), taps.clip(0, source_count - 1).ravel(), starts), (count, source_count)
    )


def _thinned(plane: Array, transform: Transform, zoom: Array) -> tuple[Array, Transform]:
    """With pixels no finer than the target's, which GDAL warps twice as fast. They count from the CRS's origin."""
    step, matrix = np.where(zoom < 0.95, 1 / zoom, 1), np.reshape(transform, (2, 3))
    start = np.where(step > 1, -np.linalg.solve(matrix[:, 1:], matrix[:, 0]) % step, 0)
    columns, rows = ((plane.shape[::-1] - start) // step).astype(int).tolist()
    if (step == 1).all() or min(columns, rows) < 1:
        return plane, transform
    thin = _stretch(plane, (0, 1, 0, 0, 0, 1), (start[0], step[0], 0, start[1], 0, step[1]), (rows, columns))
    return thin, tuple(np.column_stack((matrix @ (1, *start), matrix[:, 1:] * step)).ravel())


def _warp(
    plane: Array, source: tuple[Space, Transform], target: tuple[Space, Transform], shape: tuple[int, int]
) -> Array:
    result = np.full(shape, np.nan, np.float32)
    datasets = [gdal_array.OpenArray(array) for array in (result, plane)]
    for dataset, (space, transform) in zip(datasets, (target, source), strict=True):
        dataset.SetProjection(space.wkt)
        dataset.SetGeoTransform(transform)
    scales = ["XSCALE=1", "YSCALE=1"]  # else guessed from each window
    gdal.Warp(*datasets, resampleAlg="cubic", errorThreshold=_REPROJECTION_ERROR_PX, warpOptions=scales)
    datasets[0].FlushCache()
    return result
