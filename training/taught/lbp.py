"""The mining paper's baselines: histograms of local binary patterns under classical classifiers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from skimage.feature import local_binary_pattern
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from sklearn.tree import DecisionTreeClassifier

from ...engine.errors import TrainingError
from ...engine.labels.marks import Sheet
from ...engine.metrics import Figures, confusion
from ...engine.pictures import eight_bit
from ..noise import Image
from ..recipe import Recipe


def baselines(recipe: Recipe, training: Sequence[Sheet], scored: Sequence[Sheet]) -> dict[str, Figures]:
    """For comparison only: they give no detector."""
    classifiers = {
        "random_forest": RandomForestClassifier(random_state=recipe.seed),
        "decision_tree": DecisionTreeClassifier(random_state=recipe.seed),
        "naive_bayes": GaussianNB(),
        "nearest_centroid": NearestCentroid(),
    }
    if unknown := set(recipe.network["classifiers"]) - classifiers.keys():
        raise TrainingError(f"There is no classifier {unknown.pop()}; choose among {', '.join(classifiers)}.")
    results = {}
    for neighbours in recipe.network["neighbours"]:
        taught, asked = ([_histogram(sheet.image, neighbours) for sheet in sheets] for sheets in (training, scored))
        for name in recipe.network["classifiers"]:
            given = classifiers[name].fit(taught, [sheet.labels.classes[0] for sheet in training]).predict(asked)
            pairs = [(sheet.labels.classes[0], str(each)) for sheet, each in zip(scored, given, strict=True)]
            results[f"LBP {neighbours}, {name.replace('_', ' ')}"] = confusion(pairs)
    return results


def _histogram(grey: Image, neighbours: int) -> Image:
    codes = local_binary_pattern(eight_bit(grey), neighbours, neighbours // 8, "uniform").astype(int)
    return np.bincount(codes.ravel(), minlength=neighbours + 2) / codes.size
