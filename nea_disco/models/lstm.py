"""One direction of an LSTM, with a backward pass of our own.

Only the product with the previous state has to be inside the time loop. The products with the inputs, and all those
for the weights' gradients, are each one large matrix product outside it. Weights and gate order are Keras's.
"""

from collections.abc import Callable, Sequence

from nea_disco.backend import tf


def lstm_states(inputs: tf.Tensor, weights: Sequence[tf.Tensor], for_training: bool) -> tf.Tensor:
    """The state at each step, from zero initial state. Inputs and states are (steps, batch, width)."""
    kernel, recurrent, bias = weights
    gates = _product(inputs, kernel) + bias
    return _trainable_states(gates, recurrent) if for_training else _forward(gates, recurrent, False)[0]


def _flat(steps: tf.Tensor) -> tf.Tensor:
    return tf.reshape(steps, [-1, steps.shape[-1]])


def _product(steps: tf.Tensor, matrix: tf.Tensor) -> tf.Tensor:
    shape = tf.shape(steps)
    return tf.reshape(_flat(steps) @ matrix, [shape[0], shape[1], matrix.shape[1]])


def _forward(gates: tf.Tensor, recurrent: tf.Tensor, keep_slopes: bool) -> tuple[tf.Tensor, tf.TensorArray]:
    """The states and, if asked, the six local derivatives that the backward pass needs of each step."""
    steps, units = tf.shape(gates)[0], recurrent.shape[0]

    def step(
        time: tf.Tensor, state: tf.Tensor, cell: tf.Tensor, states: tf.TensorArray, slopes: tf.TensorArray
    ) -> tuple[tf.Tensor, ...]:
        write, keep, new, show = tf.split(tf.gather(gates, time) + state @ recurrent, 4, axis=1)
        write, keep, new, show = tf.sigmoid(write), tf.sigmoid(keep), tf.tanh(new), tf.sigmoid(show)
        written, kept = write * new, keep * cell
        cell = written + kept
        squashed = tf.tanh(cell)
        state = show * squashed
        if keep_slopes:
            of_gates = [written * (1 - write), kept * (1 - keep), write - written * new, state * (1 - show)]
            slopes = slopes.write(time, tf.stack([*of_gates, show - state * squashed, keep]))
        return time + 1, state, cell, states.write(time, state), slopes

    zeros = tf.zeros([tf.shape(gates)[1], units])
    start = (0, zeros, zeros, _per_step(steps, [None, units]), _per_step(steps, [6, None, units]))
    *_, states, slopes = tf.while_loop(lambda time, *_: time < steps, step, start, parallel_iterations=1)
    return states.stack(), slopes


def _per_step(steps: tf.Tensor, shape: list[int | None]) -> tf.TensorArray:
    return tf.TensorArray(tf.float32, steps, element_shape=shape, clear_after_read=False)


@tf.custom_gradient
def _trainable_states(
    gates: tf.Tensor, recurrent: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]]:
    states, slopes = _forward(gates, recurrent, True)

    def gradients(d_states: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        d_states = tf.convert_to_tensor(d_states)
        steps, transposed = tf.shape(states)[0], tf.transpose(recurrent)

        def step(
            time: tf.Tensor, d_state: tf.Tensor, d_cell: tf.Tensor, d_gates: tf.TensorArray
        ) -> tuple[tf.Tensor, ...]:
            write, keep, new, show, through_state, carried = tf.unstack(slopes.read(time), 6)
            d_state += tf.gather(d_states, time)
            d_cell += d_state * through_state
            d_step = tf.concat([d_cell * write, d_cell * keep, d_cell * new, d_state * show], axis=1)
            return time - 1, d_step @ transposed, d_cell * carried, d_gates.write(time, d_step)

        zeros = tf.zeros([tf.shape(states)[1], recurrent.shape[0]])
        start = (steps - 1, zeros, zeros, _per_step(steps, [None, recurrent.shape[1]]))
        d_gates = tf.while_loop(lambda time, *_: time >= 0, step, start, parallel_iterations=1)[-1].stack()
        return d_gates, tf.matmul(_flat(states[:-1]), _flat(d_gates[1:]), transpose_a=True)

    return states, gradients
