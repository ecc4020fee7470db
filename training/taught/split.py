"""Splitting sheets by place, so that what is held out has not been seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import shapely

from ...engine.grid import Window
from ...engine.labels.marks import UNSURE, Sheet

HELD_OUT_FOLDS = 5

Split = tuple[list[Sheet], list[Sheet]]


def label_count(sheets: Sequence[Sheet]) -> int:
    """Of examples, not of counter-examples. A region counts in each sheet that it reaches."""
    return sum(
        len(real) if sheet.ground is None else int(shapely.intersects(sheet.ground, real.shapes).sum())
        for sheet in sheets
        for real in [sheet.labels.real]
    )


def held_out(sheets: Sequence[Sheet]) -> Split:
    """What the user's folders call validation, or else the middle fold of five."""
    given = {sheet.place for sheet in sheets if sheet.part == "valid"}
    if given and any(sheet.place not in given for sheet in sheets):
        return _apart(sheets, given)
    splits = folds(sheets, HELD_OUT_FOLDS)
    return splits[len(splits) // 2] if splits else (list(sheets), [])


def folds(sheets: Sequence[Sheet], count: int) -> list[Split]:
    """Runs of neighbouring sheets with about equally many labels; for whole pictures, class by class."""
    strata: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    stratum_of: dict[str, str] = {}
    for sheet in sheets:
        stratum = stratum_of.setdefault(sheet.place, sheet.labels.classes[0] if sheet.ground is None else "")
        strata[stratum][sheet.place] += 0.1 + (sheet.labels.confidence != UNSURE).sum()
    places: list[set[str]] = [set() for _ in range(count)]
    for weights in strata.values():
        sizes = np.array([*weights.values()])
        for place, middle in zip(weights, (sizes.cumsum() - sizes / 2) / sizes.sum(), strict=True):
            if len(weights) > 1:
                places[int(middle * count)].add(place)
    splits = [_apart(sheets, fold) for fold in places]
    return [(training, held) for training, held in splits if held and label_count(training)]


def _apart(sheets: Sequence[Sheet], places: set[str]) -> Split:
    """Windows that were cut from a raster overlap, so those that reach held-out ones are not trained on."""
    held = [sheet for sheet in sheets if sheet.place in places]
    taken = {quarter for sheet in held for quarter in _quarters(sheet)}
    return [sheet for sheet in sheets if sheet.place not in places and taken.isdisjoint(_quarters(sheet))], held


def _quarters(sheet: Sheet) -> list[tuple[str, Window]]:
    if sheet.ground is not None or sheet.around is None:
        return []
    return [(sheet.name, quarter) for quarter in sheet.window.tiles(sheet.window.shape[0] // 2)]
