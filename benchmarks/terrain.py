"""Scores of the relief detector on real test terrain, as it is and with features simulated into it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal

from ..engine.detector import Detector
from ..engine.evaluate import compare
from ..engine.geo import strict_gdal
from ..engine.metrics import Score
from ..engine.result.features import located, stands
from ..engine.result.file import reading
from ..engine.result.table import Row
from ..engine.samples.qanats import CORNER, placed
from ..engine.values import OPERATING_CONFIDENCE, Array
from ..engine.vectors import read_shapes
from ..training.relief.land import BACKGROUND, CLASSES, PLOT, UNLABELLED, Land
from ..training.relief.scene import populate
from ..training.relief.survey import survey
from ..training.relief.terrain import labelled, read_sheet
from .real_imagery import Alteration, detected, resampled

CEMETERY = "terrain/test/uedem_barrows.tif"
FARMLAND, ROCK = "terrain/ground/test/xanten_*.tif", "terrain/ground/test/sweden_rocky.tif"
BANKED = "terrain/ground/train/xanten_317_5730.tif"

_RADIUS_M = 6
_SCENE_PX = 320


def _raised(dataset: gdal.Dataset) -> gdal.Dataset:
    return gdal.Translate("", dataset, format="MEM", scaleParams=[[0, 1, 2000, 2001]])


ALTERATIONS: dict[str, Alteration] = {
    "As it is": lambda dataset: dataset,
    "Resampled to 0.5 m": lambda dataset: resampled(dataset, 0.5),
    "Resampled to 2 m": lambda dataset: resampled(dataset, 2),
    "Raised by 2,000 m": _raised,
}


@dataclass(frozen=True)
class Alarms:
    area_km2: float
    mounds: int
    bank_m2: float
    plot_m2: float

    @property
    def mounds_per_km2(self) -> float:
        return self.mounds / self.area_km2

    @property
    def field_share(self) -> float:
        return (self.bank_m2 + self.plot_m2) / self.area_km2 / 1e6


def _polygons(path: Path, detector: Detector) -> list[Row]:
    with reading(path) as result:
        return [row for row in located(result.table(f"{detector.name}_polygons")) if stands(row)]


@strict_gdal()
def cemetery(data: Path, detector: Detector, alter: Alteration) -> Score:
    """Few of its mounds are marked, so `false` counts the unmarked ones."""
    path = data / CEMETERY
    with detected(alter(gdal.Open(str(path))), detector) as result:
        return compare(result, read_shapes(str(path.with_suffix(".geojson")))).score(OPERATING_CONFIDENCE, _RADIUS_M)


@strict_gdal()
def alarms(data: Path, files: str, detector: Detector) -> Alarms:
    area_km2, rows = 0.0, []
    for path in sorted(data.glob(files)):
        with detected(gdal.Open(str(path)), detector) as result:
            area_km2 += compare(result, None).ground.area / 1e6
            rows += _polygons(result, detector)
    mounds, banks, plots = ([row["area_m2"] for row in rows if row["class"] == name] for name in CLASSES[:3])
    return Alarms(area_km2, len(mounds), sum(banks), sum(plots))


def simulated(files: Sequence[Path], repeats: int) -> Iterator[Land]:
    for number, sheet in enumerate(map(read_sheet, files)):
        tops, lefts = (range(0, side - _SCENE_PX + 1, _SCENE_PX) for side in sheet.shape[:2])
        for top, left, repeat in product(tops, lefts, range(repeats)):
            rng = np.random.default_rng((number, top, left, repeat))
            land = labelled(sheet[top : top + _SCENE_PX, left : left + _SCENE_PX], False, rng)
            populate(land, with_archaeology=True)
            survey(land)
            yield land


@strict_gdal()
def overlaps(lands: Iterator[Land], detector: Detector) -> dict[str, float]:
    """Each class's IoU over all pixels. Unlabelled ground counts against the archaeological classes only."""
    confusion = np.zeros((UNLABELLED + 1, BACKGROUND + 1))
    for land in lands:
        with detected(placed(land.heights, 1), detector, all_classes=True) as result:
            found = _painted(_polygons(result, detector), land.size)
        np.add.at(confusion, (land.classes[~land.doubtful], found[~land.doubtful]), 1)
    confusion[UNLABELLED, PLOT + 1 :] = 0
    both = confusion.diagonal()
    either = confusion.sum(axis=0) + confusion.sum(axis=1)[:UNLABELLED] - both
    return dict(zip((*CLASSES, "background"), (both / either).tolist(), strict=True))


def _painted(rows: list[Row], size: int) -> Array:
    down, across = np.indices((size, size)) + 0.5
    found = np.full((size, size), BACKGROUND)
    for row in sorted(rows, key=lambda row: -CLASSES.index(row["class"])):
        west, south, east, north = row["geometry"].bounds
        near = np.s_[
            max(int(CORNER[1] - north), 0) : int(CORNER[1] - south) + 1,
            max(int(west - CORNER[0]), 0) : int(east - CORNER[0]) + 1,
        ]
        inside = shapely.contains_xy(row["geometry"], CORNER[0] + across[near], CORNER[1] - down[near])
        found[near][inside] = CLASSES.index(row["class"])
    return found
