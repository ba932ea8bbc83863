"""Pre-training's examples: each essay beside a negative sample, freshly corrupted, and their labels."""

from collections.abc import Callable, Sequence

import numpy as np

from nea_disco.backend import has_gpu, tf
from nea_disco.config import Move
from nea_disco.data import error_injection, row_ops
from nea_disco.data.batching import Batch, Batches, DenseRows
from nea_disco.data.corruptions import Pieced, corrupted
from nea_disco.data.error_types import ErrorTables
from nea_disco.data.pieces import corruptible
from nea_disco.data.randomness import SEED_LIMIT, Stream, random_bits
from nea_disco.features import inputs
from nea_disco.features.corpus import Ints, Ragged, offsets_of
from nea_disco.text.tokenizer import PAD, PARAGRAPH

# How far, as a share, a donor's length may be from that of the essay that it gives to.
_DONOR_SPREAD = 0.1
# How many tokens from a seam count as near it.
_REACH = 12


class NegativeSampler:
    """Makes batches of pairs from a corpus.

    pieces: for each kind of shuffle, each essay's pieces. moves: what each kind does with them.
    errors: what the injected errors are drawn from, or None to leave the words alone.
    positions: whether to label the tokens for the position objective. style: each essay's measures, for the style one.
    """

    def __init__(
        self,
        essays: Ragged,
        pieces: Sequence[Ragged],
        moves: Sequence[Move],
        recased: Ints,
        errors: ErrorTables | None,
        positions: bool = False,
        style: np.ndarray | None = None,
    ) -> None:
        self.lengths = essays.lengths
        self.corruptible = corruptible(pieces)
        self._tokens = DenseRows(essays)
        counts = np.concatenate([kind.lengths for kind in pieces])
        self._pieces = DenseRows(Ragged(np.concatenate([kind.values for kind in pieces]), offsets_of(counts)))
        self._moves = np.array(moves, np.int64)
        self._recased = tf.constant(recased)
        self._errors = errors
        self._labels_positions = positions
        self._style = {} if style is None else {"style": style}
        self._traced_load: Callable[[Batch], Batch] | None = None
        # tf.data runs on the CPU alone. With a GPU, `pairs` corrupts the batch there instead, after the prefetch.
        self._on_device = has_gpu()

    def batches(self, essays: Ints, size: int, rng: np.random.Generator, kind: int | None = None) -> Batches:
        """`size` pairs a batch: of one `kind` and free of injected errors, or each of a random kind that works.

        Essays that cannot be corrupted are left out, unless the error-detection objective has a use for them.
        """
        count = len(self.lengths)
        seeds = rng.integers(SEED_LIMIT, size=count)
        kinds = np.argmax(rng.random(self.corruptible.shape[::-1]) + self.corruptible.T, axis=1)
        if kind is not None:
            kinds[:] = kind
        injects = kind is None and self._errors is not None
        if not injects:
            essays = essays[self.corruptible[kinds[essays], essays]]
        per_essay = {"seeds": seeds, "kinds": kinds, "moves": self._moves[kinds], **self._style}
        per_essay |= {"piece_rows": kinds * count + np.arange(count), "injects": np.full(count, injects)}
        if Move.REPLACE in self._moves:
            replacing = list(self._moves).index(Move.REPLACE)
            donors = self._donors(essays[self.corruptible[replacing, essays]], rng)
            per_essay |= {"donors": donors, "donor_rows": replacing * count + donors}
        if self._traced_load is None:
            spec = {name: tf.TensorSpec([None, *rows.shape[1:]], rows.dtype) for name, rows in per_essay.items()}
            spec["essays"] = tf.TensorSpec([None], tf.int64)
            self._traced_load = tf.function(self._load, input_signature=[spec], autograph=False)
        return Batches(inputs.plan(essays, self.lengths, size, rng), per_essay, self._traced_load)

    def _donors(self, essays: Ints, rng: np.random.Generator) -> Ints:
        """Each of these essays gets another of them, of about its length, so that the negative's size tells little."""
        donors = np.arange(len(self.lengths))
        if len(essays) > 1:
            line = essays[np.argsort(np.log(self.lengths[essays]) + rng.normal(0, _DONOR_SPREAD, len(essays)))]
            donors[line] = np.r_[line[1], line[:-1]]
        return donors

    def pairs(self, batch: Batch) -> Batch:
        """A batch from the dataset as the model takes it: the originals, then their negatives in the same order.

        "differs" tells, for each pair, whether the shuffle changed anything, and "kinds" which it was.
        "errors" holds each token's `ErrorType`, and "position" the labels of `position_labels`.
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
        originals = batch["tokens"]
        seeds = batch["seeds"]
        donors = Pieced(batch["donor_tokens"], batch["donor_pieces"]) if "donors" in batch else None
        negatives, origins = corrupted(Pieced(originals, batch["pieces"]), seeds, batch["moves"], self._recased, donors)
        originals = tf.concat([originals, 0 * negatives[:, tf.shape(originals)[1] :]], axis=1)
        tokens = tf.concat([originals, negatives], axis=0)
        labels = tf.zeros_like(tokens)
        positions = tf.zeros_like(tokens, tf.float32)[:, :, None]
        if self._labels_positions:
            unmoved = row_ops.columns(negatives) + 0 * negatives
            origins = tf.concat([unmoved, origins], axis=0)
            positions = position_labels(tf.concat([originals] * 2, axis=0), tokens, origins)
        if self._errors is not None:
            error_seeds = tf.concat([seeds, random_bits(seeds, Stream.NEGATIVE, 1)[:, 0]], axis=0)
            wanted = tf.cast(tf.reduce_any(batch["injects"]), tf.float32)
            tokens, labels, kept = error_injection.inject_errors(tokens, error_seeds, self._errors, wanted)
            positions = row_ops.take(positions, kept)
        return {
            "tokens": tf.cast(tokens, tf.int32),
            # An essay and its negative share their dropout, so that it cancels in the difference between them.
            "seeds": tf.concat([seeds, seeds], axis=0),
            "differs": tf.reduce_any(originals != negatives, axis=1),
            "kinds": batch["kinds"],
            "errors": labels,
            "position": positions,
            **{name: tf.concat([batch[name]] * 2, axis=0) for name in self._style},
        }


def position_labels(originals: tf.Tensor, negatives: tf.Tensor, origins: tf.Tensor) -> tf.Tensor:
    """(essays, width, 7). `origins` are the negatives' tokens' places in `originals`; a donor's lie beyond their ends.

    The labels: how far through its essay the token stood; whether it stood in the first paragraph, and in the last;
    whether each of those has changed; and whether it comes soon after a seam, and soon before one.
    """
    lengths = row_ops.count_true(originals != PAD)
    is_native = origins < lengths
    at = tf.minimum(origins, lengths - 1)
    was = [row_ops.take(edge, at) * _ones(is_native) for edge in _in_edge_paragraphs(originals)]
    moved = [tf.abs(then - now) for then, now in zip(was, _in_edge_paragraphs(negatives), strict=True)]

    # Paragraph tokens stay where they are, so they are stepped over.
    is_word = (negatives != PAD) & (negatives != PARAGRAPH)
    ranks = tf.where(is_native, row_ops.take(tf.cumsum(_ones(originals != PARAGRAPH), axis=1), at), origins + 2)
    before = tf.where(row_ops.shifted(negatives, 1) == PARAGRAPH, row_ops.shifted(ranks, 2), row_ops.shifted(ranks, 1))
    seams = _ones(is_word & (ranks != before + 1))
    passed = tf.cumsum(seams, axis=1)
    ahead = tf.cumsum(seams, axis=1, exclusive=True, reverse=True)
    near = [_ones(passed > row_ops.shifted(passed, _REACH)), _ones(ahead > row_ops.shifted(ahead, -_REACH))]

    share = (tf.cast(at, tf.float32) + 0.5) / tf.cast(lengths, tf.float32)
    return tf.stack([share, *(tf.cast(label, tf.float32) for label in (*was, *moved, *near))], axis=2)


def _ones(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(mask, tf.int64)


def _in_edge_paragraphs(tokens: tf.Tensor) -> list[tf.Tensor]:
    breaks = _ones(tokens == PARAGRAPH)
    return [_ones(tf.cumsum(breaks, axis=1, reverse=is_last) == 0) for is_last in (False, True)]
