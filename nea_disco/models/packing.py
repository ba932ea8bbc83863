"""Sequence packing: two essays to a row, for batches that would otherwise be half padding."""

from typing import Any

from nea_disco.backend import has_gpu, tf
from nea_disco.data.randomness import Stream
from nea_disco.models.cpu_lstm import distinct_inputs
from nea_disco.models.layers import lengths_of_rows
from nea_disco.models.recurrent import LSTM

NEA_RECURRENT_DROPOUT = 0.1


class SequencePacking:
    """The shortest essay shares a row with the longest, and so on. One step of padding between them clears the state.

    Tensors are time-major: (steps, essays, ...) before packing, and (steps, rows, ...) after it.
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
        packed = tf.tensor_scatter_nd_update(tf.fill(self._shape, filler), self._places, values)
        return tf.ensure_shape(packed, [None, None])

    def unpacked(self, states: tf.Tensor) -> tf.Tensor:
        return tf.gather_nd(states, self._places)


class PackedLSTM(LSTM):
    """For training on batches of unlike lengths, with the dropout on the state that NEA has."""

    def __init__(
        self, units: int, directions: int, recurrent_dropout: float = NEA_RECURRENT_DROPOUT, **kwargs: Any
    ) -> None:
        super().__init__(units, Stream.ENCODER_DROPOUT, directions, recurrent_dropout, **kwargs)

    def states(self, embedded: tf.Tensor, ids: tf.Tensor, seeds: tf.Tensor, training: bool) -> list[tf.Tensor]:
        if has_gpu() or not training:
            return super().states(embedded, ids, seeds, training)
        packing = SequencePacking(lengths_of_rows(ids), tf.shape(ids)[1])
        # One more step, so that there is some padding to put between two essays.
        inputs = distinct_inputs(tf.pad(embedded, [[0, 0], [0, 1], [0, 0]]), tf.pad(ids, [[0, 0], [0, 1]]), seeds)
        packed = inputs._replace(rows=packing.packed(inputs.rows[:-1], filler=inputs.rows[-1, 0]))
        return [packing.unpacked(states) for states in self.cpu_states(packed, seeds, training)]
