"""How often the error-detection head finds each type of error in an essay."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from nea_disco.features.runtime.layers import dense, sigmoid
from nea_disco.model_file.contents import Weights

# The log of an error rate is taken above this.
LEAST_ERROR_RATE = 1e-4


def error_rates(states: Sequence[np.ndarray], lengths: np.ndarray, heads: Weights) -> np.ndarray:
    """For each type, and for all together: the log of its rate, and then its mean logit."""
    kernel, bias = heads["error_hidden"]
    hidden = bias
    for direction, rows in zip(states, np.split(kernel, len(states)), strict=True):
        product = direction @ rows
        hidden = np.add(product, hidden, out=product)
    logits = dense(np.maximum(hidden, 0, out=hidden), *heads["error_logits"])
    shares = ((np.arange(len(logits))[:, None] < lengths) / lengths)[:, :, None]
    rates = np.sum(shares * sigmoid(logits), axis=0)
    means = np.sum(shares * logits, axis=0)
    log_rates = np.log(np.column_stack([rates, rates.sum(axis=1)]) + LEAST_ERROR_RATE)
    return np.column_stack([log_rates, means, means.sum(axis=1)])


class ErrorType(IntEnum):
    """A wrong word includes one swapped with its neighbour."""

    WORD = 1
    FORM = 2
    CASE = 3
    EXTRA_WORD = 4
    MISSING_WORD = 5
    MISSING_MARK = 6
