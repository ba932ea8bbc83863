"""Stateless random numbers for whole batches.

Each essay brings a seed, and every number is a hash of that seed, a stream and a position. So an essay's shuffle,
damage and dropout do not depend on its batch-mates, its padding, the device, or whether the run was resumed.
TensorFlow's own stateless operations take one seed for a whole tensor, which would tie them to all four.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from nea_disco.backend import tf

SEED_LIMIT = 2**32


class Stream(IntEnum):
    """One number for each use of an essay's seed, so that no two uses draw the same values."""

    ORDER = 1
    GROUP_ORDER = 2
    TWIN = 3
    DAMAGE = 4
    REPLACEMENT = 5
    ENCODER_DROPOUT = 6
    FUNCTION_DROPOUT = 7
    PROMPT_DROPOUT = 8
    STATE_DROPOUT = 9
    STEP_DROPOUT = 10
    UNIT_DROPOUT = 11
    RUN = 12


@contextmanager
def seeded_weights(seed: int) -> Iterator[None]:
    """Keras seeds each new layer from Python's `random`, which is left as the host had it."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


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
