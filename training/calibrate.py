"""Fitting confidence on validation scenes: simulated into ground that training never saw."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from ..engine.confidence import evidence
from ..engine.detector import Layers
from ..engine.matching import match
from ..engine.points import Points, decode_points, suppress
from .noise import Image
from .recipe import Recipe

FITTING, CHECKING = 1_000_001, 1_000_002  # seeds that no epoch uses
SCENE_PX = 320
# Real landscapes are mostly empty, so half of the scenes are too.
EMPTY_SHARE = 0.5


@dataclass(frozen=True)
class Trial:
    """The candidates found in one scene, and whether each is real."""

    points: Points
    real: Image


def scene_seeds(recipe: Recipe, seed: int) -> Iterator[Generator]:
    return (np.random.default_rng((recipe.seed, seed, index)) for index in range(recipe.validation_scenes))


def try_points(planes: Image, image: Image, resolution_m: float, xy_m: Image, diameter_m: Image) -> Trial:
    points = suppress(decode_points(planes, image, resolution_m))
    radius_m = float(np.clip(0.5 * np.median(diameter_m), 6, 12)) if len(xy_m) else 6
    return Trial(points, match(points.xy_m, xy_m, radius_m) >= 0)


def fit_points(trials: list[Trial], with_lines: bool) -> Layers:
    """Logistic in the score alone; with lines, a small network over all the evidence."""
    columns = np.concatenate([evidence(trial.points, with_lines) for trial in trials])
    return fit(columns, np.concatenate([trial.real for trial in trials]), (16,) * with_lines)


def fit(columns: Image, real: Image, hidden: tuple[int, ...] = ()) -> Layers:
    """Without examples of both kinds, the first column stands as the logit."""
    if real.all() or not real.any():
        return [np.eye(columns.shape[1] + 1, 1).tolist()]
    mean, spread = columns.mean(axis=0), np.where(np.ptp(columns, axis=0), columns.std(axis=0), 1)
    model = MLPClassifier(hidden, "tanh", solver="lbfgs", alpha=10 if hidden else 1, max_iter=400, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit((columns - mean) / spread, real)
    model.coefs_[0] /= spread[:, None]
    model.intercepts_[0] -= mean @ model.coefs_[0]
    return [np.vstack(layer).round(5).tolist() for layer in zip(model.coefs_, model.intercepts_, strict=True)]
