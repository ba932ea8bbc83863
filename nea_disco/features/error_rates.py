"""How often the error-detection head finds each type of error in an essay."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import sigmoid
from nea_disco.features.runtime.lstm import Window
from nea_disco.model_file.contents import Weights
from nea_disco.model_file.spec import Feature

# The log of an error rate is taken above this.
LEAST_ERROR_RATE = 1e-4


class ErrorRates:
    """Those of essays with these `lengths`, gathered from the encoder's states a window at a time."""

    def __init__(self, lengths: np.ndarray, heads: Weights) -> None:
        self._lengths = lengths[:, None]
        self._heads = heads
        self._rates: list[np.ndarray] = []
        self._means: list[np.ndarray] = []

    def add(self, window: Window) -> None:
        logits = _logits(window.states, self._heads)
        steps = window.steps.start + np.arange(len(logits))
        # As (essays, 1, steps), to meet each essay's (steps, types).
        shares = ((steps < self._lengths) / self._lengths)[:, None]
        self._rates.append((shares @ sigmoid(logits).swapaxes(0, 1))[:, 0])
        self._means.append((shares @ logits.swapaxes(0, 1))[:, 0])

    def features(self) -> Arrays:
        """For each type, and for all together: the log of its rate, and then its mean logit."""
        rates = np.sum(self._rates, axis=0)
        means = np.sum(self._means, axis=0)
        log_rates = np.log(np.column_stack([rates, rates.sum(axis=1)]) + LEAST_ERROR_RATE)
        return {Feature.ERROR_RATES: np.column_stack([log_rates, means, means.sum(axis=1)])}


def _logits(states: Sequence[np.ndarray], heads: Weights) -> np.ndarray:
    kernel, bias = heads["error_hidden"]
    hidden = bias
    for direction, rows in zip(states, np.split(kernel, len(states)), strict=True):
        product = _each_token(direction, rows)
        hidden = np.add(product, hidden, out=product)
    logits_kernel, logits_bias = heads["error_logits"]
    return np.asarray(_each_token(np.maximum(hidden, 0, out=hidden), logits_kernel) + logits_bias)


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
