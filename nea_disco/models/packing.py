"""Two essays to a row, for batches whose lengths differ so much that half of their tokens would be padding."""

from nea_disco.backend import tf


class Lanes:
    """The shortest essay shares a lane with the longest, and so on. One step of padding between them clears the state.

    Tensors are time-major: (steps, essays, ...) before packing, and (steps, lanes, ...) after it.
    """

    def __init__(self, lengths: tf.Tensor, steps: tf.Tensor) -> None:
        count, order = tf.size(lengths), tf.argsort(lengths, stable=True)
        rank = tf.math.invert_permutation(order)
        partner = count - 1 - rank
        start = tf.where(rank > partner, tf.gather(lengths, tf.gather(order, partner)) + 1, 0)
        # All padding is read from, and written to, one more step at the end.
        spare, step = tf.reduce_max(start + lengths), tf.range(steps)[:, None]
        at = tf.where(step < lengths, start + step, spare)
        self._places = tf.stack([at, tf.broadcast_to(tf.minimum(rank, partner), tf.shape(at))], axis=2)
        self._shape = tf.stack([spare + 1, (count + 1) // 2])

    def packed(self, values: tf.Tensor, filler: tf.Tensor) -> tf.Tensor:
        return tf.ensure_shape(
            tf.tensor_scatter_nd_update(tf.fill(self._shape, filler), self._places, values), [None] * 2
        )

    def unpacked(self, states: tf.Tensor) -> tf.Tensor:
        return tf.gather_nd(states, self._places)
