"""The networks of NEA (Taghipour and Ng 2016), as encoders that our scoring head can stand on."""

from functools import partial
from typing import Any

from nea_disco.backend import keras, tf
from nea_disco.config import NeaNetwork
from nea_disco.data.randomness import SEED_LIMIT, Stream, random_bits
from nea_disco.data.word_vectors import Vectors
from nea_disco.models.encoder import WAYS, embedding, essay_inputs
from nea_disco.models.layers import Cell, Recurrent, Shape, start_with_memories
from nea_disco.text.tokenizer import PAD

_STATE_DROPOUT = 0.1
_LONGEST_MEMORY = 500


class Convolution(keras.layers.Layer):
    """`Conv1D` that keeps the length, and sees zeros beyond an essay's end however far its batch is padded."""

    def __init__(self, filters: int, window: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stock = keras.layers.Conv1D(filters, window, padding="same")

    def build(self, embedded_shape: Shape) -> None:
        self.stock.build(embedded_shape)

    def compute_output_shape(self, embedded_shape: Shape) -> Shape:
        return *embedded_shape[:2], self.stock.filters

    def call(self, embedded: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        return self.stock(embedded * tf.cast(ids != PAD, tf.float32)[:, :, None])


class Pooling(keras.layers.Layer):
    """Dropout, and then one vector for each essay's states, which come as (steps, batch, width).

    "mot" is their mean; "attsum" their sum under the weights softmax(v·tanh(W·h)); "attmean" that over the length.
    With "last", they are one vector an essay already.
    """

    def __init__(self, aggregation: str, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.aggregation, self.dropout = aggregation, dropout

    def build(self, states_shape: Shape) -> None:
        if self.aggregation.startswith("att"):
            width, small = states_shape[-1], keras.initializers.RandomNormal
            self.kernel = self.add_weight(shape=(width, width), initializer=small(stddev=0.01), name="kernel")
            self.query = self.add_weight(shape=(width,), initializer=small(stddev=0.01), name="query")

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return states_shape[-2:]

    def call(self, states: tf.Tensor, ids: tf.Tensor, seeds: tf.Tensor, training: bool = False) -> tf.Tensor:
        states = states[None] if self.aggregation == "last" else states
        if training and self.dropout:
            states *= self._mask(seeds, tf.shape(states)[0], states.shape[-1])
        if self.aggregation == "last":
            return states[0]
        real = tf.transpose(tf.cast(ids != PAD, tf.float32))
        weights = real
        if self.aggregation != "mot":
            energies = tf.reduce_sum(tf.tanh(tf.tensordot(states, self.kernel, 1)) * self.query, axis=2)
            weights = tf.nn.softmax(energies - 1e9 * (1 - real), axis=0)
        if self.aggregation != "attsum":
            weights /= tf.reduce_sum(real, axis=0)
        return tf.reduce_sum(states * weights[:, :, None], axis=0)

    def _mask(self, seeds: tf.Tensor, steps: tf.Tensor, width: int) -> tf.Tensor:
        """A draw is a step's number times a unit's odd one, modulo 2**32. Hashing each would cost a tenth of a step."""
        by_step = tf.transpose(tf.cast(random_bits(seeds, Stream.STEP_DROPOUT, steps), tf.uint32))
        by_unit = tf.cast(tf.bitwise.bitwise_or(random_bits(seeds, Stream.UNIT_DROPOUT, width), 1), tf.uint32)
        is_kept = by_step[:, :, None] * by_unit >= tf.constant(int(self.dropout * SEED_LIMIT), tf.uint32)
        return tf.cast(is_kept, tf.float32) / (1 - self.dropout)


def _start(way: keras.layers.Layer) -> None:
    """Each gate's weights are drawn apart, as in Keras 1. Keras 3 draws them as one matrix, and so weaker."""
    starts = keras.initializers.GlorotUniform, partial(keras.initializers.Orthogonal, gain=1.1)
    for weight, start in zip(way.weights, starts, strict=False):
        rows, columns = weight.shape
        weight.assign(tf.concat([start()((rows, way.units)) for _ in range(columns // way.units)], axis=1))
    if isinstance(way, keras.layers.LSTM):
        start_with_memories(way, way.units, _LONGEST_MEMORY)


def nea_encoder(vectors: Vectors, network: NeaNetwork) -> keras.Model:
    """Embedding, convolution, recurrent layer, dropout and pooling. Its outputs are named as our encoder's are."""
    inputs = essay_inputs()
    ids, seeds = inputs["tokens"], inputs["seeds"]
    steps = embedding(vectors, "words")(ids)
    outputs = {"embeddings": steps}
    if network.cnndim:
        steps = Convolution(network.cnndim, network.cnnwin, name="convolution")(steps, ids)
    is_pooled, directions = network.model_type.endswith("p"), 1 + network.model_type.startswith("b")
    if network.rnndim:
        cell = Cell(network.rec_unit, _STATE_DROPOUT, by_id=not network.cnndim, in_lanes=True)
        recurrent = Recurrent(network.rnndim, directions, False, Stream.ENCODER_DROPOUT, cell, name="recurrent")
        last, *ways = recurrent(steps, ids, seeds)
        for way in recurrent.ways:
            _start(way)
        outputs |= zip(WAYS, ways, strict=False)
        states = last if not is_pooled else keras.layers.Concatenate()(ways) if directions > 1 else ways[0]
    else:
        states = keras.ops.transpose(steps, (1, 0, 2))
    pooling = Pooling(network.aggregation if is_pooled else "last", network.dropout, name="pooling")
    return keras.Model(inputs, {"vector": pooling(states, ids, seeds), **outputs}, name="encoder")
