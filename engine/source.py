"""Rasters read as one grey mosaic on a metric grid."""

from __future__ import annotations

import hashlib
import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal

from .errors import RasterError, reason
from .geo import strict_gdal
from .grid import Window
from .raster import Raster, open_dataset, open_raster, read_grey, virtual_xml
from .resample import resample
from .values import Array

# Beyond this, one flat grid no longer has true metres at its edges.
WIDEST_M = 1_500_000
_SAMPLED_BYTES = 1 << 18


class Source:
    """Where rasters overlap, later ones lie on top. Safe to read from several threads."""

    def __init__(self, uris: Sequence[str], pixel_size_m: float | None = None, crs: str = "") -> None:
        self.uris = [str(Path(uri).resolve()) if Path(uri).exists() else uri for uri in uris]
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
        self._parts = [(part, part.pixel_m()) for part in _join_tiles(rasters, pixel_size_m, crs)]
        self._open = threading.local()

    def fingerprint(self) -> str:
        """Recognises the same imagery after a move or a rename, without reading all of it."""
        digest = hashlib.sha256(repr([part.transform for part, _ in self._parts]).encode())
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
    def read(self, window: Window, resolution_m: float) -> Array:
        """Float32 grey, NaN where there is no data."""
        mosaic = None
        for part, pixel_m in self._parts:
            try:
                grey = self._read_part(part, pixel_m, window, resolution_m)
            except RuntimeError as error:
                raise RasterError(f"{part.name} is damaged ({reason(error)}); copy or download it again.") from error
            if grey is not None:
                mosaic = grey if mosaic is None else np.where(np.isnan(grey), mosaic, grey)
        return np.full(window.shape, np.nan, np.float32) if mosaic is None else mosaic

    def _read_part(self, part: Raster, pixel_m: Array, window: Window, resolution_m: float) -> Array | None:
        # Much finer imagery is first averaged in whole boxes, which keeps memory flat.
        shrink = np.maximum(resolution_m / pixel_m / 1.9, 1).astype(int)
        frame = shapely.box(*window.grown(4).bounds(resolution_m)).segmentize(max(window.shape) * resolution_m / 4)
        corners = part.to_pixels(self.metric.to(part.space, shapely.get_coordinates(frame))) / shrink
        needed = Window(*(np.floor(corners.min(0)).astype(int) - 3), *(np.ceil(corners.max(0)).astype(int) + 3))
        needed = needed.within(Window(0, 0, part.width // shrink[0], part.height // shrink[1]))
        if needed.is_empty:
            return None
        left, top, right, bottom = (
            int(v) for v in np.array((needed.left, needed.top, needed.right, needed.bottom)) * np.tile(shrink, 2)
        )
        datasets = vars(self._open)
        if part.uri not in datasets:
            datasets[part.uri] = open_dataset(part.uri)
        dataset = datasets[part.uri]
        grey = read_grey(dataset, Window(left, top, right, bottom), (int(shrink[0]), int(shrink[1])))
        if dataset.GetRasterBand(1).GetBlockSize()[0] < part.width:
            dataset.FlushCache()  # only full-width strips are worth keeping for the next block
        matrix = np.reshape(part.transform, (2, 3))
        transform = np.column_stack((part.to_space(np.array((left, top))), matrix[:, 1:] * shrink))
        space, metric = part.space, self.metric
        if not space.wkt:
            transform, space = transform * space.metres_per_unit, metric
        west, _, _, north = window.bounds(resolution_m)
        return resample(
            grey,
            (space, tuple(transform.ravel())),
            (metric, (west, resolution_m, 0, north, 0, -resolution_m)),
            window.shape,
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
def _join_tiles(rasters: list[Raster], pixel_size_m: float | None, crs: str) -> list[Raster]:
    """Tiles of one product become one virtual raster, so that their seams do not show."""
    groups: dict[object, list[Raster]] = defaultdict(list)
    for raster in rasters:
        _, width, _, _, _, height = raster.transform
        phase = tuple(
            round(v % 1, 2) % 1 for v in (raster.transform[0] / (width or 1), raster.transform[3] / (height or 1))
        )
        groups[(raster.layout, phase) if raster.is_north_up else raster.uri].append(raster)
    parts = []
    for first, *others in groups.values():
        if not others:
            parts.append(first)
            continue
        sample = open_dataset(first.uri)
        unmasked = sample.GetRasterBand(1).GetMaskFlags() & gdal.GMF_ALL_VALID
        tiles = [raster.uri for raster in (first, *others)]
        mosaic = gdal.BuildVRT("", tiles, addAlpha=bool(unmasked), strict=True, allowProjectionDifference=True)
        name = f"{first.name} or a tile beside it"
        parts.append(open_raster(virtual_xml(mosaic), pixel_size_m, crs or first.space.wkt, name))
    return parts
