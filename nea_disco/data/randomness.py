"""Stateless random numbers for whole batches.

Each essay brings a seed, and every number is a hash of that seed, a stream and a position. So an essay's shuffle,
injected errors and dropout do not depend on its batch-mates, its padding, the device, or whether the run was resumed.
TensorFlow's own stateless operations take one seed for a whole tensor, which would tie them to all four.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum

from nea_disco.backend import tf

SEED_LIMIT = 2**32

_batch_seeds: ContextVar[tf.Tensor | None] = ContextVar("batch_seeds", default=None)


class Stream(IntEnum):
    """One number for each use of an essay's seed, so that no two uses draw the same values."""

    ORDER = 1
    GROUP_ORDER = 2
    NEGATIVE = 3
    ERROR_INJECTION = 4
    REPLACEMENT = 5
    ENCODER_DROPOUT = 6
    PFE_DROPOUT = 7
    PROMPT_DROPOUT = 8
    STATE_DROPOUT = 9
    STEP_DROPOUT = 10
    UNIT_DROPOUT = 11
    RUN = 12
    WORD_DROPOUT = 13
    SEGMENT_DROPOUT = 14


@contextmanager
def seeded(seeds: tf.Tensor | None) -> Iterator[None]:
    """The scope in which a model's dropout is drawn from these seeds, one for each essay of the batch."""
    token = _batch_seeds.set(seeds)
    try:
        yield
    finally:
        _batch_seeds.reset(token)


def essay_seeds(count: tf.Tensor) -> tf.Tensor:
    """Those of the `seeded` scope. Outside one, as under a plain `model.fit`, TensorFlow draws new ones each time."""
    seeds = _batch_seeds.get()
    return tf.random.uniform([count], maxval=SEED_LIMIT, dtype=tf.int64) if seeds is None else tf.cast(seeds, tf.int64)


def _mixed(value: tf.Tensor) -> tf.Tensor:
    """A one-to-one scramble of 32 bits. The products stay below 2**63."""
    for multiplier in (0x21F0AAAD, 0x735A2D97):
        value = tf.bitwise.bitwise_xor(value, tf.bitwise.right_shift(value, 15)) * multiplier
        value = tf.bitwise.bitwise_and(value, SEED_LIMIT - 1)
    return tf.bitwise.bitwise_xor(value, tf.bitwise.right_shift(value, 15))


def random_bits(seeds: tf.Tensor, stream: Stream, count: tf.Tensor | int) -> tf.Tensor:
    """`count` distinct int64 numbers below 2**32 for each seed."""
    start = _mixed(tf.bitwise.bitwise_xor(_mixed(seeds), stream * 0x9E3779B9 % SEED_LIMIT))
    positions = _mixed(tf.range(1, tf.cast(count, tf.int64) + 1, dtype=tf.int64))
    return _mixed(tf.bitwise.bitwise_xor(start[:, None], positions))


def random_uniform(seeds: tf.Tensor, stream: Stream, count: tf.Tensor | int) -> tf.Tensor:
    """`count` float32 numbers in [0, 1) for each seed."""
    return tf.cast(tf.bitwise.right_shift(random_bits(seeds, stream, count), 8), tf.float32) / 2**24


def dropout_masks(seeds: tf.Tensor, stream: Stream, count: int, width: int, rate: float) -> tf.Tensor:
    """(count, seeds, width)."""
    if not rate:
        return tf.ones((count, tf.size(seeds), width))
    draws = tf.transpose(tf.reshape(random_uniform(seeds, stream, count * width), (-1, count, width)), [1, 0, 2])
    return tf.cast(draws >= rate, tf.float32) / (1 - rate)
