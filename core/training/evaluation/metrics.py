"""Measures with 95% intervals, from resampling whole groups (patients, lesions or cases)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

from core.support.types import Array

_RESAMPLES = 1000


class Estimate(NamedTuple):
    """A figure with the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f}-{self.high:.2f})"


class Measures:
    """Measures on one set of images. One that the images cannot give is None.

    Each resample is a row of weights, so all of them are computed at once.
    """

    def __init__(self, groups: Sequence[str]) -> None:
        names, members = np.unique(groups, return_inverse=True)
        draws = np.random.default_rng(0).multinomial(
            len(names), np.full(len(names), 1 / len(names)), _RESAMPLES
        )
        self._weights = np.vstack([np.ones(len(names)), draws])[:, members]

    def mean(self, values: Array, among: Array | None = None) -> Estimate | None:
        """The mean of a value over some of the images."""
        return _estimate(self._means(values, np.ones(len(values), bool) if among is None else among))

    def share(self, hits: Array, among: Array | None = None) -> Estimate | None:
        """A proportion. Wilson's interval widens the resampled one, which collapses near 0 and 1."""
        if (estimate := self.mean(hits, among)) is None:
            return None
        return _widened(estimate, len(hits if among is None else hits[among]))

    def balanced_accuracy(self, truth: Array, guesses: Array) -> Estimate | None:
        """The mean of each present class's recall. Its interval is widened as a proportion's is."""
        estimate = _estimate(self._recall(truth, guesses))
        return _widened(estimate, len(truth)) if estimate else None

    def gain(self, truth: Array, before: Array, after: Array) -> Estimate:
        """The change in balanced accuracy between two sets of guesses, paired image by image.

        Resampling cannot see a change that no image happened to show, so the interval reaches at least
        as far each way as Wilson's does for a share of none.
        """
        estimate = _estimate(self._recall(truth, after) - self._recall(truth, before))
        assert estimate is not None
        unseen = _widened(Estimate(0, 0, 0), len(truth)).high
        low, high = min(estimate.low, estimate.value - unseen), max(estimate.high, estimate.value + unseen)
        return Estimate(estimate.value, max(low, -1), min(high, 1))

    def auc(self, positive: Array, scores: Array) -> Estimate | None:
        """The chance that a positive image outscores a negative one."""
        return _estimate(self._aucs(positive, scores))

    def mean_auc(self, findings: Sequence[tuple[Array, Array]]) -> Estimate | None:
        """The mean AUC of several findings, each given as `auc` takes it."""
        return _estimate(np.mean([self._aucs(*each) for each in findings], 0))

    def specificity_at(self, sensitivity: float, positive: Array, scores: Array) -> Estimate | None:
        """The specificity at the highest threshold that reaches a sensitivity."""
        if not positive.any():
            return None
        order = np.argsort(-scores[positive])
        found = self._weights[:, positive][:, order].cumsum(1)
        thresholds = scores[positive][order][(found >= sensitivity * found[:, -1:] - 1e-9).argmax(1)]
        below = self._weights[:, ~positive]
        return _estimate(_ratio((below * (scores[~positive] < thresholds[:, None])).sum(1), below.sum(1)))

    def by_class(self, hits: Array, classes: Array, among: Array | None = None) -> Estimate | None:
        """A proportion among some of the images, after every class has been given the same weight."""
        among = np.ones(len(hits), bool) if among is None else among
        weights = self._weights * among / np.bincount(classes)[classes]
        estimate = _estimate(_ratio(weights @ hits, weights.sum(1)))
        return _widened(estimate, int(among.sum())) if estimate else None

    def _recall(self, truth: Array, guesses: Array) -> Array:
        return np.asarray(
            np.mean([self._means(guesses == truth, truth == each) for each in np.unique(truth)], 0)
        )

    def _aucs(self, positive: Array, scores: Array) -> Array:
        wins = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2
        above, below = self._weights[:, positive], self._weights[:, ~positive]
        return _ratio(((above @ wins) * below).sum(1), above.sum(1) * below.sum(1))

    def _means(self, values: Array, among: Array) -> Array:
        return _ratio(self._weights[:, among] @ values[among].astype(float), self._weights[:, among].sum(1))


def calibration_error(truth: Array, probabilities: Array) -> float:
    """The mean gap between top probability and accuracy, over ten bins, with classes weighted alike."""
    weights = 1 / np.bincount(truth)[truth]
    top = probabilities.max(1)
    gaps = np.bincount(
        np.minimum(top * 10, 9).astype(int), weights * ((probabilities.argmax(1) == truth) - top)
    )
    return float(np.abs(gaps).sum() / weights.sum())


def _widened(estimate: Estimate, count: int) -> Estimate:
    wilson = binomtest(round(estimate.value * count), count).proportion_ci(method="wilson")
    return Estimate(
        estimate.value, min(estimate.low, float(wilson.low)), max(estimate.high, float(wilson.high))
    )


def _ratio(top: Array, bottom: Array) -> Array:
    ratio: Array = np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)
    return ratio


def _estimate(values: Array) -> Estimate | None:
    if np.isnan(values[0]):
        return None
    return Estimate(float(values[0]), *np.nanpercentile(values, [2.5, 97.5]).tolist())
