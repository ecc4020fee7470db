"""Imagery clipped to the exported features, as tiles inside the field file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal

from ..errors import RasterError
from ..geo import strict_gdal
from ..raster import Raster, open_dataset, visible_bands
from ..result.file import reading
from ..result.runs import sources
from ..result.warp import correction
from .project import BASEMAP
from .selection import Selection

MARGIN_M = 250
LONGEST_SIDE_PX = 16_384


@strict_gdal()
def add_basemap(selection: Selection, raster: Raster, bounds: Sequence[float], path: Path) -> None:
    selection.require_georeferencing("a basemap")
    space = selection.space
    metric = space.metric_near(np.reshape(bounds, (2, 2)))
    corners = shapely.multipoints(np.reshape(bounds, (2, 2)))
    frame_m = space.shapes_to(metric, corners.envelope).buffer(MARGIN_M)
    if not frame_m.intersects(raster.space.shapes_to(metric, raster.outline())):
        raise RasterError(f"{raster.name} does not cover the exported features; choose another basemap.")
    west, south, east, north = frame_m.bounds
    pixel_m = max(raster.pixel_m().min(), max(east - west, north - south) / LONGEST_SIDE_PX)
    eight_bit = _as_eight_bit(open_dataset(raster.uri), _control_points(selection, raster))
    clipped = gdal.Warp(
        "",
        eight_bit,
        format="VRT",
        srcSRS=space.wkt if eight_bit.GetGCPCount() else raster.space.wkt,
        dstSRS=space.wkt,
        outputBounds=metric.shapes_to(space, frame_m.envelope).bounds,
        width=round((east - west) / pixel_m),
        height=round((north - south) / pixel_m),
        tps=bool(eight_bit.GetGCPCount()),
        dstAlpha=True,
        resampleAlg="bilinear",
    )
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


def _control_points(selection: Selection, raster: Raster) -> list[gdal.GCP]:
    """If this is film that the user has corrected, it moves with its features."""
    pixels = np.mgrid[0:1:9j, 0:1:9j].reshape(2, -1).T * (raster.width, raster.height)
    mapped = raster.space.to(selection.space, raster.to_space(pixels))
    with reading(selection.result) as result:
        for source_id, run in sources(result).items():
            if str(Path(raster.uri).resolve()) in run["source"].splitlines():
                true = correction(result, source_id)(mapped)
                if not np.array_equal(true, mapped):
                    return [gdal.GCP(x, y, 0, column, row) for (x, y), (column, row) in zip(true, pixels, strict=True)]
    return []
