"""Mesgar and Strube's (2018) coherence vector: how steadily the tie between neighbouring sentences carries on."""

from typing import Any

from nea_disco.backend import keras, tf
from nea_disco.features.branches import CONTINUITY_GAIN
from nea_disco.models.layers import Config, Shape, serializable


@serializable
class LocalCoherence(keras.layers.Layer):
    """Takes a vector a token, as (batch, steps, width), and each sentence's start and length, padded with zeros.

    A text of fewer than three sentences has no continuity degree, and its vector is zero.
    """

    def __init__(self, filters: int, window: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.window = window

    def get_config(self) -> Config:
        return {**super().get_config(), "filters": self.filters, "window": self.window}

    def build(self, states_shape: Shape) -> None:
        self.kernel = self.add_weight(shape=(self.window, self.filters), name="kernel")
        self.bias = self.add_weight(shape=(self.filters,), initializer="zeros", name="bias")

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return states_shape[0], self.filters

    def call(self, states: tf.Tensor, sentences: tf.Tensor) -> tf.Tensor:
        # Spare sentences, so that even a batch of the shortest texts has a degree to mask.
        starts, lengths = tf.unstack(tf.pad(sentences, [[0, 0], [0, 2], [0, 0]]), 2, axis=2)
        degrees = CONTINUITY_GAIN * continuity(states, starts, lengths)
        wide = tf.pad(degrees, [[0, 0], [self.window - 1] * 2])
        places = tf.shape(degrees)[1] + self.window - 1
        windows = tf.stack([wide[:, step : step + places] for step in range(self.window)], axis=2)
        count = tf.reduce_sum(tf.cast(lengths[:, 2:] > 0, tf.int32), axis=1)
        real = tf.sequence_mask(tf.where(count > 0, count + self.window - 1, 0), places, tf.float32)[:, :, None]
        total = tf.reduce_sum(tf.tanh(tf.tensordot(windows, self.kernel, 1) + self.bias) * real, axis=1)
        return total / tf.maximum(tf.reduce_sum(real, axis=1), 1)


def continuity(states: tf.Tensor, starts: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """(batch, sentences - 2): |f·f'| ÷ width, for the relations f and f' of each three sentences in a row."""
    first, second = _most_alike(tf.stop_gradient(states), starts, lengths)
    relations = (tf.gather(states, first, batch_dims=1) + tf.gather(states, second, batch_dims=1)) / 2
    degrees = tf.abs(tf.reduce_mean(relations[:, :-1] * relations[:, 1:], axis=2))
    return degrees * tf.cast(lengths[:, 2:] > 0, tf.float32)


def _most_alike(states: tf.Tensor, starts: tf.Tensor, lengths: tf.Tensor) -> list[tf.Tensor]:
    """For each two sentences in a row, the places of their two states with the largest absolute product.

    One pair of sentences at a time, since all tokens against all would take memory in the square of an essay's length.
    """

    def sentence(number: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        within = tf.range(tf.maximum(tf.reduce_max(lengths[:, number]), 1))
        real = within < lengths[:, number, None]
        return tf.gather(states, tf.where(real, starts[:, number, None] + within, 0), batch_dims=1), real

    def pair(number: tf.Tensor) -> tf.Tensor:
        first, in_first = sentence(number)
        second, in_second = sentence(number + 1)
        products = tf.abs(tf.matmul(first, second, transpose_b=True))
        products = tf.where(in_first[:, :, None] & in_second[:, None], products, -1.0)
        best = tf.argmax(tf.reshape(products, [tf.shape(states)[0], -1]), axis=1, output_type=tf.int32)
        width = tf.shape(second)[1]
        return tf.stack([starts[:, number] + best // width, starts[:, number + 1] + best % width])

    found = tf.map_fn(pair, tf.range(tf.shape(starts)[1] - 1), parallel_iterations=2)
    return list(tf.unstack(tf.transpose(found, [1, 2, 0]), 2))
