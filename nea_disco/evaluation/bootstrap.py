"""The bootstrap, as weights on the essays. A measure is written once, and gives its value and all its draws together.

A `Draws` holds the measure of the essays as they are, and then that of each resample. NaN stands for undefined.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Draws = np.ndarray

DRAWS = 2000
# Beyond this many essays, random bundles of them are resampled, so that time and memory stay bounded.
_MOST_BUNDLES = 2000
_FEWEST_RESAMPLED = 5
_LEAST_DEFINED = 0.9


class Estimate(NamedTuple):
    """A value and its 95% interval. None is undefined."""

    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Sample:
    """`weights` say how often each draw holds each bundle, and `bundles` which one each essay is in."""

    weights: np.ndarray
    bundles: np.ndarray

    @classmethod
    def plain(cls, essays: int) -> "Sample":
        """With no resamples."""
        return cls(np.ones((1, 1)), np.zeros(essays, np.int64))

    @classmethod
    def resampled(cls, essays: int) -> "Sample":
        """The same draws for the same number of essays, which is what pairs the systems."""
        if essays < _FEWEST_RESAMPLED:
            return cls.plain(essays)
        rng = np.random.default_rng(0)
        size = min(essays, _MOST_BUNDLES)
        drawn = rng.integers(size, size=(DRAWS, size))
        # Each draw gets a range of numbers to itself, so that one call counts them all.
        drawn += size * np.arange(DRAWS)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        return cls(np.vstack([np.ones(size), counts]), rng.permutation(essays) % size)

    @classmethod
    def of_clusters(cls, clusters: np.ndarray) -> "Sample":
        """The essays of a cluster are drawn together."""
        distinct, numbers = np.unique(clusters, return_inverse=True)
        sample = cls.resampled(len(distinct))
        return cls(sample.weights, sample.bundles[numbers])

    def only(self, kept: np.ndarray) -> "Sample":
        """The same draws, for some of the essays. A few essays keep only their own bundles, and so are quick."""
        used, numbers = np.unique(self.bundles[kept], return_inverse=True)
        if 4 * len(used) > self.weights.shape[1] or not len(used):
            return Sample(self.weights, self.bundles[kept])
        return Sample(self.weights[:, used], numbers)

    def sums(self, *values: np.ndarray) -> list[Draws]:
        """Of each array, which has a value an essay."""
        size = self.weights.shape[1]
        return list(np.stack([np.bincount(self.bundles, array, size) for array in values]) @ self.weights.T)

    def means(self, *values: np.ndarray) -> list[Draws]:
        count, *sums = self.sums(np.ones(len(self.bundles)), *values)
        return [count, *(ratio(total, count) for total in sums)]


def ratio(above: np.ndarray, below: np.ndarray) -> Draws:
    """Undefined unless what is below is positive."""
    return np.asarray(above / np.where(below > 0, below, np.nan))


def over_seeds(seeds: Sequence[Draws]) -> Draws:
    """The mean over the seeds. Each draw resamples them too, and alike for every system."""
    stacked = np.stack(seeds)
    picks = np.random.default_rng(1).integers(len(seeds), size=stacked.shape)
    picks[:, 0] = np.arange(len(seeds))
    return np.asarray(np.take_along_axis(stacked, picks, axis=0).mean(axis=0))


def estimate(draws: Draws) -> Estimate:
    if not np.isfinite(draws[0]):
        return Estimate(None)
    defined = draws[1:][np.isfinite(draws[1:])]
    ends = np.quantile(defined, [0.025, 0.975]) if len(defined) >= _LEAST_DEFINED * DRAWS else np.zeros(0)
    return Estimate(*(round(float(value), 12) + 0.0 for value in (draws[0], *ends)))


def estimate_in(figures: Mapping[str, Any], name: str) -> Estimate:
    """One measure, of figures in the form of `metrics.json`."""
    return Estimate(figures.get(name), *(figures["intervals"].get(name) or ()))


def p_value(differences: Draws) -> float | None:
    """Two-sided: twice the share of the draws that reach zero or the rarer side of it."""
    defined = differences[1:][np.isfinite(differences[1:])]
    if len(defined) < _LEAST_DEFINED * DRAWS:
        return None
    return min(1.0, 2 * (1 + int(min(np.sum(defined <= 0), np.sum(defined >= 0)))) / (1 + len(defined)))


def wilcoxon_p(differences: np.ndarray) -> float | None:
    """The signed-rank test, on each essay's own difference. It is undefined if they are all zero."""
    from scipy.stats import wilcoxon  # It takes a second to load, and `explain` comes by here.

    with warnings.catch_warnings(action="ignore"):
        return float(wilcoxon(differences).pvalue) if differences.any() else None
