"""Rasters read as one mosaic of grey, colour or heights, on a metric grid."""

from __future__ import annotations

import hashlib
import math
import threading
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from .cancel import stop_if_cancelled
from .errors import RasterError, TooWideError, VectorError, reason
from .geo import strict_gdal, wgs84
from .grid import Bounds, Window
from .language import tr
from .mosaic import HeightScale, expanded, is_local, join_tiles, matching
from .pixels import PixelReader
from .raster import GAPS_KEY, Raster, cropped, has_colour, open_dataset, open_raster, white_level, with_bands
from .relief.heights import height_scale, in_metres, refuse_unless_like_terrain
from .resample import resample
from .values import Array

Unread = tuple[Any, str]  # ground in the metric space, and why

# Beyond this, one flat grid no longer has true metres at its edges.
WIDEST_M = 1_500_000
_SAMPLED_BYTES = 1 << 18
_SAMPLED_TILES = 16
_MOST_OPEN_PARTS = 32


class Source:
    """Where rasters overlap, later ones lie on top. Safe to read from several threads, and to send to a cluster."""

    def __init__(
        self,
        uris: Sequence[str],
        pixel_size_m: float | None = None,
        crs: str = "",
        reads: str = "grey",
        height_unit_m: float | None = None,
        bands: Sequence[int] = (),
        *,
        as_pictures: bool = False,
        within: Sequence[float] | None = None,
    ) -> None:
        """`as_pictures` gives levels of 0 to 255 at any bit depth, and lets grey stand for colour.

        `within` is west, south, east and north in degrees: the rest of the rasters is left out.
        """
        self.reads, self.within = reads, within
        self.uris = [tile for uri in uris for name in matching(uri) for tile in expanded(name)]
        rasters = []
        for uri in self.uris:
            stop_if_cancelled()
            rasters.append(with_bands(open_raster(uri, pixel_size_m, crs), bands))
        rasters = rasters if within is None else _parts_within(rasters, within)
        self.space = rasters[0].space
        pixels_m = [raster.pixel_m() for raster in rasters]
        self.coarsest = rasters[int(np.max(pixels_m, axis=1).argmax())]
        self.pixel_m = float(np.max(pixels_m))
        _refuse_if_unplaceable(rasters, pixels_m)
        self.metric = self.space.metric_near(shapely.get_coordinates(rasters[0].outline()))
        self.footprint = shapely.union_all([self._outline(raster) for raster in rasters])
        west, south, east, north = self.footprint.bounds
        _refuse_if_too_wide(tr("The imagery"), max(east - west, north - south))
        scales = _height_scales(rasters, height_unit_m) if reads == "elevation" else [None] * len(rasters)
        self.parts = join_tiles(rasters, scales, pixel_size_m, crs)
        for part in self.parts:
            if reads == "rgb" and not as_pictures and not has_colour(part.raster):
                raise RasterError(
                    tr("{name} is grey and this detector reads colour; choose colour imagery.", name=part.raster.name)
                )
        with strict_gdal():  # empty if gaps are simply no data
            self.cause_of_gaps: str = open_dataset(self.parts[0].raster.uri).GetMetadataItem(GAPS_KEY) or ""
        self._gains = [255 / white_level(part.raster) if as_pictures else 1 for part in self.parts]
        self._outlines = shapely.STRtree([self._outline(part.raster) for part in self.parts])
        self._readers: OrderedDict[int, PixelReader] = OrderedDict()
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_readers": OrderedDict(), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    @cached_property
    def fingerprint(self) -> str:
        """Recognises the same imagery after a move or a rename, without reading all of it."""
        digest = hashlib.sha256(repr([part.raster.transform for part in self.parts]).encode())
        for uri in self.uris:
            path = Path(uri)
            if not path.is_file():
                digest.update(uri.encode())
                continue
            with path.open("rb") as file:
                for quarter in range(4):
                    file.seek(path.stat().st_size * quarter // 4)
                    digest.update(file.read(max(_SAMPLED_BYTES // len(self.uris), 4096)))
        return digest.hexdigest()

    def state(self) -> str:
        """Changes whenever one of its files does, or a file that one of them is made from."""
        with strict_gdal():
            names = {name for part in self.parts for name in open_dataset(part.raster.uri).GetFileList() or ()}
        files = [Path(name) for name in sorted({*self.uris, *names}) if is_local(name) and ".aux." not in name]
        marks = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
        return hashlib.sha256(repr((self.fingerprint, marks)).encode()).hexdigest()

    def close(self) -> None:
        """Let go of open files and decoded rows. Reading opens them again."""
        with self._lock:
            self._readers.clear()

    def read(self, window: Window, resolution_m: float, origin: tuple[float, float] = (0, 0)) -> Array:
        """Float32 grey, three planes of colour, or metres, NaN where there is no data."""
        pixels, unread = self.read_around_damage(window, resolution_m, origin)
        if unread:
            raise RasterError(unread[0][1])
        return np.full((3,) * (self.reads == "rgb") + window.shape, np.nan, np.float32) if pixels is None else pixels

    @strict_gdal()
    def read_around_damage(
        self, window: Window, resolution_m: float, origin: tuple[float, float] = (0, 0)
    ) -> tuple[Array | None, list[Unread]]:
        """Like `read`, with NaN where a file is damaged, and None if there is no data at all."""
        mosaic, unread = None, list[Unread]()
        west, south, east, north = np.add(window.bounds(resolution_m), origin * 2).tolist()
        frame = shapely.box(west, south, east, north)
        for number in sorted(self._outlines.query(frame.buffer(4 * resolution_m, 1)).tolist()):
            pixels = self._read_part(number, (west, south, east, north), window.shape, resolution_m, unread)
            if pixels is not None:
                mosaic = pixels if mosaic is None else np.where(np.isnan(pixels), mosaic, pixels)
        return mosaic, unread

    def _outline(self, raster: Raster) -> shapely.Polygon:
        return raster.space.shapes_to(self.metric, raster.outline())

    def _reader(self, number: int) -> PixelReader:
        with self._lock:
            reader = self._readers.pop(number, None) or PixelReader(self.parts[number].raster, self.reads == "rgb")
            self._readers[number] = reader
            if len(self._readers) > _MOST_OPEN_PARTS:
                self._readers.popitem(last=False)
        return reader

    def _read_part(
        self, number: int, bounds: Bounds, shape: tuple[int, int], resolution_m: float, unread: list[Unread]
    ) -> Array | None:
        part = self.parts[number]
        raster, pixel_m = part.raster, part.pixel_m
        # Much finer imagery is first averaged in whole boxes, which keeps memory flat.
        shrink = np.maximum(resolution_m / pixel_m / 1.9, 1).astype(int)
        frame = shapely.box(*bounds + np.array((-6, -6, 6, 6)) * resolution_m).segmentize(max(shape) * resolution_m / 4)
        corners = raster.to_pixels(self.metric.to(raster.space, shapely.get_coordinates(frame))) / shrink
        needed = Window(*(np.floor(corners.min(0)).astype(int) - 3), *(np.ceil(corners.max(0)).astype(int) + 3))
        needed = needed.within(Window(0, 0, raster.width // shrink[0], raster.height // shrink[1]))
        if needed.is_empty:
            return None
        window = Window(
            *(np.array((needed.left, needed.top, needed.right, needed.bottom)) * np.tile(shrink, 2)).tolist()
        )
        try:
            pixels, damage = self._reader(number).read(window, (int(shrink[0]), int(shrink[1])))
        except RuntimeError as error:  # it has gone since it was opened
            unread.append(self._unread(raster, window, reason(error)))
            return None
        unread += [self._unread(raster, *each) for each in damage]
        if pixels is None:
            return None
        if self._gains[number] != 1:
            pixels = pixels * np.float32(self._gains[number])
        if part.height_scale:
            pixels = in_metres(pixels, part.height_scale)
        matrix = np.reshape(raster.transform, (2, 3))
        transform = np.column_stack((raster.to_space(np.array((window.left, window.top))), matrix[:, 1:] * shrink))
        space, metric = raster.space, self.metric
        if not space.wkt:
            transform, space = transform * space.metres_per_unit, metric
        west, _, _, north = bounds
        return resample(
            pixels,
            (space, tuple(transform.ravel())),
            (metric, (west, resolution_m, 0, north, 0, -resolution_m)),
            shape,
            pixel_m * shrink / resolution_m,
        )

    def _unread(self, raster: Raster, window: Window, why: str) -> Unread:
        frame = shapely.transform(shapely.box(window.left, window.top, window.right, window.bottom), raster.to_space)
        ground = raster.space.shapes_to(self.metric, frame)
        place = self.metric.place(shapely.get_coordinates(ground.centroid)[0])
        return ground, tr(
            "{name} is damaged near {place} ({why}); copy or download it again.", name=raster.name, place=place, why=why
        )


def _refuse_if_too_wide(name: str, width_m: float) -> None:
    if not math.isfinite(width_m) or width_m > WIDEST_M:
        raise TooWideError(
            tr(
                "{name} spans {width_m:,.0f} km and the limit of one run is {widest_m:,} km; check its CRS, "
                "or choose a smaller area to search.",
                name=name,
                width_m=width_m / 1000,
                widest_m=WIDEST_M // 1000,
            )
        )


def _refuse_if_unplaceable(rasters: list[Raster], pixels_m: list[Array]) -> None:
    for raster, pixel_m in zip(rasters, pixels_m, strict=True):
        _refuse_if_too_wide(raster.name, (pixel_m * (raster.width, raster.height)).max())
        if len(rasters) > 1 and raster.transform == (0, 1, 0, 0, 0, -1):
            raise RasterError(
                tr("{name} has no position to join the other rasters at; run it alone.", name=raster.name)
            )


def _parts_within(rasters: list[Raster], degrees: Sequence[float]) -> list[Raster]:
    frame, parts = shapely.get_coordinates(shapely.box(*degrees).segmentize(0.25)), []
    for raster in rasters:
        whole = Window(0, 0, raster.width, raster.height)
        with suppress(VectorError):  # the frame lies where its CRS does not reach
            corners = raster.to_pixels(wgs84().to(raster.space, frame))
            window = Window(*map(math.floor, corners.min(axis=0)), *map(math.ceil, corners.max(axis=0))).within(whole)
            if not window.is_empty:
                parts.append(raster if window == whole else cropped(raster, window))
    if not parts:
        raise VectorError(tr("The survey area does not overlap the imagery; choose another area."))
    return parts


@strict_gdal()
def _height_scales(rasters: list[Raster], unit_m: float | None) -> list[HeightScale]:
    scales = [height_scale(raster, unit_m) for raster in rasters]
    if unit_m is None:
        for raster, scale in list(zip(rasters, scales, strict=True))[:: len(rasters) // _SAMPLED_TILES + 1]:
            with suppress(RuntimeError):  # damage is recorded by the blocks that meet it
                refuse_unless_like_terrain(raster, scale)
    return list(scales)
