"""Relief views against rvt-py, and from file to file. Run it on an idle machine.

./run exec python -m vestigia.benchmarks.views_speed ../shared/data
"""

from __future__ import annotations

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..engine.relief.views import VIEWS
from ..engine.values import Array
from .desk import by_command, by_processing, open_dock
from .rvt_views import RVT_VIEWS
from .scenes import picture_for, write_mirrored
from .tables import print_table, seconds

_PAPERS_PIXEL_M = 0.5


def views_table(heights: Array) -> None:
    """One thread each, on arrays in memory; the best of three."""
    rows = []
    for name, view in VIEWS.items():
        cells = [f"`{name}`"]
        for pixel_m in (_PAPERS_PIXEL_M, 1):
            ours, theirs = (
                min(seconds(partial(each, heights, pixel_m)) for _ in range(3)) for each in (view, RVT_VIEWS[name])
            )
            cells.append(f"{theirs / ours:.1f} ({heights.size / ours / 1e6:.0f} Mpx/s)")
        rows.append(cells)
    print_table(["Times as fast as rvt-py", "At 0.5 m", "At 1 m"], rows)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    heights = picture_for("relief", parser.parse_args().data)
    views_table(np.ascontiguousarray(heights))
    dock = open_dock()  # noqa: F841 (it holds the Processing provider)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rasters = {side**2: write_mirrored(heights, folder / f"{side}.tif", side, 1) for side in (1000, 8000)}
        ways: tuple[Any, ...] = (partial(by_processing, "relief"), partial(by_command, ["relief"]))
        rows = [
            [f"{count / 1e6:g} Mpx", *(f"{seconds(partial(way, raster, folder / 'view.tif')):.1f} s" for way in ways)]
            for count, raster in rasters.items()
        ]
        print_table(["Fusion, file to file", "Processing", "Command line"], rows)
    os._exit(0)  # Qt's objects would be destroyed in no safe order


if __name__ == "__main__":
    main()
