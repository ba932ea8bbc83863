"""Every corruption of order, as one function: it chooses what fills each slot, and then splices the essay anew."""

from typing import NamedTuple

from nea_disco.backend import tf
from nea_disco.config import Move
from nea_disco.data.randomness import SEED_LIMIT, Stream, random_bits, random_uniform
from nea_disco.data.row_ops import ascending, columns, count_true, shifted, take, woven
from nea_disco.text.tokenizer import PAD

_PAIRS_SWAPPED = 0.75
_PIECES_LOST = 0.3


class Pieced(NamedTuple):
    """tokens: (essays, width). pieces: (essays, slots, 4), as `PieceFinder` gives them, then a row of zeros or more."""

    tokens: tf.Tensor
    pieces: tf.Tensor


def corrupted(
    essays: Pieced, seeds: tf.Tensor, moves: tf.Tensor, recased: tf.Tensor, donors: Pieced | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each essay after its `Move`, in rows at least as wide as before, and the place that each token came from.

    What lies between the pieces keeps its order.
    recased: the table of `Tokenizer.recased_ids`. donors: the essays whose pieces `Move.REPLACE` brings in.
    """
    tokens = essays.tokens
    starts, lengths, groups, cases = tf.unstack(essays.pieces, 4, axis=2)
    real = lengths > 0
    moves = moves[:, None]
    width = tf.shape(tokens, out_type=tf.int64)[1]
    keys = tf.where(real, random_bits(seeds, Stream.ORDER, tf.shape(starts)[1]), SEED_LIMIT)
    sources = _sources(groups, real, keys, seeds, moves)
    spans = [take(starts, sources), take(lengths, sources)]

    # Each slot has a gap before it. That of the first spare slot is the rest of the essay.
    gap_starts = shifted(starts + lengths, 1)
    rest = tf.where(columns(real) == count_true(real), count_true(tokens != PAD) - gap_starts, 0)
    gap_lengths = tf.where(real, starts - gap_starts, rest)

    wanted = tf.maximum(tf.round(_PIECES_LOST * tf.cast(count_true(real), tf.float32)), 1)
    is_lost = real & (tf.cast(ascending(ascending(keys)), tf.float32) < wanted)
    is_dropped = is_lost & (moves == int(Move.DROP))
    # A dropped paragraph takes one break with it: the one before it or, at the start, the one after it.
    is_first = tf.cumsum(tf.cast(~is_dropped, tf.int64), axis=1, exclusive=True) == 0
    gap_lengths = tf.where(is_dropped | (is_first & (columns(real) > 0)), 0 * gap_lengths, gap_lengths)
    spans[1] = tf.where(is_dropped, 0 * lengths, spans[1])
    if donors:
        foreign = _donated(real, donors.pieces, offset=width)
        spans = [tf.where(is_lost & (moves == int(Move.REPLACE)), *pair) for pair in zip(foreign, spans, strict=True)]
    pool = tf.concat([tokens, donors.tokens], axis=1) if donors else tokens
    moved_cases = cases * tf.cast(sources != columns(real), tf.int64)
    in_turn = woven(gap_starts, spans[0]), woven(gap_lengths, spans[1]), woven(0 * cases, moved_cases)
    return _spliced(pool, width, recased, *in_turn)


def _spliced(
    pool: tf.Tensor, least_width: tf.Tensor, recased: tf.Tensor, starts: tf.Tensor, lengths: tf.Tensor, cases: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each row's spans of its `pool`, end to end, with each span's first token in its case."""
    ends = tf.cumsum(lengths, axis=1)
    positions = tf.range(tf.maximum(tf.reduce_max(ends), least_width)) + 0 * ends[:, :1]
    real = positions < ends[:, -1:]
    span = tf.where(real, tf.cast(tf.searchsorted(ends, positions, side="right"), tf.int64), 0)
    within = tf.where(real, positions - take(ends - lengths, span), 0)
    origins = take(starts, span) + within
    case = tf.where(within == 0, take(cases, span), 0)
    ids = tf.gather(tf.reshape(recased, [-1]), case * tf.shape(recased, out_type=tf.int64)[1] + take(pool, origins))
    return tf.where(real, ids, PAD), origins


def _sources(groups: tf.Tensor, real: tf.Tensor, keys: tf.Tensor, seeds: tf.Tensor, moves: tf.Tensor) -> tf.Tensor:
    """For each slot, the slot whose piece it gets."""
    slots = columns(real) + 0 * groups
    swaps = _swaps(groups, real, keys, seeds)

    def unless_unchanged(sources: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
        return tf.where(tf.reduce_any(take(groups, sources) != groups, axis=1, keepdims=True), sources, other)

    # A run grows from two neighbours that differ. If it reads the same both ways, they alone change places.
    differ = (shifted(tf.cast(real, tf.int64), -1) > 0) & (shifted(groups, -1) != groups)
    left = ascending(tf.where(differ, keys, SEED_LIMIT))[:, :1]
    room = tf.cast(tf.concat([left + 1, count_true(real) - 1 - left], axis=1), tf.float32)
    reach = tf.cast(random_uniform(seeds, Stream.RUN, 2) * room, tf.int64)

    def reversed_run(first: tf.Tensor, last: tf.Tensor) -> tf.Tensor:
        return tf.where(real & (first <= slots) & (slots <= last), first + last - slots, slots)

    run = reversed_run(left - reach[:, :1], left + 1 + reach[:, 1:])
    # Both pieces of a pair go by the first one's key. The pair with the lowest is always swapped.
    pair_keys = take(keys, tf.bitwise.bitwise_and(slots, -2))
    limit = tf.maximum(take(pair_keys, ascending(pair_keys)[:, :1]), int(_PAIRS_SWAPPED * SEED_LIMIT))
    by_move = {
        Move.SHUFFLE: unless_unchanged(ascending(keys), swaps),
        Move.SWAP_GROUPS: swaps,
        Move.REVERSE_RUN: unless_unchanged(run, reversed_run(left, left + 1)),
        Move.SWAP_PAIRS: tf.where(real & (pair_keys <= limit), tf.bitwise.bitwise_xor(slots, 1), slots),
    }
    sources = slots
    for move, moved in by_move.items():
        sources = tf.where(moves == int(move), moved, sources)
    return sources


def _donated(real: tf.Tensor, pieces: tf.Tensor, offset: tf.Tensor) -> list[tf.Tensor]:
    """For each slot, the start and length of the donor's piece that lies as far through its essay."""
    starts, lengths, _, _ = tf.unstack(pieces, 4, axis=2)
    last, donor_last = (tf.cast(tf.maximum(count_true(mask) - 1, 0), tf.float32) for mask in (real, lengths > 0))
    share = tf.minimum(tf.cast(columns(real), tf.float32) / tf.maximum(last, 1), 1)
    at = tf.cast(tf.round(share * donor_last), tf.int64)
    return [take(starts, at) + offset, take(lengths, at)]


def _swaps(groups: tf.Tensor, real: tf.Tensor, keys: tf.Tensor, seeds: tf.Tensor) -> tf.Tensor:
    """For each slot, a partner from another group, or itself.

    The pieces line up group by group, at random, and the first half of the line pairs off with the second.
    Only if all were of one group could every pair be alike.
    """
    group_keys = take(random_bits(seeds, Stream.GROUP_ORDER, tf.shape(groups)[1]), groups)
    line = ascending(keys)
    line = take(line, ascending(take(tf.where(real, group_keys, SEED_LIMIT), line)))
    count = count_true(real)
    half = tf.bitwise.right_shift(count + 1, 1)
    rank = ascending(line)
    opposite = tf.where(rank < half, rank + half, rank - half)
    partner = take(line, tf.where(real & (opposite < count), opposite, rank))
    return tf.where(take(groups, partner) != groups, partner, columns(groups))
