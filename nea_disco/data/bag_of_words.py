"""Essays as bags of words, for scores that turn on what is said, such as those of essays about a source text."""

from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from nea_disco.data.corpus import Corpus, Ragged

_LETTERS = 5
_FEWEST_ESSAYS, _THEMES = 3, 256


def word_bags(corpus: Corpus, buckets: int) -> Ragged:
    """The buckets, from 1, into which each essay's tokens fall. Saved scorers read them, so the rule must not change.

    A hash needs no vocabulary, so it also sees a source's names and terms. Words that begin alike count as one, which
    joins most misspellings to their word. Saying a word again adds nothing.
    """
    hashes = [crc32(word.lower()[:_LETTERS].encode(errors="replace")) for word in corpus.words]
    numbers, essays = (np.array(hashes, np.int64) % buckets + 1).astype(np.int32), corpus.word_numbers()
    return Ragged.of([np.unique(numbers[essays[essay]]) for essay in range(len(corpus))])


class Themes(NamedTuple):
    """`rows` are the essays' bags, weighed by `rarity`, scaled to length 1 and multiplied by `axes`."""

    rarity: np.ndarray
    axes: np.ndarray
    rows: np.ndarray


def themes_of(bags: Ragged, buckets: int, seed: int) -> Themes:
    """Latent semantic analysis. A bucket that hardly any essay fills has a rarity of zero."""
    held = sparse.csr_array((np.ones(len(bags.values)), bags.values, bags.offsets), shape=(len(bags), buckets + 1))
    essays = held.sum(axis=0)
    rarity = (np.log((1 + len(bags)) / (1 + essays)) + 1) * (essays >= _FEWEST_ESSAYS)
    weighed = normalize((held * rarity).tocsr())
    axes = randomized_svd(weighed, min(_THEMES, *held.shape), n_iter=3, random_state=seed)[2].T
    return Themes(rarity, axes, weighed @ axes)
