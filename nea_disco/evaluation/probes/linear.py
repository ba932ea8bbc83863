"""The linear probes, on standardised vectors. The tests hold them to scikit-learn's.

Loading that library, and its checks on each of some two hundred small fits, would double the time that `probe` takes.
"""

from typing import NamedTuple

import numpy as np

from nea_disco.features.runtime.layers import sigmoid

PENALTIES = np.logspace(-1, 5, 13)
# The inverse of logistic regression's penalty, which scikit-learn calls C.
FREEDOM = 0.03
_MOST_STEPS = 50
_SETTLED = 1e-6
_ROUNDING = 1e-10


class Components(NamedTuple):
    """The `known` rows and the `asked` ones, on the principal axes of the known."""

    known: np.ndarray
    asked: np.ndarray

    @classmethod
    def of(cls, known: np.ndarray, asked: np.ndarray) -> "Components":
        standard = standardised(known, by=known)
        axes = np.linalg.svd(standard, full_matrices=False).Vh.T
        return cls(standard @ axes, standardised(asked, by=known) @ axes)


def standardised(vectors: np.ndarray, by: np.ndarray) -> np.ndarray:
    """A column that is constant in `by` is only centred."""
    deviations = by.std(axis=0, dtype=np.float64)
    return np.asarray((vectors - by.mean(axis=0, dtype=np.float64)) / np.where(deviations > _ROUNDING, deviations, 1))


def ridge(rows: Components, targets: np.ndarray) -> np.ndarray:
    """The asked rows' predictions of each column of `targets`, under the penalty with the least leave-one-out error."""
    known = rows.known
    means = targets.mean(axis=0)
    centred = targets - means
    gains = 1 / (np.sum(known**2, axis=0) + PENALTIES[:, None])
    weights = gains[:, :, None] * (known.T @ centred)
    leverages = gains @ known.T**2 + 1 / len(known)
    errors = (centred - known @ weights) / (1 - leverages[:, :, None])
    best = np.square(errors).sum(axis=(1, 2)).argmin()
    return np.asarray(rows.asked @ weights[best] + means)


def logistic(rows: Components, labels: np.ndarray) -> np.ndarray:
    """The asked rows' log-odds of the label 1, by Newton's method. The intercept has no penalty."""
    known = np.column_stack([rows.known, np.ones(len(labels))])
    penalties = np.r_[np.full(rows.known.shape[1], 1 / FREEDOM), 0]
    weights = np.zeros(known.shape[1])
    for _ in range(_MOST_STEPS):
        chances = sigmoid(known @ weights)
        gradient = known.T @ (chances - labels) + penalties * weights
        hessian = (known.T * (chances * (1 - chances))) @ known + np.diag(penalties)
        step = np.linalg.solve(hessian, gradient)
        weights -= step
        if np.abs(step).max() < _SETTLED:
            break
    return np.asarray(rows.asked @ weights[:-1] + weights[-1])
