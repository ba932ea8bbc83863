"""The default scoring head's weights, by ridge regression."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from nea_disco.corpus.mistakes import Mistake
from nea_disco.evaluation.baselines import left_out_scores
from nea_disco.settings import HeadSettings

_PENALTIES = np.logspace(0, 5, 21)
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


class Solution(NamedTuple):
    """The weights of a `Dense` layer and of any `Radial` one, and each essay's scores had it been left out."""

    linear: list[np.ndarray]
    radial: list[np.ndarray]
    left_out: np.ndarray


def ridge_solution(
    features: np.ndarray, targets: np.ndarray, vector_size: int, head: HeadSettings, seed: int
) -> Solution:
    """Each trait's penalty is chosen leave-one-out. The features are `scoring_model`'s. A missing target is NaN.

    Traits share most of their signal, and need less of a penalty on what they share than on how they differ. So where
    no score is missing, it is their principal components that are fitted.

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
    design, known = (features - centre) * gains, ~np.isnan(targets.T)
    if head.radial_units:
        spread = max(design.var(axis=0).sum(), 1) ** 0.5
        points = design * (nearness := _SHARPNESS**0.5 / spread)
        centres = _centres(points, head.radial_units, rng)
        values, axes = np.linalg.eigh(rbf_kernel(centres, gamma=1))
        whitening = _RADIAL_GAIN * spread * axes / np.sqrt(values + _EIGENVALUE_FLOOR)
        design = np.hstack([design, rbf_kernel(points, centres, gamma=1) @ whitening])
    turn = np.linalg.eigh(np.atleast_2d(np.cov(targets.T)))[1] if known.all() else np.eye(len(known))
    targets = np.nan_to_num(targets) @ turn
    fits = [RidgeCV(_PENALTIES).fit(design[own], trait[own]) for trait, own in zip(targets.T, known, strict=True)]
    linear, curved = np.split(np.column_stack([fit.coef_ for fit in fits]) @ turn.T, [len(gains)])
    kernel = linear * gains[:, None]
    # A branch that is constant in training would get weights of exactly zero, and with them no gradient.
    kernel[sizes[-1] :] += rng.normal(0, _BRANCH_NOISE, (len(branches), targets.shape[1]))
    bias, left_out = np.array([fit.intercept_ for fit in fits]) @ turn.T - centre @ kernel, np.zeros(targets.shape)
    for trait, (own, fit) in enumerate(zip(known, fits, strict=True)):
        left_out[own, trait] = left_out_scores(design[own], targets[own, trait], fit.alpha_)
    radial = [centre, gains * nearness, centres, whitening @ curved] if head.radial_units else []
    return Solution([kernel, bias], radial, np.where(known.T, left_out @ turn.T, np.nan))


def _centres(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """By k-means. scikit-learn's sums in the order that its threads finish, so one seed could give two models."""
    centres = points[rng.choice(len(points), count, replace=False)]
    for _ in range(_CLUSTERING_STEPS):
        nearest = euclidean_distances(points, centres).argmin(axis=1)
        for number in np.unique(nearest):
            centres[number] = points[nearest == number].mean(axis=0)
    return centres
