"""`vestigia detect` and `vestigia detectors`."""

from __future__ import annotations

import signal
import threading
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..engine.detector import bundled_detectors, load_detector
from ..engine.errors import VestigiaError
from ..engine.values import DEFAULT_BLOCK_PX, DEVICES, STORED_CONFIDENCE
from .arguments import add_command, confidence, metres


def add_commands(commands: Any) -> None:
    add = add_command(commands, "detect", run_detect).add_argument
    add("inputs", nargs="+", metavar="INPUT", help="rasters, read as one mosaic")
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
    add("--pixel-size", type=metres, metavar="METRES", help="for a scan that is not georeferenced")
    add("--block-size", type=int, default=DEFAULT_BLOCK_PX, metavar="PX", help="changes memory use, not results")
    add("--device", choices=DEVICES, default="auto")
    add("--thorough", action="store_true", help="average over flips and rotations")
    add("--outlines", action="store_true", help="also write each feature's outline")
    add("--imagery-date", metavar="YYYY[-MM[-DD]]")
    add("--position-error", type=metres, metavar="METRES", help="how far the imagery may be misplaced")
    add_command(commands, "detectors", run_detectors)


def run_detect(options: Namespace) -> None:
    """Find features in imagery and write them to a GeoPackage."""
    from tqdm import tqdm

    from ..engine.detect import Request, detect
    from ..engine.vectors import read_shapes

    request = Request(
        options.inputs,
        load_detector(options.detector),
        options.output,
        area=read_shapes(options.area) if options.area else None,
        min_confidence=options.min_confidence,
        pixel_size_m=options.pixel_size,
        block_px=options.block_size,
        device=options.device,
        thorough=options.thorough,
        outlines=options.outlines,
        imagery_date=options.imagery_date,
        position_error_m=options.position_error,
    )
    cancelled = threading.Event()
    usual_handler = signal.signal(signal.SIGINT, lambda *_: cancelled.set())
    try:
        layout = "{percentage:3.0f}% |{bar}| {elapsed}, {remaining} left"
        with tqdm(total=1000, bar_format=layout, leave=False, disable=None, smoothing=0) as bar:
            summary = detect(request, lambda done: bar.update(int(1000 * done.share) - bar.n), cancelled.is_set)
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    print(summary)
    if summary.problem:
        raise VestigiaError(summary.problem)


def run_detectors(options: Namespace) -> None:
    """List the bundled detectors and the evidence behind each."""
    for detector in bundled_detectors():
        finest, coarsest = detector.best_pixel_m
        print(f"{detector.name} {detector.version}: {detector.title}, on imagery of {finest:g} to {coarsest:g} m")
        for name, evidence in detector.evidence.items():
            print(f"  {name}: {evidence}")
