"""The encoder under the tagger's head, which finds an argument's discourse elements, rates them and scores the whole.

Like the encoder's states, the segments' are (steps, batch, units).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.config import TaggerConfig
from nea_disco.data.randomness import Stream
from nea_disco.features.tagger.network import USUAL_LOG_LENGTH
from nea_disco.features.tagger.segments import SEGMENT_MEASURES
from nea_disco.model_file.spec import TaggerSpec
from nea_disco.models.encoder import Tensors, essay_inputs
from nea_disco.models.layers import Config, Shape, StateDropout, serializable
from nea_disco.models.recurrent import BiLSTM
from nea_disco.text.elements import EFFECTIVENESS

Dense = keras.layers.Dense


# The language model's states are many beside the BiLSTM's, so each is brought to this standard deviation.
_STATE_SPREAD = 0.25


def build_tagger(
    encoder: keras.Model, spec: TaggerSpec, config: TaggerConfig, segment_states: np.ndarray | None = None
) -> keras.Model:
    """Gives each segment's logits of "types" and "boundaries", each given span's of "effectiveness", and "scores".

    Given a sample of a language model's `segment_states`, it reads those too.
    """
    inputs = essay_inputs()
    encoded = encoder(dict(inputs))
    inputs["segments"] = segments = keras.Input((None,), dtype="int32", name="segments")
    inputs["segment_measures"] = keras.Input((None, SEGMENT_MEASURES), name="segment_measures")
    inputs["spans"] = keras.Input((None, 3), dtype="int32", name="spans")

    hidden = segment_features(encoded, inputs, config)
    if segment_states is not None:
        inputs["segment_states"] = keras.Input((None, segment_states.shape[1]), dtype="float16", name="segment_states")
        branch = StandardisedDense(2 * config.units, config.dropout, config.layers + 1, name="language_model_dense")
        hidden += branch(_swapped(inputs["segment_states"]))
        branch.adapt(segment_states)
    states = segment_encoder(keras.layers.ReLU()(hidden), inputs, config)
    essay = keras.layers.Concatenate()([MeanOverSegments()(states, segments), encoded["vector"]])
    [essay] = StateDropout(config.dropout)([essay])
    outputs = {
        "types": Dense(len(spec.types) + 1, name="types")(states),
        "boundaries": Dense(1, name="boundaries")(states),
        "effectiveness": effectiveness_head(states, essay, inputs, spec, config),
        "scores": Dense(len(spec.traits) or 1, "sigmoid", kernel_initializer="zeros", name="scores")(essay),
    }
    return keras.Model(inputs, outputs, name="tagger")


def segment_features(encoded: Tensors, inputs: Tensors, config: TaggerConfig) -> keras.KerasTensor:
    """Each segment's tokens pooled and joined with its measures, under a dense layer."""
    pooled = SegmentPooling()(encoded["states"], encoded["embedded"], inputs["segments"])
    [pooled] = StateDropout(config.dropout)([pooled])
    joined = keras.layers.Concatenate()([pooled, _swapped(inputs["segment_measures"])])
    return Dense(2 * config.units, name="segment_dense")(joined)


def segment_encoder(states: keras.KerasTensor, inputs: Tensors, config: TaggerConfig) -> keras.KerasTensor:
    """Residual BiLSTMs over the segments."""
    segments = inputs["segments"]
    for layer in range(1, config.layers + 1):
        bilstm = BiLSTM(config.units, Stream.SEGMENT_DROPOUT, seed_offset=layer, name=f"segment_bilstm_{layer}")
        read = StateDropout(config.dropout, seed_offset=layer)(bilstm(_swapped(states), segments))
        states += keras.layers.Concatenate()(read)
    return states


def effectiveness_head(
    states: keras.KerasTensor, essay: keras.KerasTensor, inputs: Tensors, spec: TaggerSpec, config: TaggerConfig
) -> keras.KerasTensor:
    """One hidden layer over a span's mean state, its essay's, and its type and length."""
    units = config.rating_units
    by_segment = Dense(units, use_bias=False, name="rating_segment")(states) + Dense(units, name="rating_essay")(essay)
    kinds = SpanKinds(len(spec.types), name="span_kinds")(inputs["spans"])
    hidden = MeanOverSpans()(by_segment, inputs["segments"], inputs["spans"])
    hidden += Dense(units, use_bias=False, name="rating_span")(kinds)
    return Dense(len(EFFECTIVENESS), name="effectiveness")(keras.layers.ReLU()(hidden))


def _swapped(values: keras.KerasTensor) -> keras.KerasTensor:
    return keras.ops.transpose(values, (1, 0, 2))


@serializable
class StandardisedDense(keras.layers.Layer):
    """A product with states that are standardised as in a sample. It starts at zero, to join a trained model."""

    def __init__(self, units: int, dropout: float, seed_offset: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.dropout = StateDropout(dropout, seed_offset)

    def get_config(self) -> Config:
        own = {"units": self.units, "dropout": self.dropout.rate, "seed_offset": self.dropout.seed_offset}
        return {**super().get_config(), **own}

    def build(self, states_shape: Shape) -> None:
        width = states_shape[-1]
        self.kernel = self.add_weight(shape=(width, self.units), initializer="zeros", name="kernel")
        self.centre = self.add_weight(shape=(width,), initializer="zeros", trainable=False, name="centre")
        self.gains = self.add_weight(shape=(width,), initializer="ones", trainable=False, name="gains")

    def adapt(self, sample: np.ndarray) -> None:
        spreads = sample.std(axis=0, dtype=np.float32)
        self.centre.assign(sample.mean(axis=0, dtype=np.float32))
        self.gains.assign(_STATE_SPREAD / np.maximum(spreads, max(np.median(spreads) / 4, 1e-4)))

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return *states_shape[:2], self.units

    def call(self, states: tf.Tensor, training: bool = False) -> tf.Tensor:
        standardised = (tf.cast(states, tf.float32) - self.centre) * self.gains
        [dropped] = self.dropout([standardised], training=training)
        return keras.ops.matmul(dropped, self.kernel)


@serializable
class SegmentPooling(keras.layers.Layer):
    """A segment's mean states and mean word vector, its last forward state and its first backward one."""

    def compute_output_shape(self, states_shape: Sequence[Shape], embedded_shape: Shape) -> Shape:
        return None, embedded_shape[0], 4 * (states_shape[0][2] or 0) + (embedded_shape[2] or 0)

    def call(self, states: Sequence[tf.Tensor], embedded: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        batch, count = tf.unstack(tf.shape(lengths))
        steps = tf.shape(embedded)[1]
        ends = tf.cumsum(lengths, axis=1)
        essays = tf.range(batch)
        segment = tf.searchsorted(ends, tf.tile([tf.range(steps)], [batch, 1]), "right")
        # The padding falls into one segment more, which is then cut off.
        slots = segment * batch + essays[:, None]
        sizes = tf.cast(tf.maximum(tf.transpose(lengths), 1), tf.float32)

        def means(values: tf.Tensor, slots: tf.Tensor) -> tf.Tensor:
            sums = tf.math.unsorted_segment_sum(values, slots, (count + 1) * batch)
            return tf.reshape(sums, [-1, batch, values.shape[-1]])[:-1] / sizes[:, :, None]

        def at(values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
            rows = tf.transpose(tf.minimum(places, steps - 1)) * batch + essays
            return tf.gather(tf.reshape(values, [-1, values.shape[-1]]), rows)

        pooled = [*(means(direction, tf.transpose(slots)) for direction in states), means(embedded, slots)]
        return tf.concat([*pooled, at(states[0], ends - 1), at(states[1], ends - lengths)], axis=2)


@serializable
class MeanOverSegments(keras.layers.Layer):
    """Each segment counts by its length."""

    def call(self, states: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        shares = tf.cast(lengths / tf.reduce_sum(lengths, axis=1, keepdims=True), tf.float32)
        return tf.reduce_sum(states * tf.transpose(shares)[:, :, None], axis=0)


@serializable
class MeanOverSpans(keras.layers.Layer):
    """Each segment counts by the tokens that it shares with the span."""

    def call(self, states: tf.Tensor, lengths: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
        ends = tf.cumsum(lengths, axis=1)[:, None]
        first = spans[:, :, :1]
        last = spans[:, :, 1:2]
        shared = tf.nn.relu(tf.minimum(ends, last) - tf.maximum(ends - lengths[:, None], first))
        return tf.cast(shared / tf.maximum(last - first, 1), tf.float32) @ tf.transpose(states, [1, 0, 2])


@serializable
class SpanKinds(keras.layers.Layer):
    """A span's type, one-hot; and again, times how far its log length lies above the usual."""

    def __init__(self, types: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.types = types

    def get_config(self) -> Config:
        return {**super().get_config(), "types": self.types}

    def call(self, spans: tf.Tensor) -> tf.Tensor:
        kinds = tf.one_hot(spans[:, :, 2] - 1, self.types)
        length = tf.math.log1p(tf.cast(spans[:, :, 1:2] - spans[:, :, :1], tf.float32)) - USUAL_LOG_LENGTH
        return tf.concat([kinds, kinds * length], axis=2)
