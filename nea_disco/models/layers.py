"""The length-aware recurrent layer under the encoder and both branches."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from nea_disco.backend import has_gpu, keras, tf
from nea_disco.config import PRECISIONS, check_choice
from nea_disco.data.randomness import Stream, random_uniform
from nea_disco.models.lstm import Pair, Reading, lstm_states
from nea_disco.models.packing import Lanes
from nea_disco.text.tokenizer import PAD

_ID_LIMIT = 2**31
_STOCK = {
    "lstm": keras.layers.LSTM,
    "gru": partial(keras.layers.GRU, reset_after=False),
    "simple": keras.layers.SimpleRNN,
}

Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Tuning:
    """The rate of input dropout, and the precision of the products on a CPU, in training and in use."""

    dropout: float = 0.0
    training_precision: str = "float32"
    precision: str = "float32"


@dataclass(frozen=True)
class Cell:
    """The recurrent unit, and the rate of dropout on its state.

    With `by_id`, the ids must decide the embedded values: equal ids are read as one input, and only the first gets the
    gradient. `in_lanes` suits training on batches of unlike lengths.
    """

    unit: str = "lstm"
    state_dropout: float = 0.0
    by_id: bool = True
    in_lanes: bool = False


class Recurrent(keras.layers.Layer):
    """An LSTM, one-way or two-way, that reads each row only as far as its ids go.

    Takes the embedded ids, the ids, and a seed a row for dropout. Gives a summary, which is the mean of the real states
    or each direction's final state, and then each direction's states, as (steps, batch, units) and zero on padding.
    Its weights are those of stock `LSTM` layers, and as there the input dropout is the same at every step.

    `tuning` belongs to a run and is not saved. It takes effect when the layer is next traced.
    """

    def __init__(
        self, units: int, directions: int, mean: bool, stream: Stream, cell: Cell | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.mean, self.stream, self.cell = units, mean, stream, cell or Cell()
        self.tuning = Tuning()
        stock = partial(_STOCK[self.cell.unit], units, return_sequences=True, recurrent_dropout=self.cell.state_dropout)
        self.ways = [stock() for _ in range(directions)]

    def build(self, embedded_shape: Shape) -> None:
        for way in self.ways:
            way.build(embedded_shape)

    def compute_output_shape(self, embedded_shape: Shape) -> list[Shape]:
        batch, steps, _ = embedded_shape
        return [(batch, len(self.ways) * self.units), *[(steps, batch, self.units)] * len(self.ways)]

    def call(self, embedded: tf.Tensor, ids: tf.Tensor, seeds: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        learning = bool(training) and self.trainable
        lengths = tf.reduce_sum(tf.cast(ids != PAD, tf.int32), axis=1)
        masks = self._masks(seeds, self.stream, embedded.shape[-1], learning * self.tuning.dropout)
        if has_gpu() or self.cell.unit != "lstm":
            runs = self._by_stock_layers(embedded, lengths, masks, learning)
        else:
            runs = self._by_own_loop(embedded, ids, lengths, seeds, masks, learning)
        states, totals = zip(*runs, strict=True)
        if self.mean:
            return [tf.concat(totals, axis=1) / tf.cast(lengths, tf.float32)[:, None], *states]
        last = tf.stack([lengths - 1, tf.range(tf.shape(lengths)[0])], axis=1)
        return [tf.concat([tf.gather_nd(states[0], last), *(way[0] for way in states[1:])], axis=1), *states]

    def _masks(self, seeds: tf.Tensor, stream: Stream, width: int, rate: float) -> list[tf.Tensor] | None:
        """A dropout mask for each direction."""
        if not rate:
            return None
        draws = random_uniform(seeds, stream, len(self.ways) * width)
        return list(tf.split(tf.cast(draws >= rate, tf.float32) / (1 - rate), len(self.ways), axis=1))

    def _by_own_loop(
        self,
        embedded: tf.Tensor,
        ids: tf.Tensor,
        lengths: tf.Tensor,
        seeds: tf.Tensor,
        masks: list[tf.Tensor] | None,
        learning: bool,
    ) -> list[Pair]:
        state_masks = self._masks(seeds, Stream.STATE_DROPOUT, self.units, learning * self.cell.state_dropout)
        lanes = Lanes(lengths, tf.shape(ids)[1]) if learning and self.cell.in_lanes else None
        if lanes:
            # Lanes need some padding to put between two essays.
            ids, embedded = tf.pad(ids, [[0, 0], [0, 1]]), tf.pad(embedded, [[0, 0], [0, 1], [0, 0]])
        # Tokens with one id and one dropout mask are one input. An essay and its twin share a seed, and so a mask.
        keys = tf.cast(ids, tf.int64) + (seeds[:, None] * _ID_LIMIT if masks or state_masks else 0)
        if not self.cell.by_id:
            places = tf.reshape(tf.range(tf.size(ids, tf.int64)), tf.shape(ids))
            keys = tf.where(ids == PAD, tf.constant(PAD, tf.int64), places * _ID_LIMIT + 1)
        distinct, rows = tf.unique(tf.reshape(keys, [-1]))
        first = tf.math.unsorted_segment_min(tf.range(tf.size(rows)), rows, tf.size(distinct))
        inputs, owners = tf.gather(tf.reshape(embedded, [-1, embedded.shape[-1]]), first), first // tf.shape(ids)[1]
        rows = tf.transpose(tf.reshape(rows, tf.shape(ids)))
        rows = lanes.packed(rows[:-1], filler=rows[-1, 0]) if lanes else rows
        precision = self.tuning.training_precision if learning else self.tuning.precision
        runs = [
            lstm_states(
                inputs * tf.gather(masks[number], owners) if masks else inputs,
                distinct % _ID_LIMIT == PAD,
                [tf.convert_to_tensor(weight) for weight in way.weights],
                Reading(rows, number == 1, precision, tf.gather(state_masks[number], owners) if state_masks else None),
                learning,
            )
            for number, way in enumerate(self.ways)
        ]
        if lanes:
            return [(states, tf.reduce_sum(states, axis=0)) for states in (lanes.unpacked(run[0]) for run in runs)]
        return runs

    def _by_stock_layers(
        self, embedded: tf.Tensor, lengths: tf.Tensor, masks: list[tf.Tensor] | None, learning: bool
    ) -> list[Pair]:
        """On a GPU, Keras hands an `LSTM` with no mask to cuDNN. The padding is last in both directions.

        Dropout on the state is Keras's own here, drawn from a seed that checkpoints keep.
        """
        real = tf.sequence_mask(lengths, tf.shape(embedded)[1], tf.float32)[:, :, None]

        def turned(steps: tf.Tensor, number: int) -> tf.Tensor:
            return tf.reverse_sequence(steps, lengths, seq_axis=1) if number else steps

        runs = []
        for number, way in enumerate(self.ways):
            inputs = tf.ensure_shape(embedded * masks[number][:, None], embedded.shape) if masks else embedded
            # cuDNN keeps what its backward pass needs only when told that it is training.
            states = turned(way(turned(inputs, number), training=learning), number) * real
            runs.append((tf.transpose(states, [1, 0, 2]), tf.reduce_sum(states, axis=1)))
        return runs


def start_with_memories(way: keras.layers.LSTM, units: int, longest: int) -> None:
    """So many of its units start out remembering 1 to `longest` tokens, by their input and forget gates' biases.

    With the usual forget bias of 1, a mean over time is all but blind to anything far off, such as an essay's length
    or which paragraph this is, and training is slow to mend that.
    """
    hold, rest = tf.math.log(keras.initializers.RandomUniform(1, longest)((units,))), tf.zeros(way.units - units)
    way.weights[2].assign(tf.concat([-hold, rest, hold, rest + 1, tf.zeros(2 * way.units)], axis=0))


def use_precision(model: keras.Model, precision: str) -> None:
    tune_recurrent(model, Tuning(precision=check_choice("precision", precision, PRECISIONS)))


def tune_recurrent(model: keras.Model, tuning: Tuning) -> None:
    """Tune every LSTM in the model, before it is traced."""
    for layer in model.layers:
        if isinstance(layer, Recurrent):
            layer.tuning = tuning
        elif isinstance(layer, keras.Model):
            tune_recurrent(layer, tuning)
