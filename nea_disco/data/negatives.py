"""Pre-training's examples: each essay beside a freshly shuffled twin."""

from collections.abc import Callable, Sequence

import numpy as np

from nea_disco.backend import has_gpu, tf
from nea_disco.config import Move
from nea_disco.data.batching import Batch, Batches, DenseRows, essay_seeds, plan
from nea_disco.data.corpus import Ints, Ragged, offsets_of
from nea_disco.data.corruptions import Pieced, corrupted
from nea_disco.data.error_injection import damaged
from nea_disco.data.error_types import MistakeTables
from nea_disco.data.pieces import corruptible
from nea_disco.data.position_labels import place_labels, unmoved
from nea_disco.data.randomness import Stream, random_bits
from nea_disco.data.row_ops import take

# How far, as a share, a donor's length may be from that of the essay that it gives to.
_DONOR_SPREAD = 0.1


class Twins:
    """Makes batches of pairs from a corpus.

    pieces: for each kind of shuffle, each essay's pieces. moves: what each kind does with them.
    mistakes: what the word objective's damage is drawn from, or None to leave the words alone.
    places: whether to label the tokens for the place objective. style: each essay's measures, for the style one.
    """

    def __init__(
        self,
        essays: Ragged,
        pieces: Sequence[Ragged],
        moves: Sequence[Move],
        recased: Ints,
        mistakes: MistakeTables | None,
        places: bool = False,
        style: np.ndarray | None = None,
    ) -> None:
        self.lengths = essays.lengths
        self.corruptible = corruptible(pieces)
        self._tokens = DenseRows(essays)
        counts = np.concatenate([kind.lengths for kind in pieces])
        self._pieces = DenseRows(Ragged(np.concatenate([kind.values for kind in pieces]), offsets_of(counts)))
        self._moves = np.array(moves, np.int64)
        self._recased = tf.constant(recased)
        self._mistakes = mistakes
        self._wants_places, self._style = places, {} if style is None else {"style": style}
        self._traced_load: Callable[[Batch], Batch] | None = None
        # tf.data runs on the CPU alone. With a GPU, `pairs` corrupts the batch there instead, after the prefetch.
        self._on_device = has_gpu()

    def batches(self, essays: Ints, size: int, rng: np.random.Generator, kind: int | None = None) -> Batches:
        """`size` pairs a batch, of one `kind` and undamaged, or else each of a random kind that works on it.

        Essays that cannot be corrupted are left out, unless the word objective has a use for them.
        """
        count = len(self.lengths)
        seeds = essay_seeds(rng, count)
        kinds = np.argmax(rng.random(self.corruptible.shape[::-1]) + self.corruptible.T, axis=1)
        if kind is not None:
            kinds[:] = kind
        damage = kind is None and self._mistakes is not None
        if not damage:
            essays = essays[self.corruptible[kinds[essays], essays]]
        per_essay = {
            "seeds": seeds,
            "piece_rows": kinds * count + np.arange(count),
            "kinds": kinds,
            "moves": self._moves[kinds],
            "damage": np.full(count, damage),
            **self._style,
        }
        if Move.REPLACE in self._moves:
            replacing = list(self._moves).index(Move.REPLACE)
            donors = self._donors(essays[self.corruptible[replacing, essays]], rng)
            per_essay |= {"donors": donors, "donor_rows": replacing * count + donors}
        if self._traced_load is None:
            spec = {name: tf.TensorSpec([None, *own.shape[1:]], own.dtype) for name, own in per_essay.items()}
            spec["essays"] = tf.TensorSpec([None], tf.int64)
            self._traced_load = tf.function(self._load, input_signature=[spec], autograph=False)
        return Batches(plan(essays, self.lengths, size, rng), per_essay, self._traced_load)

    def _donors(self, essays: Ints, rng: np.random.Generator) -> Ints:
        """Each of these essays gets another of them, of about its length, so that the twin's size tells little."""
        donors = np.arange(len(self.lengths))
        if len(essays) > 1:
            line = essays[np.argsort(np.log(self.lengths[essays]) + rng.normal(0, _DONOR_SPREAD, len(essays)))]
            donors[line] = np.r_[line[1], line[:-1]]
        return donors

    def pairs(self, batch: Batch) -> Batch:
        """A batch from the dataset as the model takes it: the originals, then their twins in the same order.

        "differs" tells, for each pair, whether the shuffle changed anything, and "kinds" which it was.
        "damaged" holds the word labels, and "places" those of `place_labels`.
        """
        return self._corrupted(batch) if self._on_device else batch

    def _load(self, batch: Batch) -> Batch:
        def pieces(rows: tf.Tensor) -> tf.Tensor:
            return tf.pad(self._pieces(rows), [[0, 0], [0, 1], [0, 0]])

        batch = {**batch, "tokens": self._tokens(batch["essays"]), "pieces": pieces(batch["piece_rows"])}
        if "donors" in batch:
            batch |= {"donor_tokens": self._tokens(batch["donors"]), "donor_pieces": pieces(batch["donor_rows"])}
        return batch if self._on_device else self._corrupted(batch)

    def _corrupted(self, batch: Batch) -> Batch:
        originals, seeds = batch["tokens"], batch["seeds"]
        donors = Pieced(batch["donor_tokens"], batch["donor_pieces"]) if "donors" in batch else None
        twins, origins = corrupted(Pieced(originals, batch["pieces"]), seeds, batch["moves"], self._recased, donors)
        originals = tf.concat([originals, 0 * twins[:, tf.shape(originals)[1] :]], axis=1)
        tokens = tf.concat([originals, twins], axis=0)
        labels, places = tf.zeros_like(tokens), tf.zeros_like(tokens, tf.float32)[:, :, None]
        if self._wants_places:
            origins = tf.concat([unmoved(twins), origins], axis=0)
            places = place_labels(tf.concat([originals] * 2, axis=0), tokens, origins)
        if self._mistakes is not None:
            own_seeds = tf.concat([seeds, random_bits(seeds, Stream.TWIN, 1)[:, 0]], axis=0)
            wanted = tf.cast(tf.reduce_any(batch["damage"]), tf.float32)
            tokens, labels, kept = damaged(tokens, own_seeds, self._mistakes, wanted)
            places = take(places, kept)
        return {
            "tokens": tf.cast(tokens, tf.int32),
            # Twins share their dropout, so that it cancels in the difference between them.
            "seeds": tf.concat([seeds, seeds], axis=0),
            "differs": tf.reduce_any(originals != twins, axis=1),
            "kinds": batch["kinds"],
            "damaged": labels,
            "places": places,
            **{name: tf.concat([batch[name]] * 2, axis=0) for name in self._style},
        }
