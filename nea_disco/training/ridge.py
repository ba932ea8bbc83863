"""The default scoring head's weights, by ridge regression."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from nea_disco.config import HeadConfig
from nea_disco.data.bag_of_words import themes_of
from nea_disco.data.corpus import Ragged
from nea_disco.data.error_types import Mistake
from nea_disco.training.penalties import Fit, averaged_ridge

# As multiples of the design's summed variance: for a trait or what traits share, and for how they differ.
_USUAL_PENALTY, _USUAL_FOR_DIFFERENCES = 2.5, 10.0
# The variance that each of these is given before the penalty: a state's mean or variance, a mistake's rate and their
# sum, the distinct-word count, and the branches together.
_STATE_WEIGHT = 0.33
_RATE_WEIGHTS = np.tile(np.r_[np.full(len(Mistake), 4.0), 36.0], 2)
_DISTINCT_WEIGHT = 25.0
_BRANCH_WEIGHT = 16.0
# The least spread that the branches are taken to have. With one prompt there is none, and dividing by rounding noise
# would send the score of any other prompt off the scale.
_LEAST_BRANCH_SPREAD = 0.3
_BRANCH_NOISE = 1e-3
# Two essays at the mean squared distance have a likeness of exp(-2 * this).
_SHARPNESS = 0.35
# How much the radial units weigh beside the linear part, which alone reaches essays far from any centre.
_RADIAL_GAIN = 2.5
# Added to the eigenvalues of the centres' likeness, so that no two units cancel by weights too large for float32.
_EIGENVALUE_FLOOR = 0.01
_CLUSTERING_STEPS = 10
# How much the bag of words may weigh beside the linear part. Each trait's errors decide among these.
_THEME_GAINS = (0.0, 1.25, 2.5)


class Solution(NamedTuple):
    """The weights of the head's layers by their names, and each essay's scores had it been left out."""

    layers: dict[str, list[np.ndarray]]
    left_out: np.ndarray


def ridge_solution(
    features: np.ndarray,
    targets: np.ndarray,
    vector_size: int,
    head: HeadConfig,
    seed: int,
    bags: Ragged | None = None,
) -> Solution:
    """The features are `scoring_model`'s, and `bags` are given if the head has word buckets. A missing target is NaN.

    With radial units this is kernel ridge regression, in Nyström's approximation on centres from k-means.
    """
    features, rng = features.astype(np.float64), np.random.default_rng(seed)
    sizes = np.cumsum([vector_size, vector_size * head.variances, len(_RATE_WEIGHTS) * head.mistake_rates, 1])
    centre, (*pooled, rates, distinct, branches) = features.mean(axis=0), np.split(features.std(axis=0), sizes)
    gains = np.r_[
        *(_STATE_WEIGHT**0.5 / np.maximum(own, max(np.median(own) / 4, 1e-4)) for own in pooled if len(own)),
        _RATE_WEIGHTS[: len(rates)] ** 0.5 / np.maximum(rates, 0.1),
        _DISTINCT_WEIGHT**0.5 / np.maximum(distinct, 0.1),
        np.full(len(branches), _BRANCH_WEIGHT**0.5 / max(np.linalg.norm(branches), _LEAST_BRANCH_SPREAD)),
    ]
    design = (features - centre) * gains
    blocks, spread = [design], max(design.var(axis=0).sum(), 1) ** 0.5
    if head.radial_units:
        points = design * (nearness := _SHARPNESS**0.5 / spread)
        centres = _centres(points, head.radial_units, rng)
        values, axes = np.linalg.eigh(rbf_kernel(centres, gamma=1))
        whitening = _RADIAL_GAIN * spread * axes / np.sqrt(values + _EIGENVALUE_FLOOR)
        blocks.append(rbf_kernel(points, centres, gamma=1) @ whitening)
    choices = [np.ones(sum(block.shape[1] for block in blocks))]
    if bags is not None:
        themes = themes_of(bags, head.word_buckets, int(rng.integers(2**31)))
        blocks.append(themes.rows)
        choices = [np.r_[choices[0], np.full(themes.rows.shape[1], gain * spread)] for gain in _THEME_GAINS]
    fit = _fitted(np.hstack(blocks), targets, choices)
    linear, *others = np.split(fit.kernel, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
    kernel = linear * gains[:, None]
    # A branch that is constant in training would get weights of exactly zero, and with them no gradient.
    kernel[sizes[-1] :] += rng.normal(0, _BRANCH_NOISE, (len(branches), targets.shape[1]))
    layers = {"scores": [kernel, fit.bias - centre @ kernel]}
    if head.radial_units:
        layers["radial"] = [centre, gains * nearness, centres, whitening @ others[0]]
    if bags is not None:
        layers["word_weights"] = [themes.rarity, themes.axes @ others[-1]]
    return Solution(layers, fit.left_out)


def _fitted(design: np.ndarray, targets: np.ndarray, choices: Sequence[np.ndarray]) -> Fit:
    """Traits share most of their signal, and need less of a penalty on what they share than on how they differ. So
    where no score is missing, it is their principal components that are fitted.
    """
    known, traits = ~np.isnan(targets), targets.shape[1]
    if known.all():
        turn = np.linalg.eigh(np.atleast_2d(np.cov(targets.T)))[1]
        usual = np.r_[np.full(traits - 1, _USUAL_FOR_DIFFERENCES), _USUAL_PENALTY]
        return Fit(*(part @ turn.T for part in averaged_ridge(design, targets @ turn, choices, usual)))
    fit = Fit(np.zeros((design.shape[1], traits)), np.zeros(traits), np.full(targets.shape, np.nan))
    for pattern in np.unique(known, axis=1).T:
        alike = (pattern == known.T).all(axis=1)
        cells, usual = np.ix_(pattern, alike), np.full(alike.sum(), _USUAL_PENALTY)
        own = averaged_ridge(design[pattern], targets[cells], choices, usual)
        fit.kernel[:, alike], fit.bias[alike], fit.left_out[cells] = own
    return fit


def _centres(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """By k-means. scikit-learn's sums in the order that its threads finish, so one seed could give two models."""
    centres = points[rng.choice(len(points), count, replace=False)]
    for _ in range(_CLUSTERING_STEPS):
        nearest = euclidean_distances(points, centres).argmin(axis=1)
        for number in np.unique(nearest):
            centres[number] = points[nearest == number].mean(axis=0)
    return centres
