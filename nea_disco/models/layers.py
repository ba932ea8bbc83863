"""Layers over an LSTM's states. These come as a list with a tensor for each direction, zero on padding.

They are (steps, batch, units), as the loop makes them, and the directions are never joined: both would cost a copy.
"""

from collections.abc import Sequence
from typing import Any

from nea_disco.backend import keras, tf
from nea_disco.data.randomness import SEED_LIMIT, Stream, essay_seeds, random_bits
from nea_disco.features.error_rates import LEAST_ERROR_RATE
from nea_disco.text.tokenizer import PAD

Shape = tuple[int | None, ...]
Config = dict[str, Any]

# So that `keras.models.load_model` finds the layer, once this package is imported.
serializable = keras.saving.register_keras_serializable("nea_disco")


def lengths_of_rows(ids: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(ids != PAD, tf.int32), axis=1)


class Pooling(keras.layers.Layer):
    """From an essay's states and ids to one vector, with a number for each unit."""

    def compute_output_shape(self, states_shape: Sequence[Shape]) -> Shape:
        return states_shape[0][1], sum(shape[2] or 0 for shape in states_shape)


@serializable
class MeanOverTime(Pooling):
    """The mean of the states of the real tokens (Taghipour and Ng 2016)."""

    def call(self, states: Sequence[tf.Tensor], ids: tf.Tensor) -> tf.Tensor:
        sums = tf.concat([tf.reduce_sum(direction, axis=0) for direction in states], axis=1)
        return sums / tf.cast(lengths_of_rows(ids), tf.float32)[:, None]


@serializable
class VarianceOverTime(MeanOverTime):
    def call(self, states: Sequence[tf.Tensor], ids: tf.Tensor) -> tf.Tensor:
        return super().call([tf.square(direction) for direction in states], ids) - super().call(states, ids) ** 2


@serializable
class FinalState(Pooling):
    """The forward state at the last real token, and any backward one at the first."""

    def call(self, states: Sequence[tf.Tensor], ids: tf.Tensor) -> tf.Tensor:
        last = tf.stack([lengths_of_rows(ids) - 1, tf.range(tf.shape(ids)[0])], axis=1)
        return tf.concat([tf.gather_nd(states[0], last), *(backward[0] for backward in states[1:])], axis=1)


@serializable
class StateDropout(keras.layers.Layer):
    """Dropout with a new mask at each step, drawn from the essay's seed. A lone vector an essay is one step.

    Two such layers draw different masks if they differ in their `seed_offset`.
    """

    def __init__(self, rate: float, seed_offset: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate
        self.seed_offset = seed_offset

    def get_config(self) -> Config:
        return {**super().get_config(), "rate": self.rate, "seed_offset": self.seed_offset}

    def compute_output_shape(self, states_shape: Sequence[Shape]) -> Sequence[Shape]:
        return states_shape

    def call(self, states: Sequence[tf.Tensor], training: bool = False) -> Sequence[tf.Tensor]:
        if not (training and self.rate):
            return states
        seeds = essay_seeds(tf.shape(states[0])[-2]) + self.seed_offset
        steps = tf.shape(states[0])[0] if len(states[0].shape) == 3 else 1
        masks = tf.split(self.mask(seeds, steps, len(states) * states[0].shape[-1]), len(states), axis=2)
        return [part * tf.reshape(mask, tf.shape(part)) for part, mask in zip(states, masks, strict=True)]

    def mask(self, seeds: tf.Tensor, steps: tf.Tensor, width: int) -> tf.Tensor:
        """A draw is a step's number times a unit's odd one, modulo 2**32. Hashing each would cost a tenth of a step."""
        by_step = tf.transpose(tf.cast(random_bits(seeds, Stream.STEP_DROPOUT, steps), tf.uint32))
        by_unit = tf.cast(tf.bitwise.bitwise_or(random_bits(seeds, Stream.UNIT_DROPOUT, width), 1), tf.uint32)
        is_kept = by_step[:, :, None] * by_unit >= tf.constant(int(self.rate * SEED_LIMIT), tf.uint32)
        return tf.cast(is_kept, tf.float32) / (1 - self.rate)


@serializable
class TokenDense(keras.layers.Layer):
    """`Dense` over each token's states. Each direction meets its own rows of the kernel, on its own core."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def get_config(self) -> Config:
        return {**super().get_config(), "units": self.units}

    def build(self, shapes: Sequence[tuple[None, None, int]]) -> None:
        self.kernel = self.add_weight(shape=(sum(shape[-1] for shape in shapes), self.units), name="kernel")
        self.bias = self.add_weight(shape=(self.units,), initializer="zeros", name="bias")

    def compute_output_shape(self, shapes: Sequence[Shape]) -> Shape:
        return shapes[0][1], shapes[0][0], self.units

    def call(self, states: Sequence[tf.Tensor]) -> tf.Tensor:
        parts = zip(states, tf.split(self.kernel, len(states)), strict=True)
        summed = tf.add_n([tf.reshape(direction, [-1, rows.shape[0]]) @ rows for direction, rows in parts])
        steps, batch, _ = tf.unstack(tf.shape(states[0]))
        return tf.transpose(tf.reshape(summed + self.bias, [steps, batch, self.units]), [1, 0, 2])


@serializable
class ErrorRates(keras.layers.Layer):
    """Over the real tokens: the log of each error's mean probability and of their sum; each mean logit and their sum.

    The few tokens that look wrong decide the first half. The second tells how surely the rest look right.
    """

    def compute_output_shape(self, logits_shape: Shape) -> Shape:
        return logits_shape[0], 2 * ((logits_shape[2] or 0) + 1)

    def call(self, logits: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        real = tf.cast(ids != PAD, tf.float64)[:, :, None]

        # The order of a sum over tokens changes with the padding, and the logits add up to thousands.
        def means_and_sum(values: tf.Tensor) -> tf.Tensor:
            means = tf.reduce_sum(tf.cast(values, tf.float64) * real, axis=1) / tf.reduce_sum(real, axis=1)
            return tf.concat([means, tf.reduce_sum(means, axis=1, keepdims=True)], axis=1)

        rates = tf.math.log(means_and_sum(tf.sigmoid(logits)) + LEAST_ERROR_RATE)
        return tf.cast(tf.concat([rates, means_and_sum(logits)], axis=1), tf.float32)
