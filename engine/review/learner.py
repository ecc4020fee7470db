"""A small classifier that corrects a detector's confidence from a few decisions.

It is a Gaussian process on the network's own features, added to the detector's log odds, so a feature that
resembles nothing decided keeps about the confidence that it had.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, log_expit, logit

from ..values import Array

KEPT_RECALL = 0.9

_FOLDS = 10
_VARIANCE, _WIDTH = 16.0, 2.0
_BIAS_VARIANCE, _SLOPE_VARIANCE = 4.0, 0.15
_LEAST_LOG_EVIDENCE = 1.0  # by which the network's features must explain the decisions better than the score alone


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
        self._odds, self._real = logit(confidence.clip(0.01, 0.99)), real
        same = groups[:, None] == groups[: len(real)]
        alike = _VARIANCE * np.exp(-distances / (_WIDTH * np.median(distances) + 1e-9))
        recalibration = _BIAS_VARIANCE + _SLOPE_VARIANCE * np.outer(self._odds, self._odds[: len(real)])
        self._plain, self._kernel = same * (recalibration + alike.mean()), same * (recalibration + alike)

    def confidence(self) -> Array:
        return expit(self._fitted(self._kernel, np.arange(len(self._real)))[0])

    def gain(self) -> Gain:
        """Cross-validation on so few is easily lucky, so a gain also needs the evidence on its side."""
        real, count = self._real, len(self._real)
        fold = np.empty(count, int)
        fold[np.argsort(real, kind="stable")] = np.arange(count) % _FOLDS
        before, after = self._odds[:count], np.empty(count)
        for number in np.unique(fold):
            after[fold == number] = self._fitted(self._kernel[:count], np.flatnonzero(fold != number))[0][
                fold == number
            ]
        ordered = [float(np.sign(odds[real, None] - odds[~real]).mean() + 1) / 2 for odds in (before, after)]
        without, with_features = (self._fitted(k[:count], np.arange(count))[1] for k in (self._plain, self._kernel))
        is_real = ordered[1] > ordered[0] and with_features - without > _LEAST_LOG_EVIDENCE
        return Gain(ordered[0], ordered[1], false_to_review(before, real), false_to_review(after, real), is_real)

    def _fitted(self, kernel: Array, taught: Array) -> tuple[Array, float]:
        """Log odds for each row of `kernel`, and the log evidence, by Laplace's method on the decisions `taught`."""
        own, prior, real = kernel[np.ix_(taught, taught)], self._odds[taught], self._real[taught]
        weights, identity = np.zeros(len(taught)), np.eye(len(taught))
        for damping in (0.1, 0.2, 0.3, 0.5, 0.5, 0.7, 1, 1, 1, 1, 1, 1):  # full steps overshoot from a sure prior
            shift = own @ weights
            share = expit(prior + shift)
            slope = share * (1 - share)
            weights += damping * (
                np.linalg.solve(identity + slope[:, None] * own, slope * shift + real - share) - weights
            )
        fit = log_expit(np.where(real, 1, -1) * (prior + own @ weights)).sum() - weights @ own @ weights / 2
        evidence = fit - np.linalg.slogdet(identity + slope[:, None] * own)[1] / 2
        return self._odds[: len(kernel)] + kernel[:, taught] @ weights, float(evidence)


def false_to_review(scores: Array, real: Array) -> int:
    """Going down from the top, until `KEPT_RECALL` of the real ones have been seen."""
    return int((scores[~real] >= np.quantile(scores[real], 1 - KEPT_RECALL, method="lower")).sum())
