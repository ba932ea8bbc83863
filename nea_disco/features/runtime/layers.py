"""Small layers, in NumPy. States have the shape (steps, batch, units), with an array for each direction."""

from collections.abc import Sequence

import numpy as np


def dense(inputs: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    return np.asarray(inputs @ kernel + bias)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 80))))


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def padded_lengths(tokens: np.ndarray) -> np.ndarray:
    return np.asarray(np.count_nonzero(tokens, axis=1))


def mean_over_time(states: Sequence[np.ndarray], lengths: np.ndarray) -> np.ndarray:
    return np.asarray(np.hstack([direction.sum(axis=0) for direction in states]) / lengths[:, None], np.float32)


def final_state(states: Sequence[np.ndarray], lengths: np.ndarray) -> np.ndarray:
    return np.hstack([states[0][lengths - 1, np.arange(len(lengths))], *(backward[0] for backward in states[1:])])
