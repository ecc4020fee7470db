"""Fitting confidence on validation scenes: simulated into ground that training never saw."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from ..engine.boxes import decode_boxes, match_boxes, suppress_boxes
from ..engine.confidence import evidence
from ..engine.detector import Layers
from ..engine.matching import match
from ..engine.points import Points, decode_points, suppress
from ..engine.session import Session
from .noise import Image
from .recipe import Recipe

FITTING, CHECKING = 1_000_001, 1_000_002  # seeds that no epoch uses
SCENE_PX = 320
# Real landscapes are mostly empty, so half of the scenes are too.
EMPTY_SHARE = 0.5
# Confidence says whether a feature is there, not how well its box fits.
SAME_FEATURE_IOU = 0.3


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


def fit_boxes(session: Session, scenes: Iterable[tuple[Image, Image]]) -> Layers:
    """Each scene is an image, and its boxes with their class."""
    columns, real = [], []
    for image, labels in scenes:
        boxes = suppress_boxes(
            decode_boxes(session.run(image), image), session.detector.soft_nms_sigma, session.detector.overlap_iou
        )
        columns.append(evidence(boxes.points(), False))
        real.append(match_boxes(boxes, labels, SAME_FEATURE_IOU) >= 0)
    return fit(np.concatenate(columns), np.concatenate(real))


def fit_tiles(session: Session, windows: Iterable[tuple[Image, Image]]) -> Layers:
    """One temperature, and a bias for each class. Each window comes with how right each answer would be."""
    shares, right = map(np.array, zip(*((session.run(image), right) for image, right in windows), strict=True))
    logs, count = np.log(shares.clip(1e-7)), shares.shape[1]

    def loss(change: Image) -> float:
        fitted = softmax(logs * np.exp(change[0]) + change[1:], axis=1)
        return float(change @ change - np.log((fitted * (right > 0)).sum(axis=1) + 1e-9).sum())

    change = minimize(loss, np.zeros(count + 1)).x
    return [np.vstack((np.exp(change[0]) * np.eye(count), change[1:])).round(5).tolist()]
