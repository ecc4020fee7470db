"""Imagery that is not a file, such as a web map: the part that a run needs is fetched into a folder beside the result.

From there on it is a raster like any other, for resuming, review, reports and training, and no address or password
goes into the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal, gdal_array

from .errors import CancelledError, LargeRunError, RasterError, ResultError, TooWideError, VectorError, reason
from .files import written_whole
from .geo import polygons_of, strict_gdal
from .grid import Window
from .language import tr
from .preflight import margin_m, refuse_if_too_coarse
from .raster import GAPS_KEY, open_dataset
from .request import Request
from .result.runs import check_extendable
from .service import CONNECTIONS, Service
from .source import WIDEST_M
from .values import Array, Progress
from .workers import each_finished

_CHUNK_PX = 1024
_TILE_PX = 256
_BLANK_SHARE = 0.9  # of a tile's pixels in one colour; "no imagery here" is written across the rest
_LARGE_PX = 500e6
_MOST_PX = 200e9
_FILLED = "VESTIGIA_FILLED"


@dataclass(frozen=True)
class _Grid:
    service: Service
    pixel: float  # in the units of its CRS
    folder: Path

    @property
    def corner(self) -> Array:
        """QGIS draws a tile out to whole pixels, which from half a pixel off widens it evenly and shifts nothing."""
        west, _, _, north = self.service.bounds
        return np.add((west, north), np.array((-0.5, 0.5)) * self.pixel * self.service.is_tiled)

    def path(self, chunk: Window) -> Path:
        return self.folder / f"{chunk.top // _CHUNK_PX}_{chunk.left // _CHUNK_PX}.tif"

    def bounds(self, chunk: Window) -> tuple[float, ...]:
        return tuple((chunk.bounds(self.pixel) + np.tile(self.corner, 2)).tolist())

    def chunks(self, ground: shapely.Geometry) -> list[Window]:
        own = shapely.transform(ground, lambda xy: xy - self.corner)
        shapely.prepare(own)
        chunks = Window.around(own.bounds, self.pixel, _CHUNK_PX).tiles(_CHUNK_PX)
        return [
            chunk for chunk in chunks if own.intersects(shapely.box(*chunk.bounds(self.pixel)).buffer(-self.pixel / 9))
        ]


def fetch_imagery(request: Request, report: Callable[[Progress], None], is_cancelled: Callable[[], bool]) -> Path:
    """Returns a virtual raster. What an earlier run fetched whole is not fetched again."""
    service = request.service
    if service is None or not service.space.wkt:
        raise RasterError(tr("The layer has no CRS; set one in its properties."))
    ground, ground_m2, unit_m = _ground(request, service)
    wanted = request.detector.resolution_m / unit_m
    pixel = max((size for size in service.pixels if size < 1.05 * wanted), default=min(service.pixels or [wanted]))
    pixel = pixel if service.pixels else float(f"{pixel:.2g}")
    refuse_if_too_coarse(request, service.name, pixel * unit_m)
    count_px = ground.area / pixel**2
    size = tr(
        "This run would fetch {ground_m2:,.0f} km² of {name}: about {count_px:,.0f} tiles",
        ground_m2=ground_m2 / 1e6,
        name=service.name,
        count_px=count_px / _TILE_PX**2,
    )
    size += tr(", and {count_px:,.1f} GB beside the result", count_px=2 * count_px / 1e9)
    if count_px > _MOST_PX:
        raise RasterError(
            tr(
                "{size}, which is past the limit of {most_px:,.0f} tiles; choose a smaller area.",
                size=size,
                most_px=_MOST_PX / _TILE_PX**2,
            )
        )
    if count_px > _LARGE_PX and not request.may_be_large:
        raise LargeRunError(size)
    check_extendable(request.output, service.space, {}, request.detector)
    name = "".join(letter if letter.isalnum() else "_" for letter in service.name)[:40]
    folder = request.output.resolve().with_name(f"{request.output.stem}_imagery") / f"{service.key}_{pixel:.4g}"
    grid = _Grid(service, pixel, folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ResultError(
            tr("{folder} cannot be written ({reason}); choose another place.", folder=folder, reason=reason(error))
        ) from error
    chunks = grid.chunks(ground)

    def report_fetching(progress: Progress) -> None:
        report(replace(progress, stage="fetching"))

    filled = [
        *each_finished(lambda c: _fetch(grid, c), chunks, CONNECTIONS, report_fetching, is_cancelled, service.stop)
    ]
    if len(filled) < len(chunks):
        raise CancelledError(tr("Cancelled while fetching the imagery; run it again to go on from there."))
    cause = tr(
        "{name} sent blank tiles or none; check the connection and the layer's zoom levels, and run again.",
        name=service.name,
    )
    if not any(filled):
        raise RasterError(tr("100% of the ground could not be read: {cause}", cause=cause))
    return _joined(folder / f"{name}.vrt", cause)


def _ground(request: Request, service: Service) -> tuple[shapely.Geometry, float, float]:
    """What to fetch in the service's space, the survey area's size in m², and the length of that space's unit."""
    space, whole = service.space, shapely.box(*service.bounds)
    area = whole
    if request.area is not None:
        try:
            own = request.area.polygons()
            area = request.area.taken_as(space).shapes_to(space, own.segmentize(own.envelope.length / 100))
        except VectorError:  # a view of the whole world may reach beyond the layer's CRS
            area = request.area.area_under(whole.segmentize(whole.length / 100), space, space)
        area = polygons_of(polygons_of(area).intersection(whole))
        if area.is_empty:
            raise VectorError(
                tr(
                    "{name} does not overlap {service}; choose another area.",
                    name=request.area.name,
                    service=service.name,
                )
            )
    west, south, east, north = area.bounds
    centre = np.array([((west + east) / 2, (south + north) / 2)])
    step = min(east - west, north - south) / 1e4
    across_m, down_m = space.distances_m(centre, centre + step * np.eye(2)) / step
    width_m = max((east - west) * across_m, (north - south) * down_m)
    if not math.isfinite(width_m) or width_m > WIDEST_M:
        raise TooWideError(
            tr(
                "That much of {name} spans {width_m:,.0f} km and the limit of one run is {widest_m:,} km; "
                "zoom in and choose the visible extent, or choose polygons.",
                name=service.name,
                width_m=width_m / 1000,
                widest_m=WIDEST_M // 1000,
            )
        )
    ground = area.buffer(margin_m(request) / min(across_m, down_m), 2).intersection(whole)
    return ground, area.area * across_m * down_m, float(max(across_m, down_m))


@strict_gdal()
def _fetch(grid: _Grid, chunk: Window) -> float:
    """Returns the share of the chunk that shows ground."""
    path, service = grid.path(chunk), grid.service
    held = float(open_dataset(str(path)).GetMetadataItem(_FILLED)) if path.exists() else -1
    west, south, east, north = grid.bounds(chunk)
    columns = min(_CHUNK_PX, math.ceil((service.bounds[2] - west) / grid.pixel - 1e-3))
    rows = min(_CHUNK_PX, math.ceil((north - service.bounds[1]) / grid.pixel - 1e-3))
    if held == 1 or min(columns, rows) < 1:
        return max(held, 0)
    planes = service.read((west, north - rows * grid.pixel, west + columns * grid.pixel, north), (rows, columns))
    if is_picture := planes.dtype == np.uint8:
        _clear_blank_tiles(planes)
    filled = float((planes[3] > 0 if is_picture else np.isfinite(planes[0])).mean())
    if filled > held:
        dataset = gdal_array.OpenArray(planes)
        dataset.SetGeoTransform((west, grid.pixel, 0, north, 0, -grid.pixel))
        dataset.SetProjection(service.space.wkt)
        dataset.SetMetadataItem(_FILLED, repr(filled))
        options = [
            "TILED=YES",
            "COMPRESS=DEFLATE",
            "ZLEVEL=1",
            *["PHOTOMETRIC=RGB", "ALPHA=YES", "PREDICTOR=2"] * is_picture,
        ]
        with written_whole(path) as draft:
            gdal.Translate(str(draft), dataset, noData=None if is_picture else np.nan, creationOptions=options).Close()
    return max(filled, held)


def _clear_blank_tiles(rgba: Array) -> None:
    whole = Window(0, 0, rgba.shape[2], rgba.shape[1])
    for window in whole.tiles(_TILE_PX):
        tile = rgba[(..., *window.slices_in(whole))]
        if min(window.shape) > _TILE_PX / 4 and np.bincount(tile[1].ravel()).max() > _BLANK_SHARE * tile[1].size:
            rgba[(3, *window.grown(1).within(whole).slices_in(whole))] = 0


@strict_gdal()
def _joined(path: Path, cause_of_gaps: str) -> Path:
    tiles = sorted(path.parent.glob("*.tif"))
    # Left alone if it is up to date, since a run resumes only on unchanged imagery.
    if not path.exists() or path.stat().st_mtime_ns <= max(tile.stat().st_mtime_ns for tile in tiles):
        draft = path.with_suffix(".part")  # in the same folder, so that it names its tiles relatively
        mosaic = gdal.BuildVRT(str(draft), [*map(str, tiles)], strict=True)
        mosaic.SetMetadataItem(GAPS_KEY, cause_of_gaps)
        mosaic.Close()
        draft.replace(path)
    return path
