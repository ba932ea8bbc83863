"""An LSTM for the CPU: the loops of `lstm_loops` as an operation of TensorFlow's, with its gradient.

Rows of like length go through the loops in groups, which share out the cores. No group reads past its longest row.
The groups are the same on any number of cores, and so is the result.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from nea_disco.backend import tf, unregister_gradient
from nea_disco.config import PRECISIONS
from nea_disco.models.kernels import lstm_loops
from nea_disco.models.kernels.compilation import CORES
from nea_disco.models.kernels.lstm_loops import Reading
from nea_disco.models.kernels.matmul import ROWS, Packed, packed, padded, zeros

T = TypeVar("T")
Arrays = list[np.ndarray]
Backward = Callable[[Sequence[np.ndarray]], Arrays]


class _Room:
    """Memory that each training step uses again. The system would hand over new memory a page at a time."""

    def __init__(self) -> None:
        self._values = np.empty(0, np.float32)

    def arrays(self, shapes: Sequence[tuple[int, ...]]) -> Arrays:
        """They take the place of those that it gave before."""
        ends = np.cumsum(list(map(math.prod, shapes)))
        if ends[-1] > len(self._values):
            self._values = np.empty(ends[-1], np.float32)
        parts = np.split(self._values[: ends[-1]], ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def cpu_lstm_states(
    inputs: tf.Tensor,
    lengths: tf.Tensor,
    masks: tf.Tensor,
    directions: Sequence[Sequence[tf.Tensor]],
    precision: str,
    training: bool,
) -> list[tf.Tensor]:
    """Each direction's states, as (steps, batch, units) in the text's order, and zero on padding.

    `directions` hold the weights of Keras's layers; a second one reads backwards. `masks` is (directions, batch,
    width + units): the dropout on the input and on the state. The operands of the products are rounded to the
    `precision`. In a traced function, the tape must be in that function too.
    """
    weights = tf.stack([tf.concat([kernel, recurrent], axis=0) for kernel, recurrent, _ in directions])
    biases = tf.stack([tf.convert_to_tensor(bias) for _, _, bias in directions])
    # What the backward pass needs waits here, since TensorFlow would copy it out and in again.
    pending: list[Backward] = []
    room = _Room()

    def forward(*arrays: np.ndarray) -> Arrays:
        states, backward = _forward(*arrays, precision=precision, room=room if training else None)
        pending[:] = [backward] if training else []
        return states

    def backward(*arrays: np.ndarray) -> Arrays:
        """Out of training a gradient is seldom asked for, so nothing was kept for it, and the rows are read again."""
        d_states = arrays[: len(directions)]
        if training:
            return pending.pop()(d_states)
        _, read_back = _forward(*arrays[len(directions) :], precision=precision, room=_Room())
        return read_back(d_states)

    @tf.custom_gradient
    def states_of(*operands: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., list[tf.Tensor]]]:
        read = [*operands, lengths, masks]
        shape = inputs.shape[1], inputs.shape[0], biases.shape[1] // 4

        def gradients(*d_states: tf.Tensor) -> list[tf.Tensor]:
            return _operation(backward, [*d_states, *([] if training else read)], [one.shape for one in operands])

        return _operation(forward, read, [shape] * len(directions)), gradients

    states = states_of(inputs, weights, biases)
    unregister_gradient(states[0])
    return list(states)


def _operation(
    function: Callable[..., Arrays], operands: Sequence[tf.Tensor], shapes: Sequence[Sequence[int | None]]
) -> list[tf.Tensor]:
    results = tf.numpy_function(function, list(map(tf.convert_to_tensor, operands)), [tf.float32] * len(shapes))
    return [tf.ensure_shape(result, shape) for result, shape in zip(tf.nest.flatten(results), shapes, strict=True)]


def _forward(
    inputs: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    lengths: np.ndarray,
    masks: np.ndarray,
    *,
    precision: str,
    room: _Room | None,
) -> tuple[Arrays, Backward]:
    """The states, and the function from their gradients to those of the inputs, the weights and the biases.

    That function can be called only if there was `room` for what it needs.
    """
    batch, steps, _ = inputs.shape
    panels = _panels(weights, precision)
    states = [zeros(steps * batch, len(bias) // 4).reshape(steps, batch, -1) for bias in biases]
    # The longest come first, so that the cores end together.
    groups = np.split(np.argsort(-lengths, kind="stable"), range(ROWS, batch, ROWS))
    readings = [
        Reading(rows, lengths, bool(at), inputs, masks[at], states[at]) for rows in groups for at in range(len(states))
    ]

    def read(reading: Reading, kept: np.ndarray) -> None:
        at = int(reading.backwards)
        lstm_loops.forward(reading, panels[at], biases[at], kept)

    kept = (room or _Room()).arrays([lstm_loops.kept_shape(reading, room is not None) for reading in readings])
    _on_all_cores(read, readings, kept)

    def backward(d_states: Sequence[np.ndarray]) -> Arrays:
        transposed = _panels(weights.transpose(0, 2, 1), precision)
        d_inputs = np.zeros((len(states), *inputs.shape), np.float32)

        def read_back(reading: Reading, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            at = int(reading.backwards)
            return lstm_loops.backward(reading, transposed[at], kept, d_states[at], d_inputs[at])

        d_weights = np.zeros_like(weights)
        d_biases = np.zeros_like(biases)
        _, depth, columns = weights.shape
        for reading, (of_weights, of_bias) in zip(readings, _on_all_cores(read_back, readings, kept), strict=True):
            d_weights[int(reading.backwards)] += of_weights[:depth, :columns]
            d_biases[int(reading.backwards)] += of_bias[:columns]
        return [d_inputs.sum(axis=0), d_weights, d_biases]

    return states, backward


def _panels(matrices: np.ndarray, precision: str) -> list[Packed]:
    margins = [(0, padded(size) - size) for size in matrices.shape[1:]]
    return [packed(np.ascontiguousarray(np.pad(matrix, margins)), PRECISIONS.index(precision)) for matrix in matrices]


def _on_all_cores(work: Callable[..., T], *arguments: Sequence[object]) -> list[T]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, *arguments))
