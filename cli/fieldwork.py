"""Commands that take a result out and bring visits back: export, merge and report."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..engine.values import EXPORTED_STATUSES, OPERATING_CONFIDENCE, counted
from .arguments import add_command, confidence

_PUBLIC = "for publication: coarse positions and nothing that leads to a site"


def add_commands(commands: Any) -> None:
    add = add_command(commands, "export", run_export).add_argument
    add("result", type=Path)
    add("-o", "--output", required=True, type=Path, help="a .gpkg, .gpx, .kml or .csv file")
    add("--status", nargs="+", choices=EXPORTED_STATUSES, default=EXPORTED_STATUSES)
    add("--min-confidence", type=confidence, default=OPERATING_CONFIDENCE, metavar="C", help="for pending features")
    add("--basemap", metavar="RASTER", help="imagery to clip into the GeoPackage")
    add("--public", action="store_true", help=_PUBLIC)

    add = add_command(commands, "merge", run_merge).add_argument
    add("result", type=Path)
    add("field_files", nargs="*", type=Path, metavar="FIELD.gpkg", help="with none, only the conflicts are listed")
    add("--prefer", choices=("office", "field"), help="settle every open conflict this way")

    add = add_command(commands, "report", run_report).add_argument
    add("result", type=Path)
    add("-o", "--output", required=True, type=Path, help="an .html file")
    add("--public", action="store_true", help=_PUBLIC)


def run_export(options: Namespace) -> None:
    """Write a result for fieldwork or for publication."""
    from ..engine.field.export import export
    from ..engine.raster import open_raster

    basemap = open_raster(options.basemap) if options.basemap else None
    print(export(options.result, options.output, options.status, options.min_confidence, basemap, options.public))


def run_merge(options: Namespace) -> None:
    """Bring visited files back into their result."""
    from ..engine.field.conflicts import open_conflicts, resolve, sides
    from ..engine.field.merge import merge_field_file

    for path in options.field_files:
        print(f"{path.name}: {merge_field_file(options.result, path)}")
    conflicts = open_conflicts(options.result)
    for conflict in conflicts:
        office, field = sides(conflict)
        print(f"{conflict['site_code']} {conflict['field']}: office {office!r}, {conflict['file']} {field!r}")
    if options.prefer:
        resolve(options.result, [conflict["change_id"] for conflict in conflicts], options.prefer == "field")
        print(f"Settled {counted(len(conflicts), 'conflict')} for the {options.prefer}.")


def run_report(options: Namespace) -> None:
    """Write one HTML page with a map, counts, accuracy and methods."""
    from ..engine.report.page import write_report

    write_report(options.result, options.output, options.public)
    print(f"Wrote {options.output}.")
