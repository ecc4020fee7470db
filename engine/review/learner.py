"""A small classifier that corrects a detector's confidence from a few decisions.

It is a Gaussian process on the network's own features, added to the detector's log odds, so a feature that
resembles nothing decided keeps about the confidence that it had.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from ..values import Array

KEPT_RECALL = 0.9

_FOLDS = 10
_VARIANCE, _BIAS_VARIANCE, _WIDTH = 9.0, 1.0, 1.0
_SURE = 0.9  # the share of resamplings in which a gain must hold


@dataclass(frozen=True)
class Gain:
    """On the decided features, each scored by a classifier that had not seen it."""

    ordered_before: float  # the share of pairs of a real and a false feature that are in the right order
    ordered_after: float
    false_before: int  # how many false ones must be reviewed to reach `KEPT_RECALL`
    false_after: int
    is_real: bool


class Learner:
    """Of all features, the first `len(real)` are the decided ones."""

    def __init__(self, features: Array, groups: Array, confidence: Array, real: Array) -> None:
        roots = np.sqrt(np.abs(features)) * np.sign(features)
        spread = roots.std(axis=0)
        scaled = (roots - roots.mean(axis=0)) / (spread + 0.2 * spread.mean() + 1e-9)
        distances = cdist(scaled, scaled[: len(real)], "sqeuclidean")
        alike = _VARIANCE * np.exp(-distances / (_WIDTH * np.median(distances) + 1e-9)) + _BIAS_VARIANCE
        self._kernel = alike * (groups[:, None] == groups[: len(real)])
        self._odds, self._real = logit(confidence.clip(0.01, 0.99)), real

    def confidence(self) -> Array:
        return expit(self._fitted(np.arange(len(self._real))))

    def gain(self) -> Gain:
        real, count = self._real, len(self._real)
        fold = np.empty(count, int)
        fold[np.argsort(real, kind="stable")] = np.arange(count) % _FOLDS
        before, after = self._odds[:count], np.empty(count)
        for number in np.unique(fold):
            after[fold == number] = self._fitted(np.flatnonzero(fold != number))[:count][fold == number]
        orders = [(np.sign(odds[real, None] - odds[~real]) + 1) / 2 for odds in (before, after)]
        rng = np.random.default_rng(0)
        of_real, of_false = (rng.dirichlet(np.ones(size), 500) for size in orders[0].shape)
        holds = ((of_real @ (orders[1] - orders[0]) * of_false).sum(axis=1) > 0).mean()
        false = [false_to_review(odds, real) for odds in (before, after)]
        return Gain(orders[0].mean(), orders[1].mean(), false[0], false[1], bool(holds >= _SURE))

    def _fitted(self, taught: Array) -> Array:
        """Every feature's log odds, by Newton's method on the decisions `taught`."""
        kernel, prior, weights = self._kernel[np.ix_(taught, taught)], self._odds[taught], np.zeros(len(taught))
        for _ in range(12):
            shift = kernel @ weights
            share = expit(prior + shift)
            slope = share * (1 - share)
            weights = np.linalg.solve(
                np.eye(len(taught)) + slope[:, None] * kernel, slope * shift + self._real[taught] - share
            )
        return self._odds + self._kernel[:, taught] @ weights


def false_to_review(scores: Array, real: Array) -> int:
    """Going down from the top, until `KEPT_RECALL` of the real ones have been seen."""
    return int((scores[~real] >= np.quantile(scores[real], 1 - KEPT_RECALL, method="lower")).sum())
