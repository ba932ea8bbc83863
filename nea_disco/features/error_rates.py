"""How often the error-detection head finds each type of error in an essay."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from nea_disco.features.runtime.layers import sigmoid
from nea_disco.model_file.contents import Weights

# The log of an error rate is taken above this.
LEAST_ERROR_RATE = 1e-4


def error_rates(states: Sequence[np.ndarray], lengths: np.ndarray, heads: Weights) -> np.ndarray:
    """For each type, and for all together: the log of its rate, and then its mean logit."""
    kernel, bias = heads["error_hidden"]
    hidden = bias
    for direction, rows in zip(states, np.split(kernel, len(states)), strict=True):
        product = _each_token(direction, rows)
        hidden = np.add(product, hidden, out=product)
    logits_kernel, logits_bias = heads["error_logits"]
    logits = _each_token(np.maximum(hidden, 0, out=hidden), logits_kernel) + logits_bias
    # As (essays, 1, steps), to meet each essay's (steps, types).
    shares = ((np.arange(len(logits)) < lengths[:, None]) / lengths[:, None])[:, None]
    rates = (shares @ sigmoid(logits).swapaxes(0, 1))[:, 0]
    means = (shares @ logits.swapaxes(0, 1))[:, 0]
    log_rates = np.log(np.column_stack([rates, rates.sum(axis=1)]) + LEAST_ERROR_RATE)
    return np.column_stack([log_rates, means, means.sum(axis=1)])


def _each_token(states: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """As one product, which is much faster than one for each step. Backward states lie in memory in reverse."""
    order = 1 if states.strides[0] >= 0 else -1
    product = states[::order].reshape(-1, len(kernel)) @ kernel
    return np.asarray(product.reshape(*states.shape[:2], -1)[::order])


class ErrorType(IntEnum):
    """A wrong word includes one swapped with its neighbour."""

    WORD = 1
    FORM = 2
    CASE = 3
    EXTRA_WORD = 4
    MISSING_WORD = 5
    MISSING_MARK = 6
