"""Scores on qanats simulated into real test ground."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..engine.detect import detect
from ..engine.detector import Detector
from ..engine.evaluate import compare
from ..engine.grid import Window
from ..engine.matching import match
from ..engine.metrics import Score
from ..engine.request import Request
from ..engine.result.features import centres, geometries, located
from ..engine.result.file import reading
from ..engine.samples.qanats import CORNER, PIXEL_M, Sample, write_sample
from ..engine.source import Source
from ..engine.values import OPERATING_CONFIDENCE, Array
from ..training.ground import Patch
from ..training.qanat.layout import Qanat, random_course, trace, without_overlaps
from ..training.qanat.scene import plant
from ..training.qanat.shafts import random_look

_RADIUS_M = 12
_BRIGHT = 0.5  # spoil 1.65 times as bright as the ground


def planted(files: Sequence[Path], shafts_per_km2: float, repeats: int, bright: bool) -> Iterator[Sample]:
    """Single qanats of 6 to 25 shafts, as blurred as the ground: in every look, however faint, or only bright heaps."""
    for number, path in enumerate(files):
        source = Source([str(path)])
        grey = source.read(Window.around(source.footprint.bounds, PIXEL_M, 1), PIXEL_M)
        side = min(grey.shape)
        patch = Patch(grey[:side, :side] / 255, source.pixel_m)
        for repeat in range(repeats):
            rng = np.random.default_rng((number, repeat))
            qanats = _scatter(rng, side * PIXEL_M, shafts_per_km2, source.pixel_m, bright)
            scene = plant(patch, qanats, PIXEL_M, rng)
            xy = CORNER + scene.xy_m * (1, -1)
            yield Sample(scene.image, [xy[scene.line == line] for line in np.unique(scene.line)])


def _scatter(rng: Generator, size_m: float, shafts_per_km2: float, pixel_m: float, bright: bool) -> list[Qanat]:
    qanats: list[Qanat] = []
    while sum(len(qanat.xy_m) for qanat in qanats) < shafts_per_km2 * size_m**2 / 1e6:
        look = random_look(rng, pixel_m)
        if bright and not (look.kind == "blob" and look.contrast > _BRIGHT):
            continue
        course = random_course(rng, look, pixel_m)
        qanats.append(trace(rng, course, rng.uniform(0, size_m, 2), int(rng.integers(6, 26)), look))
    return without_overlaps(qanats)


def score(sample: Sample, detector: Detector, thorough: bool = False) -> tuple[Score, list[bool]]:
    """The shafts' score, and whether each link is right."""
    with tempfile.TemporaryDirectory() as folder:
        raster, result = Path(folder) / "scene.tif", Path(folder) / "result.gpkg"
        write_sample(sample, raster)
        detect(Request([str(raster)], detector, result, thorough=thorough))
        with reading(result) as opened:
            rows = [row for row in located(opened.table(f"{detector.name}_points")) if row["line_uuid"]]
        shafts = compare(result, sample.labels()).score(OPERATING_CONFIDENCE, _RADIUS_M)
    lines: dict[str, list[int]] = {}
    for index in np.argsort([row["line_order"] for row in rows]):
        lines.setdefault(rows[index]["line_uuid"], []).append(index)
    qanat = np.repeat(np.arange(len(sample.qanats)), [len(each) for each in sample.qanats])
    return shafts, judge_links(list(lines.values()), match(centres(geometries(rows)), sample.shafts, _RADIUS_M), qanat)


def judge_links(lines: Sequence[Sequence[int]], shaft: Array, qanat: Array) -> list[bool]:
    """A link is right if it joins two real shafts of one qanat, and skips none that was linked.

    `shaft` is the true shaft of each point or -1, and `qanat` the qanat of each true shaft, in line order.
    """
    rank = np.searchsorted(np.sort(shaft), shaft)
    return [
        bool(min(shaft[a], shaft[b]) >= 0 and qanat[shaft[a]] == qanat[shaft[b]] and abs(rank[a] - rank[b]) == 1)
        for line in lines
        for a, b in pairwise(line)
    ]
