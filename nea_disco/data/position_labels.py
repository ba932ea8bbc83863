"""Labels for the position objective: where each token of a shuffled essay came from, and whether it now stands amiss.

A label for every token teaches order much faster than one label for the whole essay.
"""

from nea_disco.backend import tf
from nea_disco.data.row_ops import count_true, shifted, take
from nea_disco.text.tokenizer import PAD, PARAGRAPH

# How many tokens from a seam count as near it.
_REACH = 12


def position_labels(originals: tf.Tensor, negatives: tf.Tensor, origins: tf.Tensor) -> tf.Tensor:
    """(essays, width, 7). `origins` are the negatives' tokens' places in `originals`; a donor's lie beyond their ends.

    The labels: how far through its essay the token stood; whether it stood in the first paragraph, and in the last;
    whether each of those has changed; and whether it comes soon after a seam, and soon before one.
    """
    lengths = count_true(originals != PAD)
    is_native, at = origins < lengths, tf.minimum(origins, lengths - 1)
    was = [take(edge, at) * _ones(is_native) for edge in _in_edge_paragraphs(originals)]
    moved = [tf.abs(then - now) for then, now in zip(was, _in_edge_paragraphs(negatives), strict=True)]

    # Paragraph tokens stay where they are, so they are stepped over.
    is_word = (negatives != PAD) & (negatives != PARAGRAPH)
    ranks = tf.where(is_native, take(tf.cumsum(_ones(originals != PARAGRAPH), axis=1), at), origins + 2)
    before = tf.where(shifted(negatives, 1) == PARAGRAPH, shifted(ranks, 2), shifted(ranks, 1))
    seams = _ones(is_word & (ranks != before + 1))
    passed, ahead = tf.cumsum(seams, axis=1), tf.cumsum(seams, axis=1, exclusive=True, reverse=True)
    near = [_ones(passed > shifted(passed, _REACH)), _ones(ahead > shifted(ahead, -_REACH))]

    share = (tf.cast(at, tf.float32) + 0.5) / tf.cast(lengths, tf.float32)
    return tf.stack([share, *(tf.cast(label, tf.float32) for label in (*was, *moved, *near))], axis=2)


def _ones(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(mask, tf.int64)


def _in_edge_paragraphs(tokens: tf.Tensor) -> list[tf.Tensor]:
    breaks = _ones(tokens == PARAGRAPH)
    return [_ones(tf.cumsum(breaks, axis=1, reverse=is_last) == 0) for is_last in (False, True)]
