"""Scoring a result against labels, one to one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from .errors import ResultError, VectorError
from .matching import match
from .result.features import centres, geometries, located
from .result.file import reading
from .result.runs import searched_ground, searched_km2
from .values import Array
from .vectors import Shapes

IGNORE_FIELDS = ("ignore", "on_edge")


@dataclass(frozen=True)
class Score:
    found: int = 0
    false: int = 0
    missed: int = 0
    area_km2: float = 0

    def __add__(self, other: Score) -> Score:
        return Score(
            self.found + other.found,
            self.false + other.false,
            self.missed + other.missed,
            self.area_km2 + other.area_km2,
        )

    @property
    def precision(self) -> float:
        return self.found / max(self.found + self.false, 1)

    @property
    def recall(self) -> float:
        return self.found / max(self.found + self.missed, 1)

    @property
    def f1(self) -> float:
        return 2 * self.found / max(2 * self.found + self.false + self.missed, 1)

    @property
    def false_per_km2(self) -> float:
        return self.false / self.area_km2


@dataclass(frozen=True)
class Comparison:
    """Detections and labels in metres. An ignored label counts neither way, nor does a detection at it."""

    found_m: Array
    confidence: Array
    labels_m: Array
    ignored: Array
    area_km2: float

    def score(self, min_confidence: float, radius_m: float) -> Score:
        found_m, labels_m = self.found_m[self.confidence >= min_confidence], self.labels_m[~self.ignored]
        hit = match(found_m, labels_m, radius_m) >= 0
        false = match(found_m[~hit], self.labels_m[self.ignored], radius_m) < 0
        return Score(int(hit.sum()), int(false.sum()), len(labels_m) - int(hit.sum()), self.area_km2)


def compare(path: Path, labels: Shapes | None, detector: str | None = None) -> Comparison:
    """The model's points, whatever was decided on them, beside the labels on searched ground."""
    with reading(path) as result:
        names = list(result.detectors())
        if detector is None and len(names) != 1:
            raise ResultError(f"{path.name} holds {len(names)} detectors; name the one to score.")
        detector = detector or names[0]
        rows = located(result.table(f"{detector}_points"), ["confidence", "superseded"], origin="model")
        rows = [row for row in rows if not row["superseded"]]
        space, ground, area_km2 = result.space, searched_ground(result, detector), searched_km2(result, detector)
    metric = space.metric_near(shapely.get_coordinates(ground))
    labels_m, ignored = np.empty((0, 2)), np.empty(0, bool)
    if labels is not None and len(labels.geometries):
        shapes = labels.within(space)
        multiple = shapely.get_type_id(shapes) == shapely.GeometryType.MULTIPOINT
        parts, label = shapely.get_parts(np.where(multiple, shapes, shapely.centroid(shapes)), return_index=True)
        labels_m = space.to(metric, shapely.get_coordinates(parts))
        flagged = [any(row.get(name) in (1, "true", "True") for name in IGNORE_FIELDS) for row in labels.attributes]
        searched = shapely.intersects_xy(space.shapes_to(metric, ground).buffer(0.01), *labels_m.T)
        if not searched.any():
            raise VectorError(f"No label of {labels.name} lies on searched ground; check its CRS.")
        ignored = np.array(flagged)[label] | ~searched
    found_m = space.to(metric, centres(geometries(rows)))
    return Comparison(found_m, np.array([row["confidence"] for row in rows]), labels_m, ignored, area_km2)
