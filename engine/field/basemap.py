"""Imagery, or a hillshade of the terrain, clipped to the exported features as tiles inside the field file."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal

from ..errors import RasterError
from ..geo import strict_gdal
from ..language import tr
from ..mosaic import expanded
from ..raster import Raster, open_dataset, visible_bands
from ..relief.heights import height_scale
from ..relief.views import EXAGGERATION
from ..result.file import reading
from ..result.schema import RUNS
from ..result.table import Row
from ..result.warp import correction
from .project import BASEMAP
from .selection import Selection

MARGIN_M = 250
LONGEST_SIDE_PX = 16_384


@strict_gdal()
def add_basemap(selection: Selection, raster: Raster, bounds: Sequence[float], path: Path) -> None:
    selection.require_georeferencing(tr("a basemap"))
    space = selection.space
    metric = space.metric_near(np.reshape(bounds, (2, 2)))
    corners = shapely.multipoints(np.reshape(bounds, (2, 2)))
    frame_m = space.shapes_to(metric, corners.envelope).buffer(MARGIN_M)
    if not frame_m.intersects(raster.space.shapes_to(metric, raster.outline())):
        raise RasterError(tr("{name} does not cover the exported features; choose another basemap.", name=raster.name))
    west, south, east, north = frame_m.bounds
    pixel_m = max(raster.pixel_m().min(), max(east - west, north - south) / LONGEST_SIDE_PX)
    run = _run_on(selection, raster)
    is_terrain = run is not None and run["reads"] == "elevation"
    dataset, control_points = open_dataset(raster.uri), _control_points(selection, raster, run) if run else []
    prepared = (
        gdal.Translate("", dataset, format="VRT", GCPs=control_points)
        if is_terrain
        else _as_eight_bit(dataset, control_points)
    )
    clipped = gdal.Warp(
        "",
        prepared,
        format="VRT",
        srcSRS=space.wkt if control_points else raster.space.wkt,
        dstSRS=space.wkt,
        outputBounds=metric.shapes_to(space, frame_m.envelope).bounds,
        width=round((east - west) / pixel_m),
        height=round((north - south) / pixel_m),
        tps=bool(control_points),
        resampleAlg="bilinear",
        **({"outputType": gdal.GDT_Float32, "dstNodata": "nan"} if is_terrain else {"dstAlpha": True}),
    )
    if run is None or not is_terrain:
        _append_tiles(clipped, path)
        return
    unit_m = height_scale(raster, json.loads(run["settings"])["height_unit_m"])[0]
    z_factor = EXAGGERATION * unit_m * abs(clipped.GetGeoTransform()[5]) / pixel_m
    with gdal.DEMProcessing(f"{path}.tif", clipped, "hillshade", zFactor=z_factor, computeEdges=True) as shaded:
        _append_tiles(gdal.Translate("", shaded, format="VRT", bandList=[1, "mask"], noData="none"), path)


def _append_tiles(clipped: gdal.Dataset, path: Path) -> None:
    options = ["APPEND_SUBDATASET=YES", f"RASTER_TABLE={BASEMAP}", "QUALITY=85"]
    tiles = gdal.GetDriverByName("GPKG").CreateCopy(str(path), clipped, options=options)
    levels = [2**power for power in range(1, 7) if max(tiles.RasterXSize, tiles.RasterYSize) >> power > 128]
    if levels:
        tiles.BuildOverviews("AVERAGE", levels)
    tiles.Close()


def _as_eight_bit(dataset: gdal.Dataset, control_points: list[gdal.GCP]) -> gdal.Dataset:
    bands = visible_bands(dataset)
    if bands[0].GetColorTable() is not None:
        return gdal.Translate("", dataset, format="VRT", rgbExpand="rgba", GCPs=control_points)
    scales = []
    if bands[0].DataType != gdal.GDT_Byte:
        for band in bands:
            small = (min(band.XSize, 512), min(band.YSize, 512))
            values, mask = (b.ReadAsArray(buf_xsize=small[0], buf_ysize=small[1]) for b in (band, band.GetMaskBand()))
            scales.append([*np.nanpercentile(values[mask > 0], (0.5, 99.5)), 0, 255])
    return gdal.Translate(
        "",
        dataset,
        format="VRT",
        bandList=[band.GetBand() for band in bands],
        maskBand="mask,1",
        noData="none",
        outputType=gdal.GDT_Byte,
        scaleParams=scales or None,
        GCPs=control_points,
    )


def _run_on(selection: Selection, raster: Raster) -> Row | None:
    """The latest run on this raster, if there is one."""
    files = set(expanded(raster.uri))
    with reading(selection.result) as result:
        return next((run for run in reversed(result.rows(RUNS)) if files & set(run["source"].splitlines())), None)


def _control_points(selection: Selection, raster: Raster, run: Row) -> list[gdal.GCP]:
    """If this is film that the user has corrected, it moves with its features."""
    pixels = np.mgrid[0:1:9j, 0:1:9j].reshape(2, -1).T * (raster.width, raster.height)
    mapped = raster.space.to(selection.space, raster.to_space(pixels))
    with reading(selection.result) as result:
        true = correction(result, run["source_id"])(mapped)
    if np.array_equal(true, mapped):
        return []
    return [gdal.GCP(x, y, 0, column, row) for (x, y), (column, row) in zip(true, pixels, strict=True)]
