"""Injecting errors like a language learner's, for the objective of telling which tokens were touched, and how."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nea_disco.backend import tf
from nea_disco.data.error_types import ErrorTables
from nea_disco.data.randomness import Stream, random_uniform
from nea_disco.data.row_ops import ascending, shifted, take, woven
from nea_disco.features.error_rates import ErrorType
from nea_disco.text.tokenizer import PAD, PARAGRAPH


class Injected(NamedTuple):
    """For each token: its id, its `ErrorType` or 0, and its place before. An extra word has the next one's place."""

    tokens: tf.Tensor
    labels: tf.Tensor
    places: tf.Tensor


def inject_errors(tokens: tf.Tensor, seeds: tf.Tensor, tables: ErrorTables, share: tf.Tensor | float = 1.0) -> Injected:
    """The essays with that `share` of the usual errors, at most one a token. A gap is labelled on the token after it.

    Paragraph tokens stay, and so does each essay's last token.
    """
    width = tf.shape(tokens)[1]
    following = shifted(tokens, -1)
    draw, choice = (random_uniform(seeds, stream, width) for stream in (Stream.ERROR_INJECTION, Stream.REPLACEMENT))

    def entry(table: np.ndarray, ids: tf.Tensor = tokens) -> tf.Tensor:
        return tf.gather(table, ids)

    def any_of(table: np.ndarray, rows: tf.Tensor = tokens) -> tf.Tensor:
        return entry(table.ravel(), rows * table.shape[1] + tf.cast(choice * table.shape[1], tf.int64))

    below = [draw < share * entry(bound) for bound in np.cumsum(tables.rates, axis=0)]
    swap = below[0] & (following != PAD) & (following != PARAGRAPH) & (following != tokens)
    swap &= ~_after(swap)
    misuse, misform, recase, insert, delete = (now & ~then & ~_after(swap) for then, now in pairwise(below))
    delete &= following != PAD

    result = tf.where(misuse, any_of(tables.near_in_use), tf.where(misform, any_of(tables.near_in_form), tokens))
    result = tf.where(recase, entry(tables.other_case), result)
    result = tf.where(swap, following, tf.where(_after(swap), shifted(tokens, 1), result))
    lost_mark = delete & (entry(tables.is_mark) > 0)
    labels = tf.zeros_like(tokens)
    for error_type, mask in (
        (ErrorType.WORD, result != tokens),
        (ErrorType.FORM, misform & (result != tokens)),
        (ErrorType.CASE, recase & (result != tokens)),
        (ErrorType.MISSING_WORD, _after(delete)),
        (ErrorType.MISSING_MARK, _after(lost_mark)),
    ):
        labels = tf.where(mask, tf.constant(error_type, tf.int64), labels)
    # Or the next sentence's capital would give away a lost full stop.
    result = tf.where(_after(delete & (entry(tables.ends_sentence) > 0)), entry(tables.lower_case, result), result)

    extra = tf.where(insert, any_of(tables.fillers, 0 * tokens), 0 * tokens)
    result = woven(extra, tf.where(delete, 0 * tokens, result))
    labels = woven(0 * tokens + int(ErrorType.EXTRA_WORD), labels)
    is_kept = tf.cast(result != PAD, tf.int64)
    kept = ascending(1 - is_kept)[:, : tf.reduce_max(tf.reduce_sum(is_kept, axis=1))]
    return Injected(take(result, kept), take(labels * is_kept, kept), kept // 2)


def _after(mask: tf.Tensor) -> tf.Tensor:
    return shifted(tf.cast(mask, tf.int64), 1) > 0
