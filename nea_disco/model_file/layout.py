"""The current format's version, and how it lays out the encoder so that Keras can read it."""

from collections.abc import Sequence

import numpy as np

FORMAT_VERSION = 3
# Added to a gate's input, it holds the gate at zero.
SHUT = -1e4

# The names of each encoder layer's arrays, in Keras's order.
KERAS_LAYERS = {
    "embedding": ["embeddings"],
    "bilstm": [
        f"{direction}_lstm/{name}"
        for direction in ("forward", "backward")
        for name in ("kernel", "recurrent_kernel", "bias")
    ],
}
ERROR_DETECTION_LAYERS = ("error_hidden", "error_logits")
# The places of the two input kernels among the BiLSTM's arrays.
_KERNELS = (0, 3)


def with_padding_flag(bilstm: Sequence[np.ndarray]) -> list[np.ndarray]:
    """As stored, each kernel has a last row for the Keras graph's padding flag. It shuts the input and forget gates."""
    flag = np.repeat(np.array([[SHUT, SHUT, 0, 0]], np.float32), len(bilstm[1]), axis=1)
    return [np.vstack([array, flag]) if at in _KERNELS else array for at, array in enumerate(bilstm)]


def without_padding_flag(bilstm: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [array[:-1] if at in _KERNELS else array for at, array in enumerate(bilstm)]
