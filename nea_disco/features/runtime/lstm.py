"""An embedding and an LSTM on ONNX Runtime, by the graphs of lstm.onnxtxt and lstm_operator.onnxtxt."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nea_disco.features.runtime.sessions import Session, session_of
from nea_disco.model_file.layout import SHUT
from nea_disco.text.tokenizer import PAD

# A longer text is read so many steps at a time. A step takes about 4 KB.
WINDOW = 4096
_OPERATORS_UNITS = 128
# The operator is the faster while a step has no more real tokens than this, on average.
_FEW_TOKENS = 8
# Keras's gates are input, forget, cell and output. ONNX has the output gate second.
_GATES = [0, 3, 1, 2]


class Window(NamedTuple):
    """Each direction's states at some of a batch's `steps`, as (steps, batch, units) and zero on padding."""

    steps: slice
    states: list[np.ndarray]


class _Run(NamedTuple):
    """One direction's states, and the `carry` that it goes on from: its last state and cell, as (2, batch, units)."""

    states: np.ndarray
    carry: np.ndarray


def lstm_windows(tokens: np.ndarray, vectors: np.ndarray, weights: Sequence[np.ndarray]) -> Iterator[Window]:
    """The states in order, a window at a time. `weights` are Keras's, three for each direction.

    The states do not depend on the windows, since each direction carries on from the window before. To know where it
    stands at each window's end, the backward direction first reads the text once without keeping its states.
    """
    units = len(weights[1])
    shapes = [(vectors.shape[1], 4 * units), (units, 4 * units), (4 * units,)]
    if [array.shape for array in weights] not in (shapes, 2 * shapes):
        raise ValueError("an LSTM's weights do not fit each other")
    is_bidirectional = len(weights) > len(shapes)
    is_few = np.count_nonzero(tokens) <= _FEW_TOKENS * tokens.shape[1]
    run = _by_operator if is_few and units == _OPERATORS_UNITS else _by_scan
    forward = partial(run, vectors, weights[:3])
    backward = partial(run, vectors, weights[3:])
    windows = [slice(start, start + WINDOW) for start in range(0, tokens.shape[1], WINDOW)]

    carry = np.zeros((2, len(tokens), units), np.float32)
    backward_carries = [carry]
    for steps in reversed(windows[1:]) if is_bidirectional else ():
        backward_carries.append(backward(tokens.T[steps][::-1], backward_carries[-1]).carry)
    for steps in windows:
        forward_states, carry = forward(tokens.T[steps], carry)
        states = [forward_states]
        if is_bidirectional:
            states.append(backward(tokens.T[steps][::-1], backward_carries.pop()).states[::-1])
        yield Window(steps, states)


def lstm_states(tokens: np.ndarray, vectors: np.ndarray, weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each direction's states at all the steps, for a small layer."""
    windows = (window.states for window in lstm_windows(tokens, vectors, weights))
    return [np.concatenate(direction) for direction in zip(*windows, strict=True)]


@cache
def _session(name: str) -> Session:
    return session_of(Path(__file__).with_name(f"{name}.onnx").read_bytes())


def _by_scan(vectors: np.ndarray, weights: Sequence[np.ndarray], tokens: np.ndarray, carry: np.ndarray) -> _Run:
    """`tokens` have a row a step, in the order in which they are read."""
    ids, rows = np.unique(tokens, return_inverse=True)
    kernel, recurrent_kernel, bias = weights
    inputs = {
        "rows": np.ascontiguousarray(rows.reshape(tokens.shape), np.int64),
        "embedded": vectors[ids],
        "is_padding": (ids == PAD).astype(np.float32)[:, None],
        "kernel": kernel,
        "recurrent_kernel": recurrent_kernel,
        "bias": bias,
        "shut": np.repeat(np.array([SHUT, SHUT, 0, SHUT], np.float32), len(recurrent_kernel)),
        "first_state": carry[0],
        "first_cell": carry[1],
    }
    states, *last = _session("lstm").run(None, inputs)
    return _Run(states, np.stack(last))


def _by_operator(vectors: np.ndarray, weights: Sequence[np.ndarray], tokens: np.ndarray, carry: np.ndarray) -> _Run:
    """An essay at a time, so that no work goes on padding."""
    kernel, recurrent_kernel, bias = map(_in_operators_layout, weights)
    shared = {"kernel": kernel, "recurrent_kernel": recurrent_kernel}
    # The operator has a second bias, for the recurrent kernel.
    shared["bias"] = np.pad(bias[:, :, 0], ((0, 0), (0, 4 * _OPERATORS_UNITS)))
    states = np.zeros((*tokens.shape, _OPERATORS_UNITS), np.float32)
    carry = carry.copy()
    for essay in np.flatnonzero(tokens.any(axis=0)):
        is_real = tokens[:, essay] != PAD
        state, cell = carry[:, essay, None, None]
        own = {"embedded": vectors[tokens[is_real, essay, None]], "first_state": state, "first_cell": cell}
        own_states, *last = _session("lstm_operator").run(None, shared | own)
        states[is_real, essay] = own_states[:, 0, 0]
        carry[:, essay] = np.stack(last)[:, 0, 0]
    return _Run(states, carry)


def _in_operators_layout(weight: np.ndarray) -> np.ndarray:
    by_gate = weight.reshape(-1, 4, _OPERATORS_UNITS).transpose(1, 2, 0)[_GATES]
    return np.ascontiguousarray(by_gate.reshape(1, 4 * _OPERATORS_UNITS, -1))
