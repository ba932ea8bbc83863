"""How many of an essay's words are truly misspelt. The encoder cannot tell those from words that are only rare."""

import numpy as np

from nea_disco.features.blocks.block import Block, Linear
from nea_disco.features.reading import Reading
from nea_disco.text.spelling import is_misspelt

# The log of a rate is taken above this, so that the first slip in an essay does not count for too much.
_LEAST_RATE = 0.005


def _log_rate(reading: Reading) -> np.ndarray:
    corpus = reading.corpus
    essays = corpus.without_marks
    rates = essays.shares(np.array([is_misspelt(word) for word in corpus.words])[essays.values])
    return np.asarray(np.log(rates + _LEAST_RATE), np.float32)[:, None]


MISSPELLINGS = Block("misspellings", _log_rate, Linear(variance=0.03, least_spread=0.3, slope=-0.1))
