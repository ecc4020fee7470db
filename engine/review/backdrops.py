"""The rasters to show behind a run's features."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

from ..errors import RasterError
from ..language import tr
from ..relief.views import EXAGGERATION
from ..result.runs import is_on_photos, open_source, source_name
from ..result.table import Row


@dataclass(frozen=True)
class Backdrop:
    uri: str
    name: str
    crs: str = ""
    z_factor: float | None = None  # for terrain: from stored values to exaggerated map units


def backdrops(run: Row) -> list[Backdrop]:
    """Tiles come as one mosaic. Nothing, if the files have moved."""
    uris = run["source"].splitlines()
    if len(uris) == 1 and run["reads"] != "elevation" and not is_on_photos(run):
        return [Backdrop(uris[0], Path(uris[0]).stem)] if Path(uris[0]).is_file() else []
    try:
        parts = open_source(run).parts
    except RasterError:
        return []
    shown = []
    for part in parts:
        raster = part.raster
        units_per_metre = math.hypot(*raster.transform[2::3]) / float(part.pixel_m[1])
        z_factor = part.height_scale[0] * EXAGGERATION * units_per_metre if part.height_scale else None
        name = tr("Relief of {source_name}", source_name=source_name(run)) if z_factor else source_name(run)
        shown.append(Backdrop(raster.uri, name, raster.space.wkt, z_factor))
    return shown
