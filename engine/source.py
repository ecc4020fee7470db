"""Rasters read as one mosaic of grey, colour or heights, on a metric grid."""

from __future__ import annotations

import hashlib
import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import shapely

from .errors import RasterError, reason
from .geo import strict_gdal
from .grid import Bounds, Window
from .mosaic import HeightScale, Part, expanded, join_tiles
from .raster import Raster, has_colour, open_dataset, open_raster, read_pixels, white_level
from .relief.heights import height_scale, in_metres, refuse_unless_like_terrain
from .resample import resample
from .values import Array

# Beyond this, one flat grid no longer has true metres at its edges.
WIDEST_M = 1_500_000
_SAMPLED_BYTES = 1 << 18
_SAMPLED_TILES = 16


class Source:
    """Where rasters overlap, later ones lie on top. Safe to read from several threads."""

    def __init__(
        self,
        uris: Sequence[str],
        pixel_size_m: float | None = None,
        crs: str = "",
        reads: str = "grey",
        height_unit_m: float | None = None,
        as_pictures: bool = False,
    ) -> None:
        """`as_pictures` gives levels of 0 to 255 at any bit depth, and lets grey stand for colour."""
        self.reads = reads
        self.uris = [tile for uri in uris for tile in expanded(uri)]
        rasters = [open_raster(uri, pixel_size_m, crs) for uri in self.uris]
        self.space = rasters[0].space
        self.coarsest = max(rasters, key=lambda raster: raster.pixel_m().max())
        self.pixel_m = float(self.coarsest.pixel_m().max())
        _refuse_if_unplaceable(rasters)
        self.metric = self.space.metric_near(shapely.get_coordinates(rasters[0].outline()))
        outlines = [raster.space.shapes_to(self.metric, raster.outline()) for raster in rasters]
        self.footprint = shapely.union_all(outlines)
        west, south, east, north = self.footprint.bounds
        _refuse_if_too_wide("The imagery", max(east - west, north - south))
        scales = _height_scales(rasters, height_unit_m) if reads == "elevation" else [None] * len(rasters)
        self.parts = join_tiles(rasters, scales, pixel_size_m, crs)
        for part in self.parts:
            if reads == "rgb" and not as_pictures and not has_colour(part.raster):
                raise RasterError(f"{part.raster.name} is grey and this detector reads colour; choose colour imagery.")
        self._gains = {part.raster.uri: 255 / white_level(part.raster) for part in self.parts if as_pictures}
        self._open = threading.local()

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
                    digest.update(file.read(_SAMPLED_BYTES))
        return digest.hexdigest()

    @strict_gdal()
    def read(self, window: Window, resolution_m: float, origin: tuple[float, float] = (0, 0)) -> Array:
        """Float32 grey, three planes of colour, or metres, NaN where there is no data."""
        mosaic = None
        west, south, east, north = np.add(window.bounds(resolution_m), origin * 2).tolist()
        for part in self.parts:
            try:
                pixels = self._read_part(part, (west, south, east, north), window.shape, resolution_m)
            except RuntimeError as error:
                name = part.raster.name
                raise RasterError(f"{name} is damaged ({reason(error)}); copy or download it again.") from error
            if pixels is not None:
                mosaic = pixels if mosaic is None else np.where(np.isnan(pixels), mosaic, pixels)
        return np.full((3,) * (self.reads == "rgb") + window.shape, np.nan, np.float32) if mosaic is None else mosaic

    def _read_part(self, part: Part, bounds: Bounds, shape: tuple[int, int], resolution_m: float) -> Array | None:
        raster, pixel_m = part.raster, part.pixel_m
        # Much finer imagery is first averaged in whole boxes, which keeps memory flat.
        shrink = np.maximum(resolution_m / pixel_m / 1.9, 1).astype(int)
        frame = shapely.box(*bounds + np.array((-4, -4, 4, 4)) * resolution_m).segmentize(max(shape) * resolution_m / 4)
        corners = raster.to_pixels(self.metric.to(raster.space, shapely.get_coordinates(frame))) / shrink
        needed = Window(*(np.floor(corners.min(0)).astype(int) - 3), *(np.ceil(corners.max(0)).astype(int) + 3))
        needed = needed.within(Window(0, 0, raster.width // shrink[0], raster.height // shrink[1]))
        if needed.is_empty:
            return None
        left, top, right, bottom = (
            int(v) for v in np.array((needed.left, needed.top, needed.right, needed.bottom)) * np.tile(shrink, 2)
        )
        datasets = vars(self._open)
        if raster.uri not in datasets:
            datasets[raster.uri] = open_dataset(raster.uri)
        dataset = datasets[raster.uri]
        pixels = read_pixels(
            dataset, Window(left, top, right, bottom), (int(shrink[0]), int(shrink[1])), self.reads == "rgb"
        )
        if raster.uri in self._gains:
            pixels = pixels * np.float32(self._gains[raster.uri])
        if part.height_scale:
            pixels = in_metres(pixels, part.height_scale)
        if dataset.GetRasterBand(1).GetBlockSize()[0] < raster.width:
            dataset.FlushCache()  # only full-width strips are worth keeping for the next block
        matrix = np.reshape(raster.transform, (2, 3))
        transform = np.column_stack((raster.to_space(np.array((left, top))), matrix[:, 1:] * shrink))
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


def _refuse_if_unplaceable(rasters: list[Raster]) -> None:
    for raster in rasters:
        _refuse_if_too_wide(raster.name, (raster.pixel_m() * (raster.width, raster.height)).max())
        if len(rasters) > 1 and raster.transform == (0, 1, 0, 0, 0, -1):
            raise RasterError(f"{raster.name} has no position to join the other rasters at; run it alone.")


def _refuse_if_too_wide(name: str, width_m: float) -> None:
    if not math.isfinite(width_m) or width_m > WIDEST_M:
        raise RasterError(
            f"{name} spans {width_m / 1000:,.0f} km and the limit is {WIDEST_M // 1000:,} km; "
            "check its CRS, or split it."
        )


@strict_gdal()
def _height_scales(rasters: list[Raster], unit_m: float | None) -> list[HeightScale]:
    scales = [height_scale(raster, unit_m) for raster in rasters]
    if unit_m is None:
        for raster, scale in list(zip(rasters, scales, strict=True))[:: len(rasters) // _SAMPLED_TILES + 1]:
            with suppress(RuntimeError):  # damage is recorded by the blocks that meet it
                refuse_unless_like_terrain(raster, scale)
    return list(scales)
