"""An essay's length. With few scored essays it is the surest guide, so the fit expects a longer one to score higher."""

import numpy as np

from nea_disco.features.blocks.block import Block, Linear
from nea_disco.features.corpus import Ragged
from nea_disco.features.reading import Reading
from nea_disco.features.words import word_counts


def _log_distinct_words(reading: Reading) -> np.ndarray:
    """A measure of length that repeating a passage does not raise. Case is ignored, and unknown words count."""
    corpus = reading.corpus
    essays = corpus.without_marks
    counts = Ragged(corpus.folded[essays.values], essays.offsets).distinct().lengths
    return np.log1p(counts).astype(np.float32)[:, None]


def _log_lengths(reading: Reading) -> np.ndarray:
    return np.column_stack([_log_distinct_words(reading), np.log1p(word_counts(reading.corpus))])


LENGTH = Block("length", _log_lengths, Linear(variance=0.15, least_spread=0.1, slope=0.2))
DISTINCT_WORDS = Block("distinct_words", _log_distinct_words, prior=None)
