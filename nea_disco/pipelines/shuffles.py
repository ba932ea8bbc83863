"""Sentence, indicator and paragraph shuffles: one function, which moves pieces among their own slots."""

from nea_disco.backend import tf
from nea_disco.pipelines.rows import ascending, columns, take
from nea_disco.randomness import SEED_LIMIT, Stream, random_bits
from nea_disco.text.tokenizer import PAD


def shuffled(
    tokens: tf.Tensor, pieces: tf.Tensor, seeds: tf.Tensor, strict: tf.Tensor, recased: tf.Tensor
) -> tf.Tensor:
    """The essays with their pieces in another order. What lies between the pieces keeps its order.

    tokens: (essays, width). pieces: (essays, slots, 4), as `PieceFinder` gives them, then rows of zeros.
    strict: for each essay, whether a piece may move only to a slot of another group.
    recased: the table of `Tokenizer.recased_ids`.
    """
    starts, lengths, groups, cases = tf.unstack(pieces, 4, axis=2)
    real = lengths > 0
    keys = random_bits(seeds, Stream.ORDER, tf.shape(starts)[1])

    # Each slot draws a piece. A draw that changes nothing gives way to the swaps, which always change something.
    drawn = ascending(tf.where(real, keys, SEED_LIMIT))
    changes = tf.reduce_any(take(groups, drawn) != groups, axis=1)
    sources = tf.where((changes & ~strict)[:, None], drawn, _swaps(groups, real, keys, seeds))
    destinations = ascending(sources)

    # Tokens sort by slot: even keys for the pieces, odd keys for what follows each slot.
    positions = columns(tokens) + tf.zeros_like(tokens)
    starts = tf.where(real, starts, SEED_LIMIT)
    before = tf.searchsorted(starts, positions, side="right", out_type=tf.int32)
    piece = tf.maximum(tf.cast(before, tf.int64) - 1, 0)
    within = positions - take(starts, piece)
    inside = (within >= 0) & (within < take(lengths, piece))
    slot = take(destinations, piece)
    case = tf.where(inside & (within == 0), take(cases, slot), 0)
    moved = tf.gather(tf.reshape(recased, [-1]), case * tf.shape(recased, out_type=tf.int64)[1] + tokens)
    order = ascending(tf.where(inside, 2 * slot, 2 * tf.cast(before, tf.int64) - 1))
    return take(tf.where(tokens == PAD, tokens, moved), order)


def _swaps(groups: tf.Tensor, real: tf.Tensor, keys: tf.Tensor, seeds: tf.Tensor) -> tf.Tensor:
    """For each slot, a partner from another group, or itself.

    The pieces line up group by group, at random, and the first half of the line pairs off with the second.
    Only if all were of one group could every pair be alike.
    """
    group_keys = take(random_bits(seeds, Stream.GROUP_ORDER, tf.shape(groups)[1]), groups)
    line = ascending(keys)
    line = take(line, ascending(take(tf.where(real, group_keys, SEED_LIMIT), line)))
    count = tf.reduce_sum(tf.cast(real, tf.int64), axis=1, keepdims=True)
    half = tf.bitwise.right_shift(count + 1, 1)
    rank = ascending(line)
    opposite = tf.where(rank < half, rank + half, rank - half)
    partner = take(line, tf.where(real & (opposite < count), opposite, rank))
    return tf.where(take(groups, partner) != groups, partner, columns(groups))
