"""Each detector from file to GeoPackage, against its bare session. Run it on an idle machine.

./run exec python -m vestigia.benchmarks.speed ../shared/data
"""

from __future__ import annotations

import argparse
import math
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from ..engine.detector import load_detector
from .bare import bare_px_per_s, usual_shape
from .desk import by_command, by_dock, by_processing, open_dock
from .scenes import picture_for, write_flight, write_mirrored
from .tables import print_table

_WAYS = ("Dock", "Processing", "Command line")


def three_ways(dock: Any, name: str, source: Path, only_command: bool = False) -> dict[str, tuple[float, Any]]:
    """The seconds that each way takes; with them, the dock's longest stall and the command's peak bytes."""
    ways: dict[str, Any] = (
        {}
        if only_command
        else {"Dock": partial(by_dock, dock, name), "Processing": partial(by_processing, f"detect_{name}")}
    )
    ways["Command line"] = partial(by_command, ["detect", "--detector", name])
    outcomes = {}
    for title, way in ways.items():
        started = time.perf_counter()
        seen = way(source, source.with_suffix(f".{title[0]}.gpkg"))
        outcomes[title] = time.perf_counter() - started, seen
    return outcomes


def row_for(dock: Any, name: str, picture: Any, megapixels: int, only_command: bool) -> list[str]:
    detector, side_px = load_detector(name), round(1000 * math.sqrt(megapixels))
    with tempfile.TemporaryDirectory() as folder:
        raster = write_mirrored(picture, Path(folder) / "scene.tif", side_px, detector.resolution_m)
        before = bare_px_per_s(detector.model(), usual_shape(detector))
        ways = three_ways(dock, name, raster, only_command)
        bare = (before + bare_px_per_s(detector.model(), usual_shape(detector))) / 2
    shares = {title: f"{each:.1f} s ({side_px**2 / bare / each:.0%})" for title, (each, _) in ways.items()}
    command_s, peak = ways["Command line"]
    return [
        f"`{name}`, {megapixels:,}",
        f"{bare / 1e6:.0f}",
        *(shares.get(title, "") for title in _WAYS),
        f"{megapixels * detector.resolution_m**2 / command_s:.3g}",
        f"{peak / 1e6:.0f}",
        f"{1000 * ways['Dock'][1]:.0f}" if "Dock" in ways else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--detectors", nargs="+", default=["qanat", "relief", "beacon", "mining"])
    parser.add_argument("--megapixels", nargs="+", type=int, default=[1, 100, 1000])
    parser.add_argument("--command-only-from", type=int, default=10**6, metavar="MPX")
    options, dock = parser.parse_args(), open_dock()
    for name in options.detectors:
        picture = picture_for(name, options.data)
        rows = [row_for(dock, name, picture, size, size >= options.command_only_from) for size in options.megapixels]
        print_table(["Mpx", "Bare, Mpx/s", *_WAYS, "km²/s", "Peak, MB", "Stall, ms"], rows)
    if "mining" in options.detectors:
        rows = []
        for count in (10, 300):
            with tempfile.TemporaryDirectory() as folder:
                ways = three_ways(dock, "mining", write_flight(options.data, Path(folder) / "flight", count))
            rows.append([str(count), *(f"{each:.1f} s" for each, _ in ways.values())])
        print_table(["Photos of 12 Mpx", *_WAYS], rows)
    os._exit(0)  # Qt's objects would be destroyed in no safe order


if __name__ == "__main__":
    main()
