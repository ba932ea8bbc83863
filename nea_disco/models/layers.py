"""The length-aware recurrent layer under the encoder and both branches."""

from typing import Any

from nea_disco.backend import keras, tf
from nea_disco.models.lstm import lstm_states
from nea_disco.randomness import Stream, random_uniform
from nea_disco.text.tokenizer import PAD


class Recurrent(keras.layers.Layer):
    """An LSTM, one-way or two-way, that reads each row only as far as its ids go.

    Takes the embedded ids, the ids, and a seed a row for dropout. Gives the state at each token (zero on padding) and
    a summary: the mean of the real states, or each direction's final state. Its weights are those of the stock
    `LSTM` or `Bidirectional(LSTM)`, in the same order, and as there the input dropout is the same at every step.
    """

    def __init__(self, units: int, directions: int, mean: bool, dropout: float, stream: Stream, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.directions, self.mean, self.dropout, self.stream = units, directions, mean, dropout, stream

    def build(self, embedded_shape: tuple[Any, ...]) -> None:
        def forget_bias(shape: tuple[int], dtype: str | None = None) -> tf.Tensor:
            return tf.repeat([0.0, 1.0, 0.0, 0.0], self.units)

        gates = 4 * self.units
        self.parts = [
            [
                self.add_weight(shape=(embedded_shape[-1], gates), initializer="glorot_uniform", name=f"kernel_{way}"),
                self.add_weight(shape=(self.units, gates), initializer="orthogonal", name=f"recurrent_kernel_{way}"),
                self.add_weight(shape=(gates,), initializer=forget_bias, name=f"bias_{way}"),
            ]
            for way in range(self.directions)
        ]

    def compute_output_shape(self, embedded_shape: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        batch, steps, _ = embedded_shape
        return (batch, steps, self.directions * self.units), (batch, self.directions * self.units)

    def call(
        self, embedded: tf.Tensor, ids: tf.Tensor, seeds: tf.Tensor, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        learning = bool(training) and self.trainable
        real = tf.cast(ids != PAD, tf.float32)
        lengths = tf.reduce_sum(tf.cast(ids != PAD, tf.int32), axis=1)
        inputs = [tf.transpose(embedded, [1, 0, 2])] * self.directions
        if learning and self.dropout:
            draws = random_uniform(seeds, self.stream, self.directions * embedded.shape[-1])
            masks = tf.split(tf.cast(draws >= self.dropout, tf.float32) / (1 - self.dropout), self.directions, axis=1)
            inputs = [tf.ensure_shape(steps * mask, steps.shape) for steps, mask in zip(inputs, masks, strict=True)]

        def turned(steps: tf.Tensor, way: int) -> tf.Tensor:
            # The padding stays at the end in both directions, where it cannot reach a real state.
            return tf.reverse_sequence(steps, lengths, seq_axis=0, batch_axis=1) if way else steps

        runs = [
            lstm_states(turned(inputs[way], way), [tf.convert_to_tensor(part) for part in weights], learning)
            for way, weights in enumerate(self.parts)
        ]
        states = tf.concat([turned(run, way) for way, run in enumerate(runs)], axis=2)
        states = tf.transpose(states, [1, 0, 2]) * real[:, :, None]
        if self.mean:
            return states, tf.reduce_sum(states, axis=1) / tf.reduce_sum(real, axis=1, keepdims=True)
        last = tf.stack([lengths - 1, tf.range(tf.shape(lengths)[0])], axis=1)
        return states, tf.concat([tf.gather_nd(run, last) for run in runs], axis=1)
