"""The kinds of term that a scoring head sums. Each takes joined blocks and its weights, and gives a column a trait.

Saved scorers name these kinds, so their definitions must not change. The sums are in float64, because solved weights
nearly cancel, and in float32 a score would move in its fifth decimal with the size of its batch.
"""

from collections.abc import Callable, Sequence

import numpy as np

from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import dense, sigmoid
from nea_disco.model_file.spec import Term, TermKind


def linear(features: np.ndarray, centre: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return np.asarray((features - centre) @ kernel)


def hinges(signs: np.ndarray, knots: np.ndarray, widths: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """A weighted sum of tanh(max(sign - knot, 0) / width). `knots` has a row for each hinge of a sign."""
    units = np.tanh(np.maximum(signs[:, None] - knots, 0) / widths)
    return np.asarray(units.reshape(len(signs), -1) @ kernel)


def rbf(
    features: np.ndarray, origin: np.ndarray, gains: np.ndarray, centres: np.ndarray, kernel: np.ndarray
) -> np.ndarray:
    """A weighted sum of exp(-squared distance) to each of the centres."""
    points = (features - origin) * gains
    centres = centres.astype(np.float64)
    norms = np.sum(points**2, axis=1, keepdims=True) + np.sum(centres**2, axis=1)
    return np.asarray(np.exp(2 * points @ centres.T - norms) @ kernel)


def buckets_of(hashes: np.ndarray, count: int) -> np.ndarray:
    """The distinct buckets, numbered from 1, into which one essay's words fall."""
    is_filled = np.zeros(count, bool)
    is_filled[hashes % count] = True
    return np.flatnonzero(is_filled) + 1


def bag_of_words(essays: np.ndarray, idf: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """A linear term on the buckets that an essay fills, weighed by their IDF and scaled to length 1."""
    if len(idf) != len(kernel) or len(idf) < 2:
        raise ValueError("a bag of words does not fit its weights")
    rows = []
    for hashes in essays:
        buckets = buckets_of(hashes, len(idf) - 1)
        weights = idf[buckets].astype(np.float64)
        rows.append(weights @ kernel[buckets] / max(np.linalg.norm(weights), 1e-6))
    return np.array(rows)


def sigmoid_head(features: np.ndarray, *weights: np.ndarray) -> np.ndarray:
    """The published head: a sigmoid unit a trait, over a tanh layer if there are weights for two layers."""
    *hidden_layer, kernel, bias = weights
    if hidden_layer:
        hidden_kernel, hidden_bias = hidden_layer
        features = np.tanh(dense(features, hidden_kernel, hidden_bias))
    return sigmoid(dense(features, kernel, bias))


def two_layer(features: np.ndarray, *weights: np.ndarray) -> np.ndarray:
    """tanh([x, softplus(xW + b)]V + c)S + d. The corrections in scorers of formats 1 and 2 are of this kind."""
    hidden_kernel, hidden_bias, output_kernel, output_bias, scale, offset = weights
    hidden = np.logaddexp(0, dense(features, hidden_kernel, hidden_bias))
    bounded = np.tanh(dense(np.hstack([features, hidden]), output_kernel, output_bias))
    return dense(bounded, scale, offset)


_FUNCTIONS: dict[TermKind, Callable[..., np.ndarray]] = {
    TermKind.LINEAR: linear,
    TermKind.HINGES: hinges,
    TermKind.RBF: rbf,
    TermKind.SIGMOID: sigmoid_head,
    TermKind.TWO_LAYER: two_layer,
}


def value_of(term: Term, features: Arrays, weights: Sequence[np.ndarray]) -> np.ndarray:
    """A row an essay, or for a constant one row for them all."""
    if term.kind is TermKind.CONSTANT:
        (constant,) = weights
        return constant.astype(np.float64)[None]
    if term.kind is TermKind.BAG_OF_WORDS:
        (block,) = term.blocks
        idf, kernel = weights
        return bag_of_words(features[block], idf, kernel)
    return _FUNCTIONS[term.kind](joined(features, term.blocks), *weights)


def joined(features: Arrays, blocks: Sequence[str]) -> np.ndarray:
    return np.hstack([features[name] for name in blocks], dtype=np.float64)
