"""How well essays are told from their shuffles, and how much of that their shape alone gives away."""

from collections.abc import Sequence

import numpy as np

from nea_disco.text.tokenizer import PAD, PARAGRAPH, Tokenizer

Pairs = tuple[Sequence[np.ndarray], Sequence[np.ndarray]]


def order_credits(originals: np.ndarray, shuffles: np.ndarray) -> dict[str, np.ndarray]:
    """For each pair, from the logits of being intact: whether the essay outscores its own shuffle ("pairwise"), and
    the share of the two that fall on the right side of zero ("single"). A tie counts as half."""

    def credit(margins: np.ndarray) -> np.ndarray:
        return np.asarray((np.sign(margins).astype(np.float64) + 1) / 2)

    return {"pairwise": credit(originals - shuffles), "single": (credit(originals) + credit(-shuffles)) / 2}


def order_accuracy(originals: np.ndarray, shuffles: np.ndarray) -> dict[str, float]:
    return {name: float(credits.mean()) for name, credits in order_credits(originals, shuffles).items()}


def shape_accuracy(tokenizer: Tokenizer, train: Pairs, held_out: Pairs) -> dict[str, float]:
    known, asked = (np.stack([shapes(tokenizer, side) for side in pairs]) for pairs in (train, held_out))
    return order_accuracy(*shape_log_odds(known, asked))


def shape_log_odds(known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Of being intact, by boosted trees. Both hold the `shapes` of some originals, and then of their negatives."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # It takes two seconds to load.

    trees = HistGradientBoostingClassifier(max_depth=4, early_stopping=False, random_state=0)
    trees.fit(np.concatenate(known), np.repeat([1, 0], known.shape[1]))
    return np.stack([trees.decision_function(side) for side in asked])


def shapes(tokenizer: Tokenizer, essays: Sequence[np.ndarray]) -> np.ndarray:
    """A row an essay, of its paragraphs' lengths and the marks and capitals at their edges."""
    ends_sentence = np.array([token in (".", "!", "?", '"') for token in tokenizer.vocabulary])
    is_capital = np.array([token[:1].isupper() for token in tokenizer.vocabulary])
    return np.array([_shape(ids[ids != PAD], tokenizer.paragraph_tokens, ends_sentence, is_capital) for ids in essays])


def _shape(ids: np.ndarray, has_breaks: bool, ends_sentence: np.ndarray, is_capital: np.ndarray) -> np.ndarray:
    breaks = np.flatnonzero((ids == PARAGRAPH) & has_breaks)
    starts = np.r_[0, breaks + 1]
    ends = np.r_[breaks, len(ids)]
    lengths = ends - starts
    facts = np.column_stack([lengths, lengths / lengths.mean(), ends_sentence[ids[ends - 1]], is_capital[ids[starts]]])
    edges = facts[np.clip([0, 1, len(facts) - 2, len(facts) - 1], 0, len(facts) - 1)]
    return np.concatenate([[len(facts), lengths.std() / lengths.mean()], facts.mean(axis=0), edges.ravel()])
