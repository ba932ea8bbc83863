"""How well essays are told from their shuffles, and how much of that their shape alone gives away."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from nea_disco.text.tokenizer import PAD, PARAGRAPH, Tokenizer

Pairs = tuple[Sequence[np.ndarray], Sequence[np.ndarray]]


def order_accuracy(originals: np.ndarray, shuffles: np.ndarray) -> dict[str, float]:
    """From the logits of being intact: how often an essay outscores its own shuffle ("pairwise"), and how often a
    text alone falls on the right side of zero ("single"). A tie counts as half."""

    def share_positive(margins: np.ndarray) -> float:
        return float(np.mean(np.sign(margins), dtype=np.float64) + 1) / 2

    return {"pairwise": share_positive(originals - shuffles), "single": share_positive(np.r_[originals, -shuffles])}


def shape_accuracy(tokenizer: Tokenizer, train: Pairs, held_out: Pairs) -> dict[str, float]:
    """`order_accuracy` for boosted trees that see only paragraph lengths and the marks and capitals at their edges."""
    ends_sentence = np.array([token in (".", "!", "?", '"') for token in tokenizer.vocabulary])
    is_capital = np.array([token[0].isupper() for token in tokenizer.vocabulary])

    def shapes(essays: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([_shape(ids[ids != PAD], ends_sentence, is_capital) for ids in essays])

    trees = HistGradientBoostingClassifier(max_depth=4, early_stopping=False, random_state=0)
    trees.fit(shapes([*train[0], *train[1]]), np.repeat([1, 0], len(train[0])))
    return order_accuracy(*(trees.decision_function(shapes(side)) for side in held_out))


def _shape(ids: np.ndarray, ends_sentence: np.ndarray, is_capital: np.ndarray) -> np.ndarray:
    breaks = np.flatnonzero(ids == PARAGRAPH)
    starts, ends = np.r_[0, breaks + 1], np.r_[breaks, len(ids)]
    lengths = ends - starts
    facts = np.column_stack([lengths, lengths / lengths.mean(), ends_sentence[ids[ends - 1]], is_capital[ids[starts]]])
    edges = facts[np.clip([0, 1, len(facts) - 2, len(facts) - 1], 0, len(facts) - 1)]
    return np.concatenate([[len(facts), lengths.std() / lengths.mean()], facts.mean(axis=0), edges.ravel()])
