"""`vestigia detect`, `detectors` and `relief`."""

from __future__ import annotations

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..engine.detector import bundled_detectors, load_detector
from ..engine.errors import LargeRunError, VestigiaError
from ..engine.values import DEVICES, RELIEF_VIEWS, STORED_CONFIDENCE
from .arguments import add_command, add_reading_arguments, chosen_reading, chosen_terrain, confidence, metres
from .progress import progress_bar


def add_commands(commands: Any) -> None:
    add = add_command(commands, "detect", run_detect).add_argument
    add_source_arguments(add)
    add("--detector", required=True, help="a name from `vestigia detectors`, or an .onnx file")
    add("-o", "--output", required=True, type=Path, help="a new or existing result (.gpkg)")
    add("--area", metavar="VECTOR", help="search only inside these polygons")
    add(
        "--min-confidence",
        type=confidence,
        default=STORED_CONFIDENCE,
        metavar="C",
        help="lowest to store (%(default)s)",
    )
    add("--block-size", type=int, metavar="PX", help="changes memory use, not results")
    add("--device", choices=DEVICES, default="auto")
    add("--scheduler", default="", metavar="ADDRESS", help="of a Dask cluster to search on")
    add("-y", "--yes", action="store_true", help="do not ask before a very large run")
    add("--thorough", action="store_true", help="average over flips and rotations")
    add("--outlines", action="store_true", help="also write each feature's outline")
    add("--all-classes", action="store_true", help="also map roads, paths, modern ground, waterways and dunes")
    add("--probabilities", type=Path, metavar="FILE.tif", help="also write each class's probability")
    add("--terrain", metavar="RASTER", help="heights, to check signal routes for line of sight")
    add("--imagery-date", metavar="YYYY[-MM[-DD]]")
    add("--position-error", type=metres, metavar="METRES", help="how far the imagery may be misplaced")
    add_command(commands, "detectors", run_detectors)
    add = add_command(commands, "relief", run_relief).add_argument
    add_source_arguments(add)
    add("-o", "--output", required=True, type=Path, help="the GeoTIFF to write")
    add("--view", choices=RELIEF_VIEWS, default="fusion", help="(%(default)s)")


def add_source_arguments(add: Any) -> None:
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="rasters, folders or wildcards of tiles, read as one mosaic; or drone photos",
    )
    add_reading_arguments(add)


def run_detect(options: Namespace) -> None:
    """Find features in imagery and write them to a GeoPackage."""
    from ..engine.detect import detect
    from ..engine.request import Request, Summary
    from ..engine.vectors import read_shapes

    request = Request(
        options.inputs,
        load_detector(options.detector),
        options.output,
        area=read_shapes(options.area) if options.area else None,
        min_confidence=options.min_confidence,
        block_px=options.block_size,
        device=options.device,
        thorough=options.thorough,
        outlines=options.outlines,
        imagery_date=options.imagery_date,
        position_error_m=options.position_error,
        all_classes=options.all_classes,
        probabilities=options.probabilities,
        terrain=chosen_terrain(options),
        scheduler=options.scheduler,
        may_be_large=options.yes,
        **chosen_reading(options),
    )

    def run(request: Request) -> Summary:
        with progress_bar() as (report, is_cancelled):
            return detect(request, report, is_cancelled)

    try:
        summary = run(request)
    except LargeRunError as error:
        if not sys.stdin.isatty() or not input(f"{error.size}. Go on? [y/N] ").lower().startswith("y"):
            raise VestigiaError(f"{error.size}; choose a smaller --area, or add --yes.") from error
        summary = run(replace(request, may_be_large=True))
    print(summary)
    if summary.problem:
        raise VestigiaError(summary.problem)


def run_relief(options: Namespace) -> None:
    """Write a relief view of a terrain model as a cloud-optimised GeoTIFF."""
    from ..engine.relief.write import write_view
    from ..engine.source import Source

    source = Source(options.inputs, reads="elevation", **chosen_reading(options))
    with progress_bar() as (report, is_cancelled):
        write_view(source, options.view, options.output, report, is_cancelled)
    print(f"Wrote {options.output}.")


def run_detectors(options: Namespace) -> None:
    """List the bundled detectors and the evidence behind each."""
    for detector in bundled_detectors():
        finest, coarsest = detector.best_pixel_m
        suits = f"{detector.input_name} of {finest:g} to {coarsest:g} m"
        print(f"{detector.name} {detector.version}: {detector.title}, on {suits}")
        for name, evidence in detector.evidence.items():
            print(f"  {name}: {evidence}")
