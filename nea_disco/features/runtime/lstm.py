"""An embedding and an LSTM on ONNX Runtime, by the graphs of lstm.onnxtxt and bilstm.onnxtxt."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from nea_disco.features.runtime.sessions import Session, session_of
from nea_disco.model_file.layout import SHUT
from nea_disco.text.tokenizer import PAD

_OPERATORS_UNITS = 128
_FEW_ESSAYS = 15
# Keras's gates are input, forget, cell and output. ONNX has the output gate second.
_GATES = [0, 3, 1, 2]


@cache
def _session(name: str) -> Session:
    return session_of(Path(__file__).with_name(f"{name}.onnx").read_bytes())


def lstm_states(tokens: np.ndarray, vectors: np.ndarray, weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each direction's states, as (steps, batch, units) and zero on padding. `weights` are Keras's, three for each."""
    units = len(weights[1])
    shapes = [(vectors.shape[1], 4 * units), (units, 4 * units), (4 * units,)]
    if [array.shape for array in weights] not in (shapes, 2 * shapes):
        raise ValueError("an LSTM's weights do not fit each other")
    if len(tokens) <= _FEW_ESSAYS and (len(weights), units) == (6, _OPERATORS_UNITS):
        return _by_operator(tokens, vectors, weights)
    ids, rows = np.unique(tokens.T, return_inverse=True)
    shared = {
        "embedded": vectors[ids],
        "is_padding": (ids == PAD).astype(np.float32)[:, None],
        "shut": np.repeat(np.array([SHUT, SHUT, 0, SHUT], np.float32), units),
        "zeros": np.zeros((len(tokens), units), np.float32),
    }
    states = []
    for start, order in zip(range(0, len(weights), 3), (1, -1), strict=False):
        inputs = dict(zip(("kernel", "recurrent_kernel", "bias"), weights[start:], strict=False))
        inputs["rows"] = np.ascontiguousarray(rows.reshape(tokens.T.shape)[::order], np.int64)
        states.append(_session("lstm").run(None, shared | inputs)[0][::order])
    return states


def _by_operator(tokens: np.ndarray, vectors: np.ndarray, weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """An essay at a time, so that no work goes on padding."""
    kernel, recurrent_kernel, bias = (
        np.stack(weights[at::3]).reshape(2, -1, 4, _OPERATORS_UNITS).transpose(0, 2, 3, 1)[:, _GATES] for at in range(3)
    )
    inputs = {"kernel": kernel, "recurrent_kernel": recurrent_kernel}
    inputs = {name: np.ascontiguousarray(array.reshape(2, 4 * _OPERATORS_UNITS, -1)) for name, array in inputs.items()}
    inputs["bias"] = np.pad(bias.reshape(2, -1), ((0, 0), (0, 4 * _OPERATORS_UNITS)))
    lengths = np.count_nonzero(tokens, axis=1).astype(np.int32)
    states = np.zeros((2, *tokens.T.shape, _OPERATORS_UNITS), np.float32)
    for at, length in enumerate(lengths.tolist()):
        own = {"embedded": vectors[tokens[at, :length, None]], "lengths": lengths[at : at + 1]}
        states[:, :length, at] = _session("bilstm").run(None, inputs | own)[0][:, :, 0].swapaxes(0, 1)
    return list(states)
