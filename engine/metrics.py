"""Scores of detections against labels, for each kind of detector. It needs no GDAL."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import shapely

from .boxes import Boxes, match_boxes
from .labels.marks import Marks
from .language import tr
from .matching import match
from .values import OPERATING_CONFIDENCE, Array, spoken

Figures = dict[str, Any]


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
        return self.false / max(self.area_km2, 1e-12)


@dataclass(frozen=True)
class Case:
    """Detections and labels in metres. Off `ground`, and at an unsure label, a detection counts neither way."""

    found: Marks
    labels: Marks
    ground: Any

    def hits(self, gives: str, radius_m: float, least_iou: float = 0.5) -> tuple[Array, Array]:
        return self.box_hits(least_iou) if gives == "boxes" else self.point_hits(radius_m)

    def point_hits(self, radius_m: float) -> tuple[Array, Array]:
        """Each detection's label among the real ones or -1, and whether it counts."""
        hit = match(self.found.centres, self.labels.real.centres, radius_m)
        excused = np.zeros(len(hit), bool)
        excused[hit < 0] = match(self.found.centres[hit < 0], self.labels.unsure.centres, radius_m) >= 0
        return hit, (hit >= 0) | (~excused & self._on_ground())

    def box_hits(self, least_iou: float) -> tuple[Array, Array]:
        real, unsure = self.labels.real, self.labels.unsure
        names = np.unique([*self.found.classes, *real.classes]).tolist()
        boxes = Boxes(self.found.bounds, self.found.confidence, np.array([*map(names.index, self.found.classes)]))
        hit = match_boxes(boxes, np.column_stack((real.bounds, [*map(names.index, real.classes)])), least_iou)
        excused = shapely.intersects_xy(shapely.union_all(unsure.shapes), *self.found.centres.T)
        return hit, (hit >= 0) | (~excused & self._on_ground())

    def from_confidence(self, least: float) -> Case:
        return Case(self.found[self.found.confidence >= least], self.labels, self.ground)

    def score(self, min_confidence: float, radius_m: float) -> Score:
        """As points, one to one."""
        return self.tally(*self.from_confidence(min_confidence).point_hits(radius_m))

    def tally(self, hit: Array, counts: Array) -> Score:
        found = int((hit >= 0).sum())
        return Score(found, int(counts.sum()) - found, len(self.labels.real) - found, self.ground.area / 1e6)

    def areas_of(self, name: str) -> tuple[Any, Any, Any]:
        """The judged ground; and all that was found, and labelled, of one class."""
        real = self.labels.real
        ground = self.ground.difference(shapely.union_all(self.labels.unsure.shapes))
        found, true = (shapely.union_all(marks.shapes[marks.classes == name]) for marks in (self.found, real))
        return ground, found, true

    def _on_ground(self) -> Array:
        return shapely.intersects_xy(self.ground, *self.found.centres.T)


def figures(gives: str, cases: Sequence[Case], reach_m: float, min_confidence: float = OPERATING_CONFIDENCE) -> Figures:
    """`reach_m` is the radius of a match between points, or the tolerance of a region's edge."""
    if gives == "tiles":
        return confusion(
            [(case.labels.classes[0], case.found.classes[case.found.confidence.argmax()]) for case in cases]
        )
    if gives == "regions":
        return region_figures([case.from_confidence(min_confidence) for case in cases], reach_m)
    score = one_to_one(gives, cases, reach_m, min_confidence)
    values = asdict(score) | {name: getattr(score, name) for name in ("precision", "recall", "f1", "false_per_km2")}
    if gives == "points":
        return values | {"radius_m": reach_m}
    by_iou = [average_precision(cases, [case.box_hits(iou) for case in cases]) for iou in np.linspace(0.5, 0.95, 10)]
    return values | {"ap50": by_iou[0], "ap": float(np.mean(by_iou))}


def one_to_one(gives: str, cases: Sequence[Case], radius_m: float, min_confidence: float) -> Score:
    sure = (case.from_confidence(min_confidence) for case in cases)
    return sum((c.tally(*c.hits(gives, radius_m)) for c in sure), Score())


def average_precision(cases: Sequence[Case], hits: Sequence[tuple[Array, Array]]) -> float:
    """COCO's: the mean over classes of the best precision at 101 recalls."""
    found = Marks.joined([case.found[counts] for case, (_, counts) in zip(cases, hits, strict=True)])
    right = np.concatenate([np.empty(0, bool), *((hit >= 0)[counts] for hit, counts in hits)])
    means = []
    for name, total in Counter(name for case in cases for name in case.labels.real.classes).items():
        own = found.classes == name
        so_far = np.cumsum(right[own][np.argsort(-found.confidence[own], kind="stable")])
        best = np.maximum.accumulate((so_far / np.arange(1, len(so_far) + 1))[::-1])[::-1]
        means.append(np.append(best, 0)[np.searchsorted(so_far / total, np.linspace(0, 1, 101))].mean())
    return float(np.mean(means)) if means else 0.0


def region_figures(cases: Sequence[Case], tolerance_m: float) -> Figures:
    """By area. Precision and recall forgive ground within `tolerance_m` of the other side; IoU forgives nothing."""
    classes = {}
    for name in sorted({name for case in cases for name in case.labels.real.classes}):
        totals = np.zeros(5)
        for case in cases:
            ground, all_found, all_true = case.areas_of(name)
            found, true = all_found.intersection(ground), all_true.intersection(ground)
            near = (
                found.intersection(all_true.buffer(tolerance_m, 4)),
                true.intersection(all_found.buffer(tolerance_m, 4)),
            )
            totals += shapely.area([found, true, found.intersection(true), *near])
        found_m2, true_m2, shared_m2, right_m2, recalled_m2 = totals.clip(1e-12).tolist()
        precision, recall = right_m2 / found_m2 * (found_m2 > 1e-12), recalled_m2 / true_m2 * (true_m2 > 1e-12)
        f1 = 2 * precision * recall / max(precision + recall, 1e-12)
        iou = shared_m2 / (found_m2 + true_m2 - shared_m2) * (shared_m2 > 1e-12)
        classes[name] = {"iou": iou, "precision": precision, "recall": recall, "f1": f1, "labelled_m2": true_m2}
    means = {key: float(np.mean([row[key] for row in classes.values()] or [0])) for key in ("iou", "f1")}
    return means | {"tolerance_m": tolerance_m, "classes": classes}


def confusion(pairs: Sequence[tuple[str, str]]) -> Figures:
    """From (true, given) classes. The matrix has a row for each true class."""
    names, counts = sorted({name for pair in pairs for name in pair}), Counter(pairs)
    right = sum(counts[name, name] for name in names)
    matrix = [[counts[true, given] for given in names] for true in names]
    return {
        "accuracy": right / max(len(pairs), 1),
        "right": right,
        "total": len(pairs),
        "classes": names,
        "matrix": matrix,
    }


def headline(values: Figures) -> tuple[str, float]:
    """The name and value of the one figure that says most."""
    name, key = next(pair for pair in (("accuracy", "accuracy"), ("AP50", "ap50"), ("F1", "f1")) if pair[1] in values)
    return name, values[key]


def described(values: Figures) -> list[str]:
    if "matrix" in values:
        names = [*map(spoken, values["classes"])]
        width = max(map(len, names), default=0)
        rows = (
            f"{name:>{width}} " + "".join(f"{n:5}" for n in row)
            for name, row in zip(names, values["matrix"], strict=True)
        )
        first = f"accuracy {values['accuracy']:.3f} ({values['right']} of {values['total']})"
        return [first, tr("A row is a true class; the columns are the given classes in the same order."), *rows]
    if "tolerance_m" in values:
        return [tr("By area, with a tolerance of {values:.3g} m for all but IoU:", values=values["tolerance_m"])] + [
            f"{spoken(name)}: IoU {row['iou']:.3f}, precision {row['precision']:.3f}, recall {row['recall']:.3f}, "
            f"F1 {row['f1']:.3f} ({row['labelled_m2']:,.0f} m² labelled)"
            for name, row in values["classes"].items()
        ]
    return [
        tr("One to one within {values:.3g} m:", values=values["radius_m"])
        if "radius_m" in values
        else tr("One to one, at IoU 0.5 or more:"),
        f"found {values['found']}, false {values['false']}, missed {values['missed']}",
        f"precision {values['precision']:.3f}, recall {values['recall']:.3f}, F1 {values['f1']:.3f}",
        *([f"COCO AP50 {values['ap50']:.3f}, AP {values['ap']:.3f}"] if "ap" in values else []),
        tr(
            "{values:.2f} false per km² over {values2:.2f} km²",
            values=values["false_per_km2"],
            values2=values["area_km2"],
        ),
    ]
