"""Each detector from file to GeoPackage, against its bare session. Run it on an idle machine.

./run exec python -m vestigia.benchmarks.speed ../shared/data
"""

from __future__ import annotations

import argparse
import math
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from ..engine.detector import load_detector
from .bare import bare_px_per_s, usual_shape
from .desk import by_command, by_dock, by_processing, open_dock
from .scenes import picture_for, write_flight, write_mirrored
from .tables import print_table, seconds


def three_ways(dock: Any, name: str, source: Path) -> tuple[list[float], float, float]:
    """Seconds through the dock, Processing and the command line; the dock's longest stall; the command's peak bytes."""
    ways: tuple[Any, ...] = (
        partial(by_dock, dock, name),
        partial(by_processing, f"detect_{name}"),
        partial(by_command, ["detect", "--detector", name]),
    )
    seen: list[Any] = []
    times = [seconds(lambda: seen.append(way(source, source.with_suffix(f".{n}.gpkg")))) for n, way in enumerate(ways)]  # noqa: B023
    return times, seen[0], seen[2]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--detectors", nargs="+", default=["qanat", "relief", "beacon", "mining"])
    parser.add_argument("--megapixels", nargs="+", type=int, default=[1, 100, 1000])
    options, dock = parser.parse_args(), open_dock()
    header = ["Mpx", "Bare, Mpx/s", "Dock", "Processing", "Command line", "km²/s", "Peak, MB", "Stall, ms"]
    for name in options.detectors:
        detector, picture, rows = load_detector(name), picture_for(name, options.data), []
        for megapixels in options.megapixels:
            with tempfile.TemporaryDirectory() as folder:
                side_px = round(1000 * math.sqrt(megapixels))
                raster = write_mirrored(picture, Path(folder) / "scene.tif", side_px, detector.resolution_m)
                before = bare_px_per_s(detector.model(), usual_shape(detector))
                times, stall_s, peak = three_ways(dock, name, raster)
                bare = (before + bare_px_per_s(detector.model(), usual_shape(detector))) / 2
            shares = [f"{each:.1f} s ({side_px**2 / bare / each:.0%})" for each in times]
            km2_per_s = megapixels * detector.resolution_m**2 / times[2]
            rows.append(
                [
                    f"{megapixels:,}",
                    f"{bare / 1e6:.0f}",
                    *shares,
                    f"{km2_per_s:.3g}",
                    f"{peak / 1e6:.0f}",
                    f"{1000 * stall_s:.0f}",
                ]
            )
        print_table([f"`{name}`, Mpx", *header[1:]], rows)
    if "mining" in options.detectors:
        with tempfile.TemporaryDirectory() as folder:
            flights = {count: write_flight(options.data, Path(folder) / str(count), count) for count in (10, 300)}
            rows = [
                [str(count), *(f"{each:.1f} s" for each in three_ways(dock, "mining", path)[0])]
                for count, path in flights.items()
            ]
        print_table(["Photos of 12 Mpx", *header[2:5]], rows)
    os._exit(0)  # Qt's objects would be destroyed in no safe order


if __name__ == "__main__":
    main()
