"""Each detector on the GPU, against the bare GPU session and the CPU. Without a GPU it says so and stops.

./run exec python -m vestigia.benchmarks.gpu ../shared/data
"""

from __future__ import annotations

import sys
import tempfile
from functools import partial
from pathlib import Path

from ..engine.detect import detect
from ..engine.detector import bundled_detectors, load_detector
from ..engine.request import Request
from ..engine.runtime import offered_accelerators
from ..engine.session import Session
from .bare import bare_px_per_s, usual_shape
from .scenes import picture_for, write_mirrored
from .tables import print_table, seconds

_SIDE_PX = 20_000


def main(data: Path) -> None:
    if not (session := Session(load_detector("qanat"))).is_on_gpu:
        print(f"Skipped: it would run on the {session.device_note}.")
        return
    rows = []
    for detector in bundled_detectors():
        bare = bare_px_per_s(detector.model(), usual_shape(detector), provider=offered_accelerators()[0].name)
        with tempfile.TemporaryDirectory() as folder:
            picture = picture_for(detector.name, data)
            raster = write_mirrored(picture, Path(folder) / "scene.tif", _SIDE_PX, detector.resolution_m)
            gpu_s, cpu_s = (
                seconds(
                    partial(detect, Request([str(raster)], detector, Path(folder) / f"{device}.gpkg", device=device))
                )
                for device in ("auto", "cpu")
            )
        rows.append(
            [f"`{detector.name}`", f"{gpu_s:.1f} s", f"{_SIDE_PX**2 / bare / gpu_s:.0%}", f"{cpu_s / gpu_s:.1f}"]
        )
    print_table([f"400 Mpx on the {session.device_note}", "Time", "Of the bare session", "Times the CPU"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
