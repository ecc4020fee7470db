"""`vestigia demo`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..engine.detector import load_detector
from .arguments import add_command


def add_commands(commands: Any) -> None:
    add_command(commands, "demo", run_demo).add_argument("folder", type=Path)


def run_demo(options: Namespace) -> None:
    """Detect on a generated scene, and write a GeoPackage and a picture."""
    from matplotlib.figure import Figure

    from ..engine.detect import detect
    from ..engine.request import Request
    from ..engine.result.features import centres, geometries, located, stands
    from ..engine.result.file import reading
    from ..engine.samples.qanats import CORNER, PIXEL_M, generate_sample, write_sample

    folder: Path = options.folder
    folder.mkdir(parents=True, exist_ok=True)
    scene, output, picture = (folder / name for name in ("generated_scene.tif", "demo.gpkg", "demo.png"))
    sample = generate_sample()
    write_sample(sample, scene)
    print(f"The scene is generated, not real ground. It holds {len(sample.shafts)} shafts.")
    print(detect(Request([str(scene)], load_detector("qanat"), output)))

    with reading(output) as result:
        shafts, lines = (
            [row for row in located(result.table(f"qanat_{kind}")) if stands(row)] for kind in ("points", "lines")
        )
    figure = Figure((12, 8.4), layout="constrained")
    axes = figure.add_subplot(title="Qanat shafts detected on a generated scene")
    (west, north), (height, width) = CORNER, sample.grey.shape
    axes.imshow(sample.grey, cmap="gray", extent=(west, west + width * PIXEL_M, north - height * PIXEL_M, north))
    for line in lines:
        axes.plot(*line["geometry"].xy, color="#56B4E9", linewidth=0.7)
    x, y = centres(geometries(shafts)).T
    axes.scatter(x, y, s=230, facecolors="none", edgecolors="#F0E442")
    axes.set_axis_off()
    figure.savefig(picture, dpi=100)
    print(f"Wrote {output} and {picture}")
