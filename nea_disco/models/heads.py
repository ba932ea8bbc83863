"""The layers of our own that the heads are made of."""

from collections.abc import Sequence
from typing import Any

from nea_disco.backend import keras, tf
from nea_disco.models.layers import Shape
from nea_disco.text.tokenizer import PAD

_LEAST_RATE = 1e-4


class TokenDense(keras.layers.Layer):
    """`Dense` over each token's states. Each direction meets its own rows of the kernel, on its own core."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, shapes: Sequence[tuple[None, None, int]]) -> None:
        self.kernel = self.add_weight(shape=(sum(shape[-1] for shape in shapes), self.units), name="kernel")
        self.bias = self.add_weight(shape=(self.units,), initializer="zeros", name="bias")

    def compute_output_shape(self, shapes: Sequence[Shape]) -> Shape:
        return shapes[0][1], shapes[0][0], self.units

    def call(self, states: Sequence[tf.Tensor]) -> tf.Tensor:
        parts = zip(states, tf.split(self.kernel, len(states)), strict=True)
        summed = tf.add_n([tf.reshape(way, [-1, rows.shape[0]]) @ rows for way, rows in parts])
        steps, batch, _ = tf.unstack(tf.shape(states[0]))
        return tf.transpose(tf.reshape(summed + self.bias, [steps, batch, self.units]), [1, 0, 2])


class Variances(keras.layers.Layer):
    """Each state's variance over the real tokens, from each direction's states, which are zero on padding."""

    def compute_output_shape(self, states_shape: Sequence[Shape]) -> Shape:
        return states_shape[0][1], sum(shape[2] or 0 for shape in states_shape)

    def call(self, states: Sequence[tf.Tensor], means: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        squares = tf.concat([tf.reduce_sum(tf.square(way), axis=0) for way in states], axis=1)
        return squares / tf.reduce_sum(tf.cast(ids != PAD, tf.float32), axis=1, keepdims=True) - tf.square(means)


class MistakeRates(keras.layers.Layer):
    """Over the real tokens: the log of each mistake's mean probability and of their sum; each mean logit and their sum.

    The few tokens that look wrong decide the first half. The second tells how surely the rest look right.
    """

    def compute_output_shape(self, logits_shape: Shape) -> Shape:
        return logits_shape[0], 2 * ((logits_shape[2] or 0) + 1)

    def call(self, logits: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        real = _float64(ids != PAD)[:, :, None]

        # The order of a sum over tokens changes with the padding, and the logits add up to thousands.
        def means_and_sum(values: tf.Tensor) -> tf.Tensor:
            means = tf.reduce_sum(_float64(values) * real, axis=1) / tf.reduce_sum(real, axis=1)
            return tf.concat([means, tf.reduce_sum(means, axis=1, keepdims=True)], axis=1)

        rates = tf.math.log(means_and_sum(tf.sigmoid(logits)) + _LEAST_RATE)
        return tf.cast(tf.concat([rates, means_and_sum(logits)], axis=1), tf.float32)


class SolvedDense(keras.layers.Dense):
    """`Dense`, summed in float64, for weights that are solved for on standardised features.

    A feature that barely varies gets a large weight, which the bias cancels. In float32 a score would move in its
    fifth decimal with the order of the sum, and so with the size of the batch.
    """

    def call(self, features: tf.Tensor) -> tf.Tensor:
        sums = _float64(features) @ _float64(self.kernel) + (_float64(self.bias) if self.use_bias else 0)
        return self.activation(tf.cast(sums, tf.float32))


class Radial(keras.layers.Layer):
    """A weighted sum of exp(-squared distance) to each of some centres. It is solved for, and is zero until then."""

    def __init__(self, centres: int, outputs: int, **kwargs: Any) -> None:
        super().__init__(trainable=False, **kwargs)
        self.count, self.outputs = centres, outputs

    def build(self, shape: Shape) -> None:
        shapes = shape[1:], shape[1:], (self.count, shape[1]), (self.count, self.outputs)
        self.origin, self.gains, self.centres, self.kernel = (self.add_weight(own, "zeros") for own in shapes)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], self.outputs

    def call(self, features: tf.Tensor) -> tf.Tensor:
        # The units nearly cancel, as the terms of `SolvedDense` do.
        points, centres, kernel = map(_float64, ((features - self.origin) * self.gains, self.centres, self.kernel))
        lengths = tf.reduce_sum(points**2, axis=1, keepdims=True) + tf.reduce_sum(centres**2, axis=1)
        return tf.cast(tf.exp(2 * tf.matmul(points, centres, transpose_b=True) - lengths) @ kernel, tf.float32)


class WordWeights(keras.layers.Layer):
    """A linear term on a zero-padded bag of words, weighed by rarity and scaled to length 1. It is solved for too."""

    def __init__(self, buckets: int, outputs: int, **kwargs: Any) -> None:
        super().__init__(trainable=False, **kwargs)
        self.buckets, self.outputs = buckets, outputs

    def build(self, shape: Shape) -> None:
        self.rarity = self.add_weight((self.buckets + 1,), "zeros")
        self.kernel = self.add_weight((self.buckets + 1, self.outputs), "zeros")

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], self.outputs

    def call(self, bags: tf.Tensor) -> tf.Tensor:
        weighed = tf.math.l2_normalize(tf.gather(self.rarity, bags), axis=1)
        return tf.reduce_sum(weighed[:, :, None] * tf.gather(self.kernel, bags), axis=1)


def _float64(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.convert_to_tensor(values), tf.float64)
