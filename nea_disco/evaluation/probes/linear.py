"""Linear probes. Each essay's answer comes from a probe that was fitted without it."""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FEWEST_ESSAYS = 10

_FOLDS = 5
_PENALTIES = np.logspace(-1, 5, 13)
_ORDER_FREEDOM = 0.03


def folds_of(count: int) -> list[np.ndarray]:
    """Each fold's rows, which depend on the count alone."""
    return np.array_split(np.random.default_rng(0).permutation(count), _FOLDS)


def cross_fitted(count: int, answers: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """`answers` learns from its first rows and answers for its second."""
    folds = folds_of(count)
    parts = [answers(np.setdiff1d(np.arange(count), fold), fold) for fold in folds]
    return np.asarray(np.concatenate(parts)[np.argsort(np.concatenate(folds))])


def probed(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """By ridge regression; on each label's indicator, unless the targets are floats."""
    kind = RidgeCV if targets.dtype.kind == "f" else RidgeClassifierCV

    def answers(known: np.ndarray, asked: np.ndarray) -> np.ndarray:
        if len(set(targets[known])) == 1:
            return np.full(len(asked), targets[known[0]])
        probe = make_pipeline(StandardScaler(), kind(_PENALTIES)).fit(vectors[known].astype(float), targets[known])
        return np.asarray(probe.predict(vectors[asked]))

    return cross_fitted(len(targets), answers)


def order_log_odds(originals: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Two columns, by logistic regression: for each original, and for its negative, of being intact."""

    def answers(known: np.ndarray, asked: np.ndarray) -> np.ndarray:
        probe = make_pipeline(StandardScaler(), LogisticRegression(C=_ORDER_FREEDOM, max_iter=1000))
        probe.fit(np.r_[originals[known], negatives[known]], np.repeat([1, 0], len(known)))
        return np.column_stack([probe.decision_function(side[asked]) for side in (originals, negatives)])

    return cross_fitted(len(originals), answers)
