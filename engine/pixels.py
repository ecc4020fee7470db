"""A raster's pixels as grey or colour, in flat memory however the file is laid out."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
from osgeo import gdal

from .cancel import stop_if_cancelled
from .errors import reason
from .grid import Window
from .raster import Raster, for_reading, open_dataset, visible_bands
from .values import Array

Damage = tuple[Window, str]
_Stored = tuple[Array, Array | None]  # bands in the file's own type, and its mask if it has one

_LUMINANCE = np.array((0.299, 0.587, 0.114), np.float32)
# Float files often mark voids with the type's extreme without declaring it.
_LARGEST_REAL_VALUE = 1e15
_PIXELS_AT_ONCE = 12_000_000
_DAMAGE_CELL_PX = 256
_STRIP_ROWS = 128
_MOST_STRIP_BYTES = 300_000_000


class PixelReader:
    """Safe to use from several threads."""

    def __init__(self, raster: Raster, colour: bool) -> None:
        self._raster, self._colour = raster, colour
        self._lock, self._thread = threading.Lock(), threading.local()
        self._strips: dict[int, _Stored] = {}
        self._shared = dataset = open_dataset(self._raster.uri)
        bands = visible_bands(dataset, raster.bands)
        first = bands[0]
        self._numbers = [band.GetBand() for band in bands]
        flags = first.GetMaskFlags()
        self._has_mask = bool(flags & gdal.GMF_PER_DATASET)
        self._voids = [_whole_if_so(band.GetNoDataValue()) for band in bands] if flags == gdal.GMF_NODATA else []
        self._tones = _tones(first.GetColorTable(), colour)
        is_direct = dataset.GetDriver().ShortName == "GTiff" and not dataset.GetMetadataItem(
            "COMPRESSION", "IMAGE_STRUCTURE"
        )
        self._has_strips = first.GetBlockSize()[0] >= raster.width > 4096 and not is_direct
        self._row_bytes = raster.width * (len(bands) * gdal.GetDataTypeSize(first.DataType) // 8 + self._has_mask)

    def read(self, window: Window, shrink: tuple[int, int]) -> tuple[Array | None, list[Damage]]:
        """Float32 with NaN for no data, or None if that is all; and the parts that cannot be read.

        Pixels are averaged over `shrink` (columns, rows).
        """
        height, width = window.shape
        step = max(_PIXELS_AT_ONCE // (width * shrink[1]), 1) * shrink[1]
        damage: list[Damage] = []
        parts = [
            self._read_around_damage(
                Window(window.left, top, window.right, top + step).within(window), shrink, height, damage
            )
            for top in range(window.top, window.bottom, step)
        ]
        if not any(part.flags.writeable for part in parts):
            return None, damage
        pixels = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)
        return np.stack([pixels] * 3) if self._colour and pixels.ndim == 2 else pixels, damage

    def _read_around_damage(self, window: Window, shrink: tuple[int, int], rows: int, damage: list[Damage]) -> Array:
        stop_if_cancelled()
        try:
            by_strips = self._has_strips and rows * self._row_bytes < _MOST_STRIP_BYTES
            stored = self._from_strips(window, rows) if by_strips else self._stored(self._own_dataset(), window)
            return self._as_pixels(*stored, shrink)
        except RuntimeError as error:
            height, width = window.shape
            axis = int(width // shrink[0] > height // shrink[1] and not self._has_strips)
            unit = shrink[1 - axis]
            if window.shape[axis] > _DAMAGE_CELL_PX * unit:
                halves = window.halves(axis, unit)
                return np.concatenate([self._read_around_damage(h, shrink, rows, damage) for h in halves], axis - 2)
            damage.append((window, reason(error)))
            return self._blank(window.shape, shrink)

    def _blank(self, shape: tuple[int, ...], shrink: tuple[int, int]) -> Array:
        """It takes no memory, and is known by being read-only."""
        planes = (3,) * (self._colour and (len(self._numbers) == 3 or self._tones is not None))
        return np.broadcast_to(np.float32(np.nan), (*planes, shape[0] // shrink[1], shape[1] // shrink[0]))

    def _own_dataset(self) -> gdal.Dataset:
        if not hasattr(self._thread, "dataset"):
            self._thread.dataset = open_dataset(self._raster.uri)
        return self._thread.dataset

    def _stored(self, dataset: gdal.Dataset, window: Window) -> _Stored:
        place = (window.left, window.top, *window.shape[::-1])
        try:
            gdal.ErrorReset()
            with for_reading():  # a mosaic opens its tiles only now
                planes = dataset.ReadAsArray(*place, band_list=self._numbers)
            # libjpeg paints what it cannot decode grey, and only warns.
            if planes is None or "Corrupt JPEG" in gdal.GetLastErrorMsg() or "Premature end" in gdal.GetLastErrorMsg():
                raise RuntimeError(gdal.GetLastErrorMsg())
            mask = dataset.GetRasterBand(self._numbers[0]).GetMaskBand().ReadAsArray(*place) if self._has_mask else None
            return planes.reshape(-1, *window.shape), mask
        finally:
            dataset.FlushCache()  # or GDAL's cache would grow to a twentieth of the computer's memory

    def _from_strips(self, window: Window, rows: int) -> _Stored:
        """Rows that must be decoded whole are decoded once, in order, for all the blocks that lie across them."""
        wanted = range(window.top // _STRIP_ROWS, -(-window.bottom // _STRIP_ROWS))
        whole = Window(0, 0, self._raster.width, self._raster.height)
        with self._lock:
            for number in wanted:
                if number not in self._strips:
                    stop_if_cancelled()
                    while len(self._strips) > rows // _STRIP_ROWS + 2:
                        del self._strips[max(self._strips, key=lambda held: (held not in wanted, abs(held - number)))]
                    strip = Window(0, number * _STRIP_ROWS, whole.right, (number + 1) * _STRIP_ROWS).within(whole)
                    self._strips[number] = self._stored(self._shared, strip)
            strips = [self._strips[number] for number in wanted]
        first = window.top - wanted[0] * _STRIP_ROWS

        def joined(parts: list[Any]) -> Array:
            across = np.concatenate([part[..., window.left : window.right] for part in parts], axis=-2)
            return across[..., first : first + window.shape[0], :]

        planes, masks = zip(*strips, strict=True)
        return joined([*planes]), joined([*masks]) if self._has_mask else None

    def _as_pixels(self, planes: Array, mask: Array | None, shrink: tuple[int, int]) -> Array:
        void = None if mask is None else mask == 0
        if self._voids and None not in self._voids:
            with np.errstate(over="ignore"):
                void = np.logical_and.reduce([plane == value for plane, value in zip(planes, self._voids, strict=True)])
        if void is not None and void.all():
            return self._blank(void.shape, shrink)
        if self._tones is not None:
            planes = self._tones.take(planes[0].astype(np.intp), axis=-1, mode="clip")
        if planes.dtype.kind == "f":
            unreal = ~(np.abs(planes) < _LARGEST_REAL_VALUE).all(axis=0)
            void = unreal if void is None else void | unreal
        void = void if void is not None and void.any() else None
        pixels: Array
        if shrink == (1, 1):
            with np.errstate(over="ignore"):
                pixels = planes.astype(np.float32, copy=False)
            if void is not None:
                np.copyto(pixels, np.nan, where=void)
        elif void is None:
            pixels = _box_sums(planes, shrink) / np.float32(shrink[0] * shrink[1])
        else:
            with np.errstate(invalid="ignore"):
                pixels = _box_sums(np.where(void, 0, planes), shrink) / _box_sums(~void, shrink)
        if len(pixels) == 1:
            return pixels[0]
        return pixels if self._colour else np.einsum("b,brc->rc", _LUMINANCE, pixels)


def _whole_if_so(value: float | None) -> float | None:
    """Whole pixels compare with a whole number several times faster."""
    return int(value) if value is not None and abs(value) < 1e9 and value == int(value) else value


def _tones(palette: gdal.ColorTable | None, colour: bool) -> Array | None:
    if palette is None:
        return None
    colours = np.array([palette.GetColorEntry(index) for index in range(palette.GetCount())], np.float32)
    tones = colours[:, :3].T if colour else (colours[:, :3] @ _LUMINANCE)[None]
    return np.where(colours[:, 3] > 0, tones, np.float32(np.nan))


def _box_sums(values: Array, shrink: tuple[int, int]) -> Array:
    """Adding whole rows, and then whole columns, is several times faster than summing over short axes."""
    fits = values.itemsize == 1 and values.dtype.kind != "i" and shrink[0] * shrink[1] <= 256
    rows: Array = values[..., :: shrink[1], :].astype(np.uint16 if fits else np.float32)
    for offset in range(1, shrink[1]):
        rows += values[..., offset :: shrink[1], :]
    sums = rows[..., :: shrink[0]].copy()
    for offset in range(1, shrink[0]):
        sums += rows[..., offset :: shrink[0]]
    return sums.astype(np.float32, copy=False)
