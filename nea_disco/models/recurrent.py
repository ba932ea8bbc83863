"""Recurrent layers that read each row only as far as its ids go. Their weights are those of stock Keras layers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from nea_disco.backend import has_gpu, keras, tf
from nea_disco.config import PRECISIONS
from nea_disco.data.randomness import Stream, dropout_masks, essay_seeds
from nea_disco.models.kernels.compilation import FASTEST_PRECISION
from nea_disco.models.kernels.cpu_lstm import cpu_lstm_states
from nea_disco.models.layers import Config, Shape, lengths_of_rows, serializable

NEA_RECURRENT_DROPOUT = 0.1
_NEA_LONGEST_MEMORY = 500
_CUDNN_STEPS = 65_535


@dataclass(frozen=True)
class LSTMOptions:
    """How a built model is run: the precision of the products on a CPU, in training steps and otherwise.

    With `on_cpu`, the CPU's loops are used even if there is a GPU.
    """

    training_precision: str = PRECISIONS[0]
    precision: str = PRECISIONS[0]
    no_recurrent_dropout: bool = False
    on_cpu: bool = False


@serializable
class Recurrent(keras.layers.Layer):
    """One stock layer a direction. Takes the embedded ids and the ids, and gives each direction's states.

    As in Keras, the input `dropout` is the same at every step. Networks are built without it, and get their rate from
    `set_dropout`; the argument is for loading a saved layer. Layers that share a `stream` differ in `seed_offset`.
    """

    def __init__(
        self,
        directions: Sequence[keras.layers.RNN | Config],
        stream: int,
        *,
        dropout: float = 0,
        seed_offset: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.directions = [keras.layers.deserialize(one) if isinstance(one, dict) else one for one in directions]
        self.units = self.directions[0].units
        self.stream = Stream(stream)
        self.seed_offset = seed_offset
        self.dropout = dropout
        self.options = LSTMOptions(training_precision=FASTEST_PRECISION)
        # XLA can compile neither the CPU's loops nor cuDNN's.
        self.supports_jit = False

    def get_config(self) -> Config:
        shared = {"stream": int(self.stream), "dropout": self.dropout, "seed_offset": self.seed_offset}
        return {**super().get_config(), **shared, **self._config_of_directions()}

    def _config_of_directions(self) -> Config:
        return {"directions": list(map(keras.layers.serialize, self.directions))}

    def build(self, embedded_shape: Shape) -> None:
        for direction in self.directions:
            direction.build(embedded_shape)

    def compute_output_shape(self, embedded_shape: Shape) -> list[Shape]:
        return [(embedded_shape[1], embedded_shape[0], self.units)] * len(self.directions)

    def call(self, embedded: tf.Tensor, ids: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        seeds = essay_seeds(tf.shape(ids)[0]) + self.seed_offset
        return self.states(embedded, ids, seeds, bool(training) and self.trainable)

    def states(self, embedded: tf.Tensor, ids: tf.Tensor, seeds: tf.Tensor, training: bool) -> list[tf.Tensor]:
        """On a GPU, Keras hands an `LSTM` with no mask to cuDNN. So the padding is put last in both directions."""
        lengths = lengths_of_rows(ids)
        states = []
        real = tf.sequence_mask(lengths, tf.shape(embedded)[1], tf.float32)[:, :, None]
        masks = self.input_masks(embedded, seeds, training)
        for number, direction in enumerate(self.directions):
            turned = partial(tf.reverse_sequence, seq_lengths=lengths, seq_axis=1) if number else tf.identity
            inputs = tf.ensure_shape(embedded * masks[number][:, None], embedded.shape)
            states.append(tf.transpose(turned(self.read(direction, turned(inputs), training)) * real, [1, 0, 2]))
        return states

    def input_masks(self, embedded: tf.Tensor, seeds: tf.Tensor, training: bool) -> tf.Tensor:
        rate = training * self.dropout
        return dropout_masks(seeds, self.stream, len(self.directions), embedded.shape[-1], rate)

    def read(self, direction: keras.layers.RNN, inputs: tf.Tensor, training: bool) -> tf.Tensor:
        # cuDNN keeps what its backward pass needs only when told that it is training.
        return direction(inputs, training=training)


@serializable
class LSTM(Recurrent):
    """On a CPU it runs the loops of `cpu_lstm`."""

    def __init__(
        self, units: int, stream: int, directions: int = 1, recurrent_dropout: float = 0, **kwargs: Any
    ) -> None:
        stock = partial(keras.layers.LSTM, units, return_sequences=True, recurrent_dropout=recurrent_dropout)
        super().__init__([stock() for _ in range(directions)], stream, **kwargs)

    def _config_of_directions(self) -> Config:
        return {"units": self.units, "directions": len(self.directions), "recurrent_dropout": self.recurrent_dropout}

    @property
    def recurrent_dropout(self) -> float:
        return float(self.directions[0].cell.recurrent_dropout)

    def read(self, direction: keras.layers.RNN, inputs: tf.Tensor, training: bool) -> tf.Tensor:
        """A batch that is too long for cuDNN goes through the cell, a step at a time."""
        stock = partial(super().read, direction, inputs, training)
        cell = direction.cell

        def by_steps() -> tf.Tensor:
            zeros = tf.zeros((tf.shape(inputs)[0], self.units))
            steps = tf.transpose(inputs, [1, 0, 2])
            return tf.transpose(tf.scan(lambda states, step: cell(step, states)[1], steps, [zeros] * 2)[0], [1, 0, 2])

        return stock() if self.recurrent_dropout else tf.cond(tf.shape(inputs)[1] > _CUDNN_STEPS, by_steps, stock)

    def states(self, embedded: tf.Tensor, ids: tf.Tensor, seeds: tf.Tensor, training: bool) -> list[tf.Tensor]:
        if has_gpu() and not self.options.on_cpu:
            return super().states(embedded, ids, seeds, training)
        weights = [layer.weights for layer in self.directions]
        rate = training * self.recurrent_dropout
        on_states = dropout_masks(seeds, Stream.STATE_DROPOUT, len(weights), self.units, rate)
        masks = tf.concat([self.input_masks(embedded, seeds, training), on_states], axis=2)
        precision = self.options.training_precision if training else self.options.precision
        return cpu_lstm_states(embedded, lengths_of_rows(ids), masks, weights, precision, training)


@serializable
class BiLSTM(LSTM):
    def __init__(self, units: int, stream: int, **kwargs: Any) -> None:
        super().__init__(units, stream, directions=2, **kwargs)

    def _config_of_directions(self) -> Config:
        return {"units": self.units}


def recurrent_layers(layers: Iterable[keras.Layer]) -> Iterator[Recurrent]:
    """Those among these layers, and within any of them that is a model."""
    for layer in layers:
        if isinstance(layer, Recurrent):
            yield layer
        elif isinstance(layer, keras.Model):
            yield from recurrent_layers(layer.layers)


def set_dropout(layers: Iterable[keras.Layer], rate: float) -> None:
    """Set the dropout on the inputs of each recurrent layer. It takes effect when the model is next traced."""
    for layer in recurrent_layers(layers):
        layer.dropout = float(rate)


def set_lstm_options(model: keras.Model, options: LSTMOptions) -> None:
    """For every recurrent layer in the model. They take effect when it is next traced."""
    for layer in recurrent_layers(model.layers):
        layer.options = options
        for direction in layer.directions if options.no_recurrent_dropout else ():
            direction.cell.recurrent_dropout = 0.0


def rules_out_cudnn(model: keras.Model) -> bool:
    """Whether recurrent dropout keeps an LSTM from using it."""
    layers = recurrent_layers(model.layers)
    return has_gpu() and any(isinstance(layer, LSTM) and layer.recurrent_dropout for layer in layers)


def chrono_initialize(lstm: keras.layers.LSTM, units: int, longest: int) -> None:
    """So many of its units start out remembering 1 to `longest` tokens (Tallec and Ollivier 2018).

    With the usual forget bias of 1, a mean over time is all but blind to anything far off, such as an essay's length
    or which paragraph this is, and training is slow to mend that.
    """
    forget = tf.math.log(keras.initializers.RandomUniform(1, longest)((units,)))
    rest = tf.zeros(lstm.units - units)
    lstm.weights[2].assign(tf.concat([-forget, rest, forget, rest + 1, tf.zeros(2 * lstm.units)], axis=0))


def initialize_as_nea(rnn: keras.layers.RNN) -> None:
    """Each gate's weights are drawn apart, as in Keras 1. Keras 3 draws them as one matrix, and so weaker."""
    initializers = keras.initializers.GlorotUniform, partial(keras.initializers.Orthogonal, gain=1.1)
    for weight, initializer in zip(rnn.weights, initializers, strict=False):
        rows, columns = weight.shape
        weight.assign(tf.concat([initializer()((rows, rnn.units)) for _ in range(columns // rnn.units)], axis=1))
    if isinstance(rnn, keras.layers.LSTM):
        chrono_initialize(rnn, rnn.units, _NEA_LONGEST_MEMORY)
