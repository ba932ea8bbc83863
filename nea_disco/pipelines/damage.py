"""Word-level damage, for the objective of telling which tokens were touched."""

from nea_disco.backend import tf
from nea_disco.pipelines.rows import ascending, shifted, take
from nea_disco.randomness import Stream, random_uniform
from nea_disco.text.tokenizer import PAD, PARAGRAPH

REPLACED, SWAPPED, DELETED = 0.06, 0.015, 0.04


def damaged(tokens: tf.Tensor, seeds: tf.Tensor, near: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The essays with some words replaced by one of their `near` words, swapped with the next, or deleted.

    Also gives a label for each token: 1 if it was replaced or swapped, or follows a deleted one. Then the place
    that each token had before any was deleted. Paragraph tokens stay, and so does each essay's last token.
    """
    width = tf.shape(tokens)[1]
    draw = random_uniform(seeds, Stream.DAMAGE, width)
    following = shifted(tokens, -1)
    is_word = (tokens != PAD) & (tokens != PARAGRAPH)

    swap = (draw < SWAPPED) & is_word & (following != PAD) & (following != PARAGRAPH) & (following != tokens)
    swap &= ~_after(swap)
    free = is_word & ~swap & ~_after(swap) & (draw >= SWAPPED)
    replace = free & (draw < SWAPPED + REPLACED)
    delete = free & ~replace & (draw < SWAPPED + REPLACED + DELETED) & (following != PAD)

    choices = tf.shape(near, out_type=tf.int64)[1]
    choice = tf.cast(random_uniform(seeds, Stream.REPLACEMENT, width) * tf.cast(choices, tf.float32), tf.int64)
    result = tf.where(replace, tf.gather(tf.reshape(near, [-1]), tokens * choices + choice), tokens)
    result = tf.where(swap, following, tf.where(_after(swap), shifted(tokens, 1), result))
    labels = ((result != tokens) | _after(delete)) & ~delete

    kept_first = ascending(tf.cast(delete, tf.int64))
    result = tf.where(delete, tf.zeros_like(tokens), result)
    return take(result, kept_first), take(tf.cast(labels, tf.float32), kept_first), kept_first


def _after(marks: tf.Tensor) -> tf.Tensor:
    return shifted(tf.cast(marks, tf.int64), 1) > 0
