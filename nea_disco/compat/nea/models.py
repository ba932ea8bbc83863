"""The networks of NEA (Taghipour and Ng 2016), as encoders that our scoring head can stand on."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from nea_disco.backend import keras, tf
from nea_disco.config import NeaNetwork
from nea_disco.data.randomness import Stream
from nea_disco.io.word_vectors import Vectors
from nea_disco.models.encoder import embedding, encoder_model, essay_inputs
from nea_disco.models.layers import Config, FinalState, MeanOverTime, Pooling, Shape, StateDropout, serializable
from nea_disco.models.recurrent import LSTM, NEA_RECURRENT_DROPOUT, Recurrent, initialize_as_nea
from nea_disco.text.tokenizer import PAD

_STOCK_UNITS = {"gru": partial(keras.layers.GRU, reset_after=False), "simple": keras.layers.SimpleRNN}


@serializable
class Convolution(keras.layers.Layer):
    """`Conv1D` that keeps the length, and sees zeros beyond an essay's end however far its batch is padded."""

    def __init__(self, filters: int, window: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stock = keras.layers.Conv1D(filters, window, padding="same")

    def get_config(self) -> Config:
        return {**super().get_config(), "filters": self.stock.filters, "window": self.stock.kernel_size[0]}

    def build(self, embedded_shape: Shape) -> None:
        self.stock.build(embedded_shape)

    def compute_output_shape(self, embedded_shape: Shape) -> Shape:
        return *embedded_shape[:2], self.stock.filters

    def call(self, embedded: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        return self.stock(embedded * tf.cast(ids != PAD, tf.float32)[:, :, None])


@serializable
class AsStates(keras.layers.Layer):
    """A vector a token, laid out as a recurrent layer's states are."""

    def call(self, steps: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        return tf.transpose(steps * tf.cast(ids != PAD, tf.float32)[:, :, None], [1, 0, 2])


@serializable
class Attention(Pooling):
    """The states' sum under the weights softmax(v·tanh(W·h)), or that over the length."""

    def __init__(self, over_length: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.over_length = over_length

    def get_config(self) -> Config:
        return {**super().get_config(), "over_length": self.over_length}

    def build(self, states_shape: Sequence[Shape]) -> None:
        width = self.compute_output_shape(states_shape)[1]
        small = keras.initializers.RandomNormal
        self.kernel = self.add_weight(shape=(width, width), initializer=small(stddev=0.01), name="kernel")
        self.query = self.add_weight(shape=(width,), initializer=small(stddev=0.01), name="query")

    def call(self, states: Sequence[tf.Tensor], ids: tf.Tensor) -> tf.Tensor:
        joined = tf.concat(states, axis=2)
        real = tf.transpose(tf.cast(ids != PAD, tf.float32))
        energies = tf.reduce_sum(tf.tanh(tf.tensordot(joined, self.kernel, 1)) * self.query, axis=2)
        weights = tf.nn.softmax(energies - 1e9 * (1 - real), axis=0)
        weights /= tf.reduce_sum(real, axis=0) if self.over_length else 1
        return tf.reduce_sum(joined * weights[:, :, None], axis=0)


def build_nea_encoder(vectors: Vectors, network: NeaNetwork) -> keras.Model:
    """Embedding, convolution, recurrent layer, dropout and pooling."""
    inputs = essay_inputs()
    dropout = StateDropout(network.dropout)
    ids = inputs["tokens"]
    steps = embedded = embedding(vectors, "embedding")(ids)
    if network.cnndim:
        steps = Convolution(network.cnndim, network.cnnwin, name="convolution")(steps, ids)
    states = _recurrent_states(network, steps, ids) if network.rnndim else [AsStates()(steps, ids)]
    if not network.model_type.endswith("p"):
        (vector,) = dropout([FinalState()(states, ids)])
    elif network.aggregation == "mot":
        vector = MeanOverTime()(dropout(states), ids)
    else:
        vector = Attention(network.aggregation == "attmean", name="attention")(dropout(states), ids)
    return encoder_model(inputs, embedded, states, vector)


def _recurrent_states(network: NeaNetwork, *inputs: keras.KerasTensor) -> list[keras.KerasTensor]:
    directions = 1 + network.model_type.startswith("b")
    if network.rec_unit == "lstm":
        layer: Recurrent = LSTM(
            network.rnndim, Stream.ENCODER_DROPOUT, directions, NEA_RECURRENT_DROPOUT, name="recurrent"
        )
    else:
        stock = partial(_STOCK_UNITS[network.rec_unit], return_sequences=True, recurrent_dropout=NEA_RECURRENT_DROPOUT)
        layer = Recurrent([stock(network.rnndim) for _ in range(directions)], Stream.ENCODER_DROPOUT, name="recurrent")
    states = layer(*inputs)
    for direction in layer.directions:
        initialize_as_nea(direction)
    return list(states)
