"""The report's overview map and image chips, embedded in the page."""

from __future__ import annotations

import base64
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from osgeo import gdal, gdal_array

from ..errors import RasterError
from ..field.public import GRID_DEGREES
from ..geo import strict_gdal
from ..grid import Window
from ..photos import read_photo
from ..pictures import eight_bit
from ..relief.views import hillshade
from ..result.styles import STATUS_LOOKS
from ..result.table import Row
from ..source import Source
from ..values import Array

CHIP_M = 100
_MAP_PX = 900
# Reading more source pixels than this for a backdrop would take too long.
_MOST_BACKDROP_PIXELS = 300e6


def chip(source: Source, xy_m: Array) -> str:
    resolution_m = CHIP_M / 128
    column, row = round(xy_m[0] / resolution_m), round(-xy_m[1] / resolution_m)
    return _picture(source, Window(column, row, column, row).grown(64), resolution_m)


def photo_chip(path: Path) -> str:
    try:
        return _jpeg(read_photo(path, 128, colour=True).pixels)
    except RasterError:
        return ""


def overview(ground_m: Any, features: Sequence[tuple[str, Any]], backdrop: Source | None) -> str:
    """An SVG of the searched ground and of (status, shape) pairs, all in metres."""
    west, south, east, north = shapely.total_bounds([ground_m, *(shape for _, shape in features)])
    resolution_m = max(east - west, (north - south) * 1.2) / _MAP_PX
    window = Window.around((west, south, east, north), resolution_m, 1)
    height, width = window.shape

    def path(shape: Any) -> str:
        xy = shapely.get_coordinates(shape) / (resolution_m, -resolution_m) - (window.left, window.top)
        return "M" + " ".join(f"{x:.0f},{y:.0f}" for x, y in xy)

    rings = shapely.get_rings(shapely.get_parts(ground_m.simplify(resolution_m)))
    parts = [f'<path d="{"".join(path(ring) + "Z" for ring in rings)}" fill="#777" fill-rule="evenodd"/>']
    if backdrop is not None and backdrop.footprint.area / backdrop.pixel_m**2 < _MOST_BACKDROP_PIXELS:
        parts.append(
            f'<image width="{width}" height="{height}" xlink:href="{_picture(backdrop, window, resolution_m)}"/>'
        )
        parts.append(parts[0].replace('fill="#777"', 'fill="none" stroke="#fff" stroke-dasharray="6 4"'))
    for status, (colour, _, _) in STATUS_LOOKS.items():
        shapes = [shape for said, shape in features if said == status]
        drawn = [shape.boundary if shape.area else shape for shape in shapes if shape.geom_type != "Point"]
        lines = "".join(map(path, shapely.get_parts(shapely.simplify(drawn, resolution_m / 2))))
        dots = "".join(sorted({path(shape) + "h.1" for shape in shapes if shape.geom_type == "Point"}))
        cap = "square" if status == "accepted" else "round"
        for shape, stroke, size in ((lines, "#000", 2.8), (lines, colour, 1.3), (dots, "#000", 7), (dots, colour, 4.5)):
            parts.append(
                f'<path d="{shape}" fill="none" stroke="{stroke}" stroke-width="{size}" stroke-linecap="{cap}"/>'
            )
    bar_m = 10 ** np.floor(np.log10(width * resolution_m / 2))
    label = f"{bar_m / 1000:g} km" if bar_m >= 1000 else f"{bar_m:g} m"
    parts.append(f'<path d="M0,{height + 12}h{bar_m / resolution_m:.0f}" stroke="#000" stroke-width="4"/>')
    parts.append(f'<text x="{bar_m / resolution_m + 8:.0f}" y="{height + 17}">{label}</text>')
    return _svg(width, height + 24, parts)


def grid_map(rows: Sequence[Row]) -> str:
    """Counts in the cells of the public grid."""
    cells = Counter((row["geometry"].x, row["geometry"].y) for row in rows)
    if not cells:
        return ""
    (west, south), (east, north) = np.min(list(cells), axis=0), np.max(list(cells), axis=0)
    size = 130
    parts = []
    for (x, y), count in cells.items():
        left, top = round((x - west) / GRID_DEGREES) * size, round((north - y) / GRID_DEGREES) * size
        parts.append(
            f'<g transform="translate({left} {top})" text-anchor="middle">'
            f'<rect width="{size}" height="{size}" fill="#cfe8f7" stroke="#fff"/>'
            f'<text x="65" y="65" font-size="28">{count:,}</text>'
            f'<text x="65" y="92" font-size="13">{y:.2f}°, {x:.2f}°</text></g>'
        )
    width, height = ((round(span / GRID_DEGREES) + 1) * size for span in (east - west, north - south))
    return _svg(width, height, parts)


def _svg(width: int, height: int, parts: list[str]) -> str:
    opening = f'<svg viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="Overview map">'
    return f"{opening}{''.join(parts)}</svg>"


def _picture(source: Source, window: Window, resolution_m: float) -> str:
    """Terrain is shown as a hillshade."""
    grey = source.read(window, resolution_m)
    if source.reads == "elevation":
        grey = hillshade(grey, resolution_m)
    return _jpeg(eight_bit(grey))


@strict_gdal()
def _jpeg(pixels: Array) -> str:
    """As a data URI."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "picture.jpg"
        gdal.GetDriverByName("JPEG").CreateCopy(str(path), gdal_array.OpenArray(pixels.astype(np.uint8, "C"))).Close()
        return "data:image/jpeg;base64," + base64.b64encode(path.read_bytes()).decode()
