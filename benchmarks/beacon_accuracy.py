"""The bundled beacon detector on real ground that training never saw, bare and with simulated towers.

./run exec python -m vestigia.benchmarks.beacon_accuracy DATA [DETECTOR]
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from ..engine.detector import Detector, load_detector
from ..engine.evaluate import compare_result
from ..engine.geo import Space, strict_gdal
from ..engine.grid import Window
from ..engine.metrics import Case, Figures, figures
from ..engine.samples.qanats import CORNER, CRS, placed
from ..engine.source import Source
from ..engine.values import Array
from ..engine.vectors import Shapes
from ..training.beacon.scene import draw_towers
from ..training.imagery.sensor import photograph
from .real_imagery import EMPTY, detected, score
from .tables import print_table

_SCENE_PX = 320
_DRAWN_M = 0.5


def _ground(data: Path, rng: np.random.Generator) -> Iterator[Array]:
    """Squares of `aerial/test` at the simulator's own pixel size, without end."""
    sources = [Source([str(path)]) for path in sorted(data.glob("aerial/test/*.tif"))]
    while True:
        source = sources[rng.integers(len(sources))]
        inner = Window.around(source.footprint.buffer(-40).bounds, _DRAWN_M, 1)
        left, top = rng.integers((inner.left, inner.top), (inner.right - _SCENE_PX, inner.bottom - _SCENE_PX)).tolist()
        yield source.read(Window(left, top, left + _SCENE_PX, top + _SCENE_PX), _DRAWN_M)


@strict_gdal()
def simulated(data: Path, detector: Detector, pixel_m: float, scenes: int = 120) -> Figures:
    """Three towers a scene among drawn look-alikes, photographed at `pixel_m`; from file to GeoPackage.

    Every candidate is stored, as average precision needs. A tower that the scene's edge cuts counts neither way.
    """
    rng, cases = np.random.default_rng(0), list[Case]()
    for _, grey in zip(range(scenes), _ground(data, rng), strict=False):
        lit, boxes = draw_towers(0.3 * (grey / grey.mean()) ** 1.8, max(pixel_m, 1), _DRAWN_M, 3, rng)
        image = photograph(lit, lit, _DRAWN_M, pixel_m, 0.015, rng).clip(1, 255).astype(np.uint8)
        cut = [{"on_edge": bool(box.min() < 0 or box.max() > _SCENE_PX)} for box in boxes]
        corners = boxes.clip(0, _SCENE_PX) * np.tile((_DRAWN_M, -_DRAWN_M), 2) + CORNER * 2
        labels = Shapes("towers", Space.named(CRS), shapely.box(*corners.T), cut)
        with detected(placed(image, _DRAWN_M), detector, min_confidence=0) as result:
            cases.append(compare_result(result, labels, None)[1])
    return figures("boxes", cases, 0)


def main(data: Path, detector: Detector) -> None:
    rows = []
    for pixel_m in (0.5, 1, 2):
        values = simulated(data, detector, pixel_m)
        scores = (f"{values[name]:.3f}" for name in ("ap50", "ap", "precision", "recall"))
        rows.append((f"{pixel_m:g} m", values["found"] + values["missed"], *scores))
    print_table(("Simulated, pixels of", "Towers", "AP50", "AP", "Precision", "Recall"), rows)
    bare = {name: score(EMPTY[name], data, detector) for name in ("Desert", "Towns")}
    print_table(
        ("Real ground", "km²", "False towers", "Per km²"),
        [(name, f"{each.area_km2:.2f}", each.false, f"{each.false_per_km2:.2f}") for name, each in bare.items()],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), load_detector((sys.argv[2:] or ["beacon"])[0]))
