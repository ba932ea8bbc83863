"""The words that an essay uses. The encoder knows how an essay is written better than what it says."""

from zlib import crc32

import numpy as np

from nea_disco.features.blocks.block import BagOfWords, Block
from nea_disco.features.corpus import STEM_LETTERS, Ragged
from nea_disco.features.reading import Reading


def _word_hashes(reading: Reading) -> np.ndarray:
    """Each row is an array of its own, with the distinct hashes of the essay's tokens.

    A hash needs no vocabulary, so it also sees a source's names and terms. Words that begin alike count as one, which
    joins most misspellings to their word. Saying a word again adds nothing.
    """
    corpus = reading.corpus
    hashes = np.array([crc32(word[:STEM_LETTERS].encode(errors="replace")) for word in corpus.lower_case], np.uint32)
    essays = corpus.word_numbers()
    distinct = Ragged(hashes[essays.values], essays.offsets).distinct()
    return np.fromiter((distinct[essay] for essay in range(len(corpus))), object)


WORDS = Block("words", _word_hashes, BagOfWords(variance=0.4, buckets=8192))
