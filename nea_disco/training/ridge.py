"""The linear scoring head's starting point."""

import numpy as np
from sklearn.linear_model import RidgeCV

from nea_disco.evaluation.baselines import left_out_scores

_PENALTIES = np.logspace(0, 5, 21)
# How many of the essay vector's standardised features the distinct-word count, and the branches together, weigh as.
_DISTINCT_WEIGHT = 25.0
_BRANCH_WEIGHT = 16.0
# The least spread that the branches are taken to have. With one prompt there is none, and dividing by rounding noise
# would send the score of any other prompt off the scale.
_LEAST_BRANCH_SPREAD = 0.3
_BRANCH_NOISE = 1e-3


def ridge_weights(
    features: np.ndarray, targets: np.ndarray, vector_size: int, seed: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """A `Dense` layer's kernel and bias, by ridge regression with each trait's penalty chosen leave-one-out.

    Also gives each essay's scores had it been left out.
    The features are the essay's vector, the log of its distinct words, and then any branches. A missing target is NaN.
    """
    features = features.astype(np.float64)
    centre, spread = features.mean(axis=0), features.std(axis=0)
    vector, distinct, branches = np.split(spread, [vector_size, vector_size + 1])
    gains = np.r_[
        1 / np.maximum(vector, max(np.median(vector) / 4, 1e-4)),
        _DISTINCT_WEIGHT**0.5 / np.maximum(distinct, 0.1),
        np.full(len(branches), _BRANCH_WEIGHT**0.5 / max(np.linalg.norm(branches), _LEAST_BRANCH_SPREAD)),
    ]
    standard, known = (features - centre) * gains, ~np.isnan(targets.T)
    fits = [RidgeCV(_PENALTIES).fit(standard[own], trait[own]) for trait, own in zip(targets.T, known, strict=True)]
    kernel = np.column_stack([fit.coef_ * gains for fit in fits])
    # A branch that is constant in training would get weights of exactly zero, and with them no gradient.
    kernel[vector_size + 1 :] += np.random.default_rng(seed).normal(0, _BRANCH_NOISE, (len(branches), targets.shape[1]))
    bias, left_out = np.array([fit.intercept_ for fit in fits]) - centre @ kernel, np.full(targets.shape, np.nan)
    for trait, (own, fit) in enumerate(zip(known, fits, strict=True)):
        left_out[own, trait] = left_out_scores(standard[own], targets[own, trait], fit.alpha_)
    return [kernel.astype(np.float32), bias.astype(np.float32)], left_out
