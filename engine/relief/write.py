"""Writing a relief view of a terrain model. Processing and the command line call `write_view`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely

from ..cog import writing_cog
from ..errors import CancelledError, RasterError
from ..grid import Window
from ..language import tr
from ..source import Source
from ..values import Array, Progress
from ..workers import each_finished, worker_count
from .views import DIRECTIONS, FUSED, RADIUS_M, VIEWS, radius_px

_BLOCK_PX = 1024
_FINEST_M = 0.1  # the work grows with the fourth power of the pixels in a metre


def native_grid(source: Source) -> tuple[Window, float, tuple[float, float]]:
    """A window, a pixel size and an origin: the first raster's own pixels, if they are square metres north up."""
    first = source.parts[0].raster
    west, width, _, north, _, height = first.transform
    if first.space == source.metric and first.is_north_up and np.isclose(width, -height):
        pixel_m, origin = width, (west, north)
    else:
        pixel_m, origin = float(f"{first.pixel_m().min():.2g}"), (0, 0)
    bounds = np.subtract(source.footprint.bounds, origin * 2) + np.array((1, 1, -1, -1)) * pixel_m / 100
    return Window.around(tuple(bounds), pixel_m, 1), pixel_m, origin


def write_view(
    source: Source,
    view: str,
    output: Path,
    report: Callable[[Progress], None] = lambda progress: None,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> None:
    window, pixel_m, origin = native_grid(source)
    if not 0.99 * _FINEST_M < pixel_m <= RADIUS_M / 2:
        raise RasterError(
            tr(
                "The terrain has pixels of {pixel_m:.3g} m, and views need {finest_m} to {radius_m:g} m; resample it.",
                pixel_m=pixel_m,
                finest_m=_FINEST_M,
                radius_m=RADIUS_M / 2,
            )
        )
    bands = {"fusion": FUSED, "multi_hillshade": [f"sun at {360 / DIRECTIONS * n:g}°" for n in range(DIRECTIONS)]}
    footprint = shapely.transform(source.footprint, lambda xy: xy - origin)
    shapely.prepare(footprint)
    blocks = [block for block in window.tiles(_BLOCK_PX) if footprint.intersects(shapely.box(*block.bounds(pixel_m)))]

    def draw(block: Window) -> tuple[Window, Array]:
        context = block.grown(radius_px(RADIUS_M, pixel_m)).within(window)
        return block, VIEWS[view](source.read(context, pixel_m, origin), pixel_m)[(..., *block.slices_in(context))]

    with writing_cog(output, source.metric, (window, pixel_m, origin), bands.get(view, [view])) as write:
        for block, values in each_finished(draw, blocks, worker_count(len(blocks)), report, is_cancelled):
            write(block, values)
        if is_cancelled():
            raise CancelledError(tr("Cancelled; nothing was written."))
