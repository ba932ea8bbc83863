"""The scoring head's layers whose weights are solved for, rather than trained."""

from typing import Any

from nea_disco.backend import keras, tf
from nea_disco.models.layers import Shape


class SolvedDense(keras.layers.Dense):
    """`Dense`, summed in float64, for weights that are solved for on standardised features.

    A feature that barely varies gets a large weight, which the bias cancels. In float32 a score would move in its
    fifth decimal with the order of the sum, and so with the size of the batch.
    """

    def call(self, features: tf.Tensor) -> tf.Tensor:
        sums = _float64(features) @ _float64(self.kernel) + (_float64(self.bias) if self.use_bias else 0)
        return self.activation(tf.cast(sums, tf.float32))


class RBF(keras.layers.Layer):
    """A weighted sum of exp(-squared distance) to each of some centres. It is solved for, and is zero until then."""

    def __init__(self, centres: int, outputs: int, **kwargs: Any) -> None:
        super().__init__(trainable=False, **kwargs)
        self.count = centres
        self.outputs = outputs

    def build(self, shape: Shape) -> None:
        shapes = shape[1:], shape[1:], (self.count, shape[1]), (self.count, self.outputs)
        self.origin, self.gains, self.centres, self.kernel = (self.add_weight(size, "zeros") for size in shapes)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], self.outputs

    def call(self, features: tf.Tensor) -> tf.Tensor:
        # The units nearly cancel, as the terms of `SolvedDense` do.
        points, centres, kernel = map(_float64, ((features - self.origin) * self.gains, self.centres, self.kernel))
        lengths = tf.reduce_sum(points**2, axis=1, keepdims=True) + tf.reduce_sum(centres**2, axis=1)
        return tf.cast(tf.exp(2 * tf.matmul(points, centres, transpose_b=True) - lengths) @ kernel, tf.float32)


class BagOfWords(keras.layers.Layer):
    """A linear term on a zero-padded bag of words, weighed by IDF and scaled to length 1. It is solved for too."""

    def __init__(self, buckets: int, outputs: int, **kwargs: Any) -> None:
        super().__init__(trainable=False, **kwargs)
        self.buckets = buckets
        self.outputs = outputs

    def build(self, shape: Shape) -> None:
        self.idf = self.add_weight((self.buckets + 1,), "zeros")
        self.kernel = self.add_weight((self.buckets + 1, self.outputs), "zeros")

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], self.outputs

    def call(self, bags: tf.Tensor) -> tf.Tensor:
        weighed = tf.math.l2_normalize(tf.gather(self.idf, bags), axis=1)
        return tf.reduce_sum(weighed[:, :, None] * tf.gather(self.kernel, bags), axis=1)


def _float64(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.convert_to_tensor(values), tf.float64)
