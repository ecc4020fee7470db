"""Exporting a result. The dock, Processing and the command line all call `export`."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from ..errors import ResultError
from ..files import refuse_existing, written_whole
from ..language import tr
from ..raster import Raster
from ..values import EXPORTED_STATUSES, OPERATING_CONFIDENCE, counted
from .field_file import refuse_unless_replaceable, write_field_file
from .public import GRID_DEGREES, write_public_file
from .selection import select
from .text_formats import WRITERS


def export(
    result: Path,
    output: Path,
    statuses: Collection[str] = EXPORTED_STATUSES,
    min_confidence: float = OPERATING_CONFIDENCE,
    basemap: Raster | None = None,
    public: bool = False,
) -> str:
    """The format follows the name of `output`. Returns a sentence on what was written."""
    suffix = output.suffix.lower()
    if suffix not in (".gpkg", *WRITERS):
        raise ResultError(
            tr("{name} is in no format that can be exported; end it in .gpkg, .gpx, .kml or .csv.", name=output.name)
        )
    if public and (suffix != ".gpkg" or basemap):
        raise ResultError(
            tr("A file for publication is a GeoPackage without a basemap; change the name or the options.")
        )
    if basemap and suffix != ".gpkg":
        raise ResultError(tr("Only a GeoPackage can hold a basemap; end the name in .gpkg or leave the basemap out."))
    for_field = suffix == ".gpkg" and not public
    (refuse_unless_replaceable if for_field else refuse_existing)(output)
    selection = select(result, statuses, min_confidence)
    if not selection.coverage:
        raise ResultError(
            tr("Nothing in {name} has a position; save its table of photos from QGIS instead.", name=result.name)
        )
    if public:
        count = write_public_file(selection, output)
        return tr(
            "Wrote {count}, snapped to a grid of {grid_degrees}°, to {output}.",
            count=counted(count, "point"),
            grid_degrees=GRID_DEGREES,
            output=output,
        )
    with written_whole(output) as draft:
        if for_field:
            write_field_file(selection, draft, basemap)
        else:
            draft.write_bytes(WRITERS[suffix](selection))
    parts = [(layer, layer.rows) for layer in selection.layers] if for_field else selection.sites()
    written = ", ".join(counted(len(rows), layer.kind[:-1]) for layer, rows in parts if rows or layer.kind == "points")
    return tr("Wrote {written} to {output}.", written=written, output=output) + (
        "" if selection.space.wkt else tr(" It has no WGS 84 positions: the scan has none.")
    )
