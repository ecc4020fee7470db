"""Fitting confidence on validation scenes: simulated into ground that training never saw."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from ..engine.confidence import evidence
from ..engine.detector import Layers
from ..engine.matching import match
from ..engine.points import Points, decode_points, suppress
from ..engine.session import Session
from .ground import Ground
from .noise import Image
from .qanat.scene import Scene, random_scene
from .recipe import Recipe

FITTING, CHECKING = 1_000_001, 1_000_002  # seeds that no epoch uses
_SCENE_PX = 320
# Real landscapes are mostly empty, so half of the scenes are too.
_EMPTY_SHARE = 0.5


@dataclass(frozen=True)
class Trial:
    """The candidates found in one scene, and the shaft that each is (-1 for none)."""

    scene: Scene
    points: Points
    shaft: Image


def try_scene(session: Session, scene: Scene, resolution_m: float, thorough: bool = False) -> Trial:
    points = suppress(decode_points(session.run(scene.image, thorough), scene.image, resolution_m))
    radius_m = float(np.clip(0.5 * np.median(scene.diameter_m), 6, 12)) if len(scene.xy_m) else 6
    return Trial(scene, points, match(points.xy_m, scene.xy_m, radius_m))


def validation_scenes(recipe: Recipe, ground: Ground, seed: int) -> Iterator[Scene]:
    for index in range(recipe.validation_scenes):
        rng = np.random.default_rng((recipe.seed, seed, index))
        patch = ground.patch(ground.random_spot(rng), _SCENE_PX, recipe.resolution_m, rng)
        yield random_scene(patch, recipe.resolution_m, rng, _EMPTY_SHARE)


def fit_calibration(trials: list[Trial], with_lines: bool) -> Layers:
    """Logistic in the score alone; with lines, a small network over all the evidence."""
    columns = np.concatenate([evidence(trial.points, with_lines) for trial in trials])
    real = np.concatenate([trial.shaft >= 0 for trial in trials])
    mean, spread = columns.mean(axis=0), columns.std(axis=0) + 1e-6
    model = MLPClassifier((16,) * with_lines, "tanh", solver="lbfgs", alpha=10, max_iter=400, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit((columns - mean) / spread, real)
    model.coefs_[0] /= spread[:, None]
    model.intercepts_[0] -= mean @ model.coefs_[0]
    return [np.vstack(layer).round(5).tolist() for layer in zip(model.coefs_, model.intercepts_, strict=True)]
