"""Batches of essays of like length, cut from flat arrays inside tf.data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.backend import tf
from nea_disco.data.corpus import Ints, Ragged
from nea_disco.data.randomness import SEED_LIMIT

Batch = dict[str, tf.Tensor]

# Sorting within a pool of this many batches leaves little padding, yet gives new batch-mates each epoch.
_POOL = 100
# A batch is cut short where its padded size would pass this many tokens an essay, so one long essay costs no more.
_TOKENS_AN_ESSAY = 1200
# Out of training, a batch that is a quarter full takes no essay shorter than this share of its longest.
_LEAST_FILL = 0.88


def plan(
    essays: Ints, lengths: Ints, size: int, rng: np.random.Generator | None = None, alike: bool = True
) -> list[Ints]:
    """These essays in batches of at most `size`: by length or, given `rng`, in random order.

    In random order, the essays of a batch are still `alike` in length, unless that is turned off.
    """
    most = size * (_POOL if alike else 1)
    pools = [essays] if rng is None else np.split(rng.permutation(essays), range(most, len(essays), most))
    batches = []
    for pool in pools:
        pool = pool[np.argsort(-lengths[pool], kind="stable")]
        start = 0
        while start < len(pool):
            room = int(np.clip(size * _TOKENS_AN_ESSAY // lengths[pool[start]], 1, size))
            if rng is None:
                close = np.count_nonzero(lengths[pool[start : start + room]] >= _LEAST_FILL * lengths[pool[start]])
                room = min(room, max(int(close), size // 4))
            batches.append(pool[start : start + room])
            start += room
    return batches if rng is None else [batches[number] for number in rng.permutation(len(batches))]


def essay_seeds(rng: np.random.Generator, count: int) -> Ints:
    return rng.integers(SEED_LIMIT, size=count)


class DenseRows:
    """A `Ragged` held as tensors, which gives any of its rows as one zero-padded int64 tensor."""

    def __init__(self, rows: Ragged) -> None:
        with tf.device("CPU"):
            self._values = tf.constant(np.concatenate([np.zeros((1, *rows.values.shape[1:]), np.int32), rows.values]))
            self._offsets = tf.constant(rows.offsets + 1)

    def __call__(self, numbers: tf.Tensor) -> tf.Tensor:
        starts, ends = tf.gather(self._offsets, numbers)[:, None], tf.gather(self._offsets, numbers + 1)[:, None]
        positions = starts + tf.range(tf.reduce_max(ends - starts))
        return tf.cast(tf.gather(self._values, tf.where(positions < ends, positions, 0)), tf.int64)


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

    def __iter__(self) -> Iterator[Batch]:
        """The batches, each loaded when it is asked for. This spares the time that a dataset takes to set up."""
        for essays in self.plan:
            with tf.device("CPU"):
                entries = {name: tf.constant(values[essays]) for name, values in self.per_essay.items()}
                batch = self.load({**entries, "essays": tf.constant(essays, tf.int64)})
            yield batch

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
