"""Training's batches, cut from flat arrays inside tf.data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.backend import tf
from nea_disco.data.randomness import SEED_LIMIT
from nea_disco.features.corpus import Ints, Ragged
from nea_disco.features.inputs import Inputs, lengths_of, plan
from nea_disco.progress import progress

Batch = dict[str, tf.Tensor]


class DenseRows:
    """A `Ragged` held as tensors, which gives any of its rows as one zero-padded tensor, of int64 or float32."""

    def __init__(self, rows: Ragged) -> None:
        values = rows.values
        with tf.device("CPU"):
            self._values = tf.constant(np.concatenate([np.zeros((1, *values.shape[1:]), values.dtype), values]))
            self._offsets = tf.constant(rows.offsets + 1)

    def __call__(self, numbers: tf.Tensor, integers: str = "int64") -> tf.Tensor:
        starts = tf.gather(self._offsets, numbers)[:, None]
        ends = tf.gather(self._offsets, numbers + 1)[:, None]
        positions = starts + tf.range(tf.reduce_max(ends - starts))
        rows = tf.gather(self._values, tf.where(positions < ends, positions, 0))
        return rows if rows.dtype.is_floating else tf.cast(rows, integers)


@dataclass(frozen=True)
class Batches:
    """A plan of batches, and how to load one.

    `load` gets a batch's essay numbers as "essays", and their entries in each of `per_essay` under its name.
    Each dataset traces it anew, so a costly one should be a `tf.function`.
    """

    plan: Sequence[Ints]
    per_essay: Mapping[str, np.ndarray]
    load: Callable[[Batch], Batch]

    def __len__(self) -> int:
        return len(self.plan)

    def map(self, function: Callable[[Batch], np.ndarray]) -> Iterator[np.ndarray]:
        """Each batch is loaded when it is asked for. This spares the time that a dataset takes to set up."""
        for essays in progress(self.plan, "Validating"):
            with tf.device("CPU"):
                entries = {name: tf.constant(values[essays]) for name, values in self.per_essay.items()}
                batch = self.load({**entries, "essays": tf.constant(essays, tf.int64)})
            yield function(batch)

    def rows(self, function: Callable[[Batch], np.ndarray]) -> np.ndarray:
        """The function's row for each essay, in the order of the essays' numbers."""
        return np.concatenate(list(self.map(function)))[np.argsort(np.concatenate(self.plan))]

    def dataset(self) -> tf.data.Dataset:
        """The batches, loaded ahead of their use."""
        planned = Ragged.of(self.plan)
        essays = planned.values.astype(np.int64)
        with tf.device("CPU"):
            table = {name: tf.constant(values[essays]) for name, values in self.per_essay.items()}
            table["essays"] = tf.constant(essays)
        bounds = tf.data.Dataset.from_tensor_slices((planned.offsets[:-1], planned.offsets[1:]))
        loaded = bounds.map(lambda start, end: self.load({name: cells[start:end] for name, cells in table.items()}))
        return loaded.prefetch(2)


class ScorerBatches:
    """Makes a scorer's training batches from its inputs, and from more arrays with a row an essay, such as targets."""

    def __init__(self, inputs: Inputs, by_length: bool) -> None:
        self._lengths = lengths_of(inputs)
        self._by_length = by_length
        self._ragged = {name: DenseRows(rows) for name, rows in inputs.items() if isinstance(rows, Ragged)}
        self._dense = {name: rows for name, rows in inputs.items() if not isinstance(rows, Ragged)}

    def epoch(self, essays: Ints, size: int, rng: np.random.Generator) -> Batches:
        per_essay = {**self._dense, "seeds": rng.integers(SEED_LIMIT, size=len(self._lengths))}
        return Batches(plan(essays, self._lengths, size, rng, self._by_length), per_essay, self._load)

    def paired_epoch(self, essays: Ints, partners: Ints, size: int, rng: np.random.Generator) -> Batches:
        """Batches of `size` essays, each followed by their `partners` in the same order."""
        batches = self.epoch(essays, size, rng)
        others = np.arange(len(self._lengths))
        others[essays] = partners
        entries = {**batches.per_essay, "pairs": np.arange(len(others))}

        def load(batch: Batch) -> Batch:
            both = {name: tf.concat(tf.unstack(batch[name], 2, axis=1), axis=0) for name in entries}
            return self._load({**both, "essays": both["pairs"]})

        return Batches(batches.plan, {name: np.stack([rows, rows[others]], 1) for name, rows in entries.items()}, load)

    def _load(self, batch: Batch) -> Batch:
        return {**batch, **{name: rows(batch["essays"], "int32") for name, rows in self._ragged.items()}}
