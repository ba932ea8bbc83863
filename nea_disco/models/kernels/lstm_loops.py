"""An LSTM's forward and backward passes over a few rows of a batch, compiled for the processor.

A step's operand is its input joined to the previous state, so one product gives the gates, in Keras's order.
"""

import math
from typing import NamedTuple

import numpy as np

from nea_disco.models.kernels.compilation import compiled, compiled_in_place
from nea_disco.models.kernels.matmul import ROWS, Packed, add_product, add_transposed_product, clear, padded, zeros

# Enough steps for an efficient product, and few enough that their gradients are still in the cache.
_STRETCH = 32
_ONE = np.float32(1)
_TWO = np.float32(2)
_SATURATED = np.float32(30)
_LOG_2 = np.float32(math.log(2))
# Adding this rounds a float32 to a whole number, and leaves that number, as an exponent, in its lowest bits.
_ROUNDER = np.float32(1.5 * 2**23 + 127)
_TAYLOR = tuple(np.float32(1 / math.factorial(power)) for power in range(6, -1, -1))


class Reading(NamedTuple):
    """One direction's pass over some `rows` of a batch, of which the longest comes first.

    inputs: (batch, steps, width). states: (steps, batch, units), of which `forward` writes these rows.
    masks: for each row of the batch, the dropout on its input and then on its state.
    """

    rows: np.ndarray
    lengths: np.ndarray
    backwards: bool
    inputs: np.ndarray
    masks: np.ndarray
    states: np.ndarray


def kept_shape(reading: Reading, for_backward: bool) -> tuple[int, int, int]:
    """Unless `backward` is to follow, two steps take turns."""
    steps = int(reading.lengths[reading.rows[0]])
    return steps + 1 if for_backward else 2, len(reading.rows), 5 * reading.states.shape[2]


@compiled
def forward(reading: Reading, weights: Packed, bias: np.ndarray, kept: np.ndarray) -> None:
    """Fills `kept`, of `kept_shape`, with the gates and the cell before each step and after the last."""
    steps = reading.lengths[reading.rows[0]]
    units = reading.states.shape[2]
    operands = zeros(ROWS, padded(reading.masks.shape[1]))
    sums = zeros(ROWS, padded(4 * units))
    kept[0] = 0
    for step in range(steps):
        _fill_operands(reading, step, operands)
        clear(sums)
        add_product(sums, operands, weights)
        _step(reading, step, sums, bias, kept)


@compiled
def backward(
    reading: Reading,
    transposed: Packed,
    kept: np.ndarray,
    d_states: np.ndarray,
    d_inputs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Writes these rows of `d_inputs`. Gives their share of the gradients of the weights and of the bias."""
    units = reading.states.shape[2]
    depth = padded(reading.masks.shape[1])
    columns = padded(4 * units)
    d_weights = zeros(depth, columns)
    d_bias = zeros(1, columns)[0]
    d_operands = zeros(ROWS, depth)
    d_state = zeros(ROWS, units)
    d_cell = zeros(ROWS, units)
    for end in range(len(kept) - 1, 0, -_STRETCH):
        size = min(end, _STRETCH)
        operands = zeros(size * ROWS, depth)
        d_sums = zeros(size * ROWS, columns)
        for number in range(size):
            step = end - 1 - number
            rows = slice(number * ROWS, (number + 1) * ROWS)
            _fill_operands(reading, step, operands[rows])
            _step_back(reading, step, kept, d_states, d_state, d_cell, d_sums[rows], d_bias)
            clear(d_operands)
            add_product(d_operands, d_sums[rows], transposed)
            _split_operands(reading, step, d_operands, d_inputs, d_state)
        add_transposed_product(d_weights, operands, d_sums, transposed.precision)
    return d_weights, d_bias


@compiled_in_place
def _place(reading: Reading, row: int, step: int) -> int:
    """Where in its text a row stands at this step. It is negative once the row has ended."""
    left: int = reading.lengths[row] - 1 - step
    return left if reading.backwards or left < 0 else step


@compiled_in_place
def _fill_operands(reading: Reading, step: int, operands: np.ndarray) -> None:
    width = reading.inputs.shape[2]
    depth = reading.masks.shape[1]
    for at, row in enumerate(reading.rows):
        place = _place(reading, row, step)
        mask = reading.masks[row]
        if place >= 0:
            _multiply(operands[at, :width], reading.inputs[row, place], mask)
        if place >= 0 and step:
            _multiply(operands[at, width:depth], reading.states[_place(reading, row, step - 1), row], mask[width:])


@compiled_in_place
def _split_operands(
    reading: Reading, step: int, d_operands: np.ndarray, d_inputs: np.ndarray, d_state: np.ndarray
) -> None:
    width = reading.inputs.shape[2]
    for at, row in enumerate(reading.rows):
        place = _place(reading, row, step)
        mask = reading.masks[row]
        if place >= 0:
            _multiply(d_inputs[row, place], d_operands[at], mask)
            _multiply(d_state[at], d_operands[at, width:], mask[width:])


@compiled_in_place
def _step(reading: Reading, step: int, sums: np.ndarray, bias: np.ndarray, kept: np.ndarray) -> None:
    before = kept[step % len(kept)]
    after = kept[(step + 1) % len(kept)]
    for at, row in enumerate(reading.rows):
        place = _place(reading, row, step)
        if place >= 0:
            _cell(sums[at], bias, before[at, len(bias) :], after[at], reading.states[place, row])


@compiled_in_place
def _step_back(
    reading: Reading,
    step: int,
    kept: np.ndarray,
    d_states: np.ndarray,
    d_state: np.ndarray,
    d_cell: np.ndarray,
    d_sums: np.ndarray,
    d_bias: np.ndarray,
) -> None:
    units = d_state.shape[1]
    for at, row in enumerate(reading.rows):
        place = _place(reading, row, step)
        if place >= 0:
            _add(d_state[at], d_states[place, row])
            _cell_gradients(kept[step + 1, at], kept[step, at, 4 * units :], d_state[at], d_cell[at], d_sums[at])
            _add(d_bias, d_sums[at])


@compiled_in_place
def _sigmoid(value: np.float32) -> np.float32:
    """To within 2e-7. The C library's `exp` would take one number at a time."""
    power = -_SATURATED if value > _SATURATED else _SATURATED if value < -_SATURATED else -value
    doublings = np.float32(power * (_ONE / _LOG_2) + _ROUNDER)
    rest = power - (doublings - _ROUNDER) * _LOG_2
    series = np.float32(0)
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    return _ONE / (_ONE + series * np.uint32(doublings.view(np.uint32) << 23).view(np.float32))


@compiled_in_place
def _tanh(value: np.float32) -> np.float32:
    return _TWO * _sigmoid(_TWO * value) - _ONE


@compiled_in_place
def _multiply(out: np.ndarray, values: np.ndarray, factors: np.ndarray) -> None:
    for at in range(len(out)):
        out[at] = values[at] * factors[at]


@compiled_in_place
def _add(out: np.ndarray, values: np.ndarray) -> None:
    for at in range(len(values)):
        out[at] += values[at]


@compiled_in_place
def _cell(sums: np.ndarray, bias: np.ndarray, before: np.ndarray, kept: np.ndarray, state: np.ndarray) -> None:
    """One row's step from the cell `before`. `kept` gets the four gates, and then the new cell."""
    units = len(state)
    input_gate, forget_gate, candidate, output_gate = _quarters(kept, units)
    cell = kept[4 * units :]
    _add(sums, bias)
    of_input, of_forget, of_candidate, of_output = _quarters(sums, units)
    for gate, values in ((input_gate, of_input), (forget_gate, of_forget), (output_gate, of_output)):
        for unit in range(units):
            gate[unit] = _sigmoid(values[unit])
    for unit in range(units):
        candidate[unit] = _tanh(of_candidate[unit])
    for unit in range(units):
        cell[unit] = forget_gate[unit] * before[unit] + input_gate[unit] * candidate[unit]
        state[unit] = output_gate[unit] * _tanh(cell[unit])


@compiled_in_place
def _cell_gradients(
    kept: np.ndarray, before: np.ndarray, d_state: np.ndarray, d_cell: np.ndarray, d_sums: np.ndarray
) -> None:
    """Fills in `d_sums`, and takes `d_cell` one step back."""
    units = len(d_state)
    input_gate, forget_gate, candidate, output_gate = _quarters(kept, units)
    cell = kept[4 * units :]
    d_input, d_forget, d_candidate, d_output = _quarters(d_sums, units)
    for unit in range(units):
        squashed = _tanh(cell[unit])
        gate = output_gate[unit]
        d_output[unit] = d_state[unit] * squashed * gate * (_ONE - gate)
        d_cell[unit] += d_state[unit] * gate * (_ONE - squashed * squashed)
    for unit in range(units):
        gate = input_gate[unit]
        value = candidate[unit]
        gradient = d_cell[unit]
        d_input[unit] = gradient * value * gate * (_ONE - gate)
        d_candidate[unit] = gradient * gate * (_ONE - value * value)
    for unit in range(units):
        d_cell[unit] *= forget_gate[unit]
        d_forget[unit] = d_cell[unit] * before[unit] * (_ONE - forget_gate[unit])


@compiled_in_place
def _quarters(values: np.ndarray, units: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return values[:units], values[units : 2 * units], values[2 * units : 3 * units], values[3 * units : 4 * units]
