"""One direction of an LSTM for the CPU, with a backward pass of our own.

Only the product with the previous state is inside the time loop. The inputs' share of the gates is looked up in a
table with one row for each distinct input, and the weights' gradient is one large product for a stretch of steps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nea_disco.backend import tf, unregister_gradient
from nea_disco.io.model_file import SHUT
from nea_disco.text.tokenizer import PAD

# Enough steps for an efficient product, and few enough that their gradients are still in the cache.
_STRETCH = 32
_ID_LIMIT = 2**31

Pair = tuple[tf.Tensor, tf.Tensor]
LoopVars = tuple[tf.Tensor, ...]
Kept = list[tf.TensorArray]


class DistinctInputs(NamedTuple):
    """A row for each distinct input, and the essay that first has it. rows: (steps, batch), each token's among them."""

    values: tf.Tensor
    is_padding: tf.Tensor
    essays: tf.Tensor
    rows: tf.Tensor


def distinct_inputs(embedded: tf.Tensor, ids: tf.Tensor, dropout_seeds: tf.Tensor | None) -> DistinctInputs:
    """Tokens with one id and one dropout mask are one input. An essay and its negative share a seed, and so a mask."""
    keys = tf.cast(ids, tf.int64) + (0 if dropout_seeds is None else dropout_seeds[:, None] * _ID_LIMIT)
    distinct, rows = tf.unique(tf.reshape(keys, [-1]))
    first = tf.math.unsorted_segment_min(tf.range(tf.size(rows)), rows, tf.size(distinct))
    values = tf.gather(tf.reshape(embedded, [-1, embedded.shape[-1]]), first)
    rows = tf.transpose(tf.reshape(rows, tf.shape(ids)))
    return DistinctInputs(values, distinct % _ID_LIMIT == PAD, first // tf.shape(ids)[1], rows)


@dataclass(frozen=True)
class Reading:
    """One pass over the `rows` of a batch's distinct inputs.

    `precision` is that of the products in the loop. The cell, the states and all sums are float32.
    `state_masks` is recurrent dropout: a row for each distinct input, which scales the state that meets that input.
    """

    rows: tf.Tensor
    backwards: bool
    precision: str
    state_masks: tf.Tensor | None = None

    def masked(self, state: tf.Tensor, place: tf.Tensor) -> tf.Tensor:
        return state if self.state_masks is None else state * tf.gather(self.state_masks, tf.gather(self.rows, place))

    @property
    def steps(self) -> tf.Tensor:
        return tf.shape(self.rows)[0]

    def place(self, step: tf.Tensor) -> tf.Tensor:
        return self.steps - 1 - step if self.backwards else step


def cpu_lstm_states(
    inputs: tf.Tensor, is_padding: tf.Tensor, weights: Sequence[tf.Tensor], reading: Reading, for_training: bool
) -> tf.Tensor:
    """The states, as (steps, batch, units) in the text's order.

    `inputs` are the distinct inputs. One that `is_padding` shuts the gates, which holds the state at zero.
    The weights and the gate order are Keras's. In a traced function, the tape must be in that function too.
    """
    kernel, recurrent, bias = map(tf.convert_to_tensor, weights)
    flags = tf.cast(is_padding, tf.float32)[:, None]
    extended = tf.concat([kernel, [bias, tf.repeat([SHUT, SHUT, 0.0, SHUT], recurrent.shape[0])]], axis=0)
    table = tf.concat([inputs, tf.ones_like(flags), flags], axis=1) @ extended

    @tf.custom_gradient
    def trainable(table: tf.Tensor, recurrent: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Pair]]:
        states, kept = _forward(table, recurrent, reading, keep=True)
        return states, lambda d_states: _backward(tf.convert_to_tensor(d_states), table, recurrent, reading, kept)

    if not for_training:
        return _forward(table, recurrent, reading, keep=False)[0]
    unregister_gradient(states := trainable(table, recurrent))
    return states


def _forward(table: tf.Tensor, recurrent: tf.Tensor, reading: Reading, keep: bool) -> tuple[tf.Tensor, Kept]:
    """Also gives, if asked to `keep` them, what the backward pass needs of each step."""
    units, recurrent = recurrent.shape[0], tf.cast(recurrent, reading.precision)

    def step(number: tf.Tensor, state: tf.Tensor, cell: tf.Tensor, *arrays: tf.TensorArray) -> LoopVars:
        place = reading.place(number)
        before = tf.cast(reading.masked(state, place), reading.precision)
        gates = tf.gather(table, tf.gather(reading.rows, place)) + tf.cast(before @ recurrent, tf.float32)
        i, f, c, o = tf.split(gates, 4, axis=1)
        input_gate, forget_gate, cell_gate, output_gate = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(c), tf.sigmoid(o)
        next_cell = forget_gate * cell + input_gate * cell_gate
        squashed = tf.tanh(next_cell)
        state = output_gate * squashed
        values = state, before, cell, input_gate, forget_gate, cell_gate, output_gate, squashed
        written = (array.write(place, value) for array, value in zip(arrays, values, strict=False))
        return number + 1, state, next_cell, *written

    arrays = [_array(reading.steps, units)]
    if keep:
        arrays += [_array(reading.steps, units, dtype) for dtype in (reading.precision, *["float32"] * 6)]
    zeros = tf.zeros([tf.shape(reading.rows)[1], units])
    states, *kept = _loop_on_one_thread(lambda number, *_: number < reading.steps, step, 0, zeros, zeros, *arrays)[3:]
    return tf.ensure_shape(states.stack(), [*reading.rows.shape, units]), kept


def _backward(d_states: tf.Tensor, table: tf.Tensor, recurrent: tf.Tensor, reading: Reading, kept: Kept) -> Pair:
    """The gradients of the table and of the recurrent kernel."""
    (units, width), transposed = recurrent.shape, tf.cast(tf.transpose(recurrent), reading.precision)
    befores, *per_step = kept

    def stretch(
        end: tf.Tensor, d_state: tf.Tensor, d_cell: tf.Tensor, d_table: tf.Tensor, d_recurrent: tf.Tensor
    ) -> LoopVars:
        size = tf.minimum(end, _STRETCH)
        places = reading.place(end - 1 - tf.range(size))

        def step(at: tf.Tensor, d_state: tf.Tensor, d_cell: tf.Tensor, found: tf.TensorArray) -> LoopVars:
            place = tf.gather(places, at)
            cell, input_gate, forget_gate, cell_gate, output_gate, squashed = (
                tf.ensure_shape(array.read(place), d_state.shape) for array in per_step
            )
            d_state += tf.gather(d_states, place)
            d_cell += tf.raw_ops.TanhGrad(y=squashed, dy=d_state * output_gate)
            parts = [
                tf.raw_ops.SigmoidGrad(y=input_gate, dy=d_cell * cell_gate),
                tf.raw_ops.SigmoidGrad(y=forget_gate, dy=d_cell * cell),
                tf.raw_ops.TanhGrad(y=cell_gate, dy=d_cell * input_gate),
                tf.raw_ops.SigmoidGrad(y=output_gate, dy=d_state * squashed),
            ]
            d_gates = tf.concat(parts, axis=1)
            d_before = tf.cast(tf.cast(d_gates, reading.precision) @ transposed, tf.float32)
            return at + 1, reading.masked(d_before, place), d_cell * forget_gate, found.write(at, d_gates)

        _, d_state, d_cell, found = _loop(lambda at, *_: at < size, step, 0, d_state, d_cell, _array(size, width))
        d_gates, before = tf.reshape(found.stack(), [-1, width]), tf.reshape(befores.gather(places), [-1, units])
        # tensor_scatter_nd_add would copy the whole table each time.
        d_table = tf.raw_ops.InplaceAdd(x=d_table, i=tf.reshape(tf.gather(reading.rows, places), [-1]), v=d_gates)
        d_recurrent += tf.cast(tf.matmul(before, tf.cast(d_gates, reading.precision), transpose_a=True), tf.float32)
        return end - size, d_state, d_cell, d_table, d_recurrent

    # Zeros from `Empty` are never shared with another tensor, and so may be changed in place.
    d_table = tf.ensure_shape(tf.raw_ops.Empty(shape=tf.shape(table), dtype=tf.float32, init=True), table.shape)
    zeros = tf.zeros([tf.shape(reading.rows)[1], units])
    start = zeros, zeros, d_table, tf.zeros_like(recurrent)
    *_, d_table, d_recurrent = _loop_on_one_thread(lambda end, *_: end > 0, stretch, reading.steps, *start)
    return d_table, d_recurrent


def _array(size: tf.Tensor, width: int, dtype: str = "float32") -> tf.TensorArray:
    return tf.TensorArray(dtype, size, element_shape=[None, width], clear_after_read=False)


def _loop(cond: Callable[..., tf.Tensor], body: Callable[..., LoopVars], *start: tf.Tensor) -> LoopVars:
    return tuple(tf.while_loop(cond, body, start, parallel_iterations=1))


def _loop_on_one_thread(cond: Callable[..., tf.Tensor], body: Callable[..., LoopVars], *start: tf.Tensor) -> LoopVars:
    """A step's operations are too small to be worth sharing out, and would take the weights from cache to cache."""
    if tf.executing_eagerly():
        return _loop(cond, body, *start)

    @tf.function(autograph=False, experimental_attributes={"_noinline": True})
    def whole() -> list[tf.Tensor]:
        return [end.flow if isinstance(end, tf.TensorArray) else end for end in _loop(cond, body, *start)]

    with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
        ends = whole.get_concrete_function()()
    return tuple(
        tf.TensorArray(first.dtype, flow=end) if isinstance(first, tf.TensorArray) else end
        for first, end in zip(start, ends, strict=True)
    )
