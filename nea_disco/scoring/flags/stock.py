"""Stock sentences, which would fit an essay on any topic, and the flag `formulaic` for an essay with many of them.

A logistic unit reads each sentence's words, their pairs and their vectors. Memorised prose comes in stretches, so a
sentence also counts as stock if it and its neighbours all look somewhat so.
"""

from collections.abc import Sequence
from itertools import chain, compress, pairwise
from textwrap import shorten
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nea_disco.features.corpus import Corpus, Ints, analyse, owners_of
from nea_disco.model_file.reading import shipped_relevance
from nea_disco.scoring.flags.checks import FORMULAIC, Flag
from nea_disco.scoring.flags.weights import STOCK, Logistic, shipped_unit
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.document import Document
from nea_disco.text.stems import stem

BUCKETS = 2**17
_PAIR_HASH = np.uint64(1_000_003)
_LONGEST_WORD = 30
# The log-odds above which a sentence is stock by itself, and the mean above which it is so with its neighbours.
_ALONE = -0.5
_IN_COMPANY = -2.5
# A shorter sentence says too little to be judged. Its log-odds are held down, so only its neighbours make it stock.
_FEWEST_TOKENS = 6
_MOST_IF_SHORT = -3.0
# An essay is flagged if this share of its tokens, and this many, are in stock sentences.
_FLAGGED_SHARE = 0.45
_FLAGGED_TOKENS = 65
# A stock sentence here and there is a part of ordinary writing. So many in a row are padding, if the mean of their
# log-odds is above this. Any less sure, and real essays lose points for their own openings and endings.
_PADDING_RUN = 3
_PADDING = -1.0
_MOST_QUOTED = 3
_QUOTED_CHARACTERS = 160


class Stock(NamedTuple):
    """Of one essay: whether each sentence is stock, its log-odds, and its number of tokens."""

    is_stock: np.ndarray
    log_odds: np.ndarray
    lengths: Ints

    @property
    def tokens(self) -> int:
        return int(self.lengths @ self.is_stock)

    @property
    def share(self) -> float:
        return self.tokens / max(int(self.lengths.sum()), 1)

    @property
    def is_formulaic(self) -> bool:
        return self.tokens >= _FLAGGED_TOKENS and self.share >= _FLAGGED_SHARE

    @property
    def is_padding(self) -> np.ndarray:
        """For each sentence, whether it lies in a run of stock ones that is long and sure enough."""
        if self.is_stock.sum() < _PADDING_RUN:
            return np.zeros_like(self.is_stock)
        runs = sliding_window_view(np.where(self.is_stock, self.log_odds, -np.inf), _PADDING_RUN)
        opens_run = runs.mean(axis=1) > _PADDING
        return np.convolve(opens_run, np.ones(_PADDING_RUN)) > 0


def stock_sentences(document: Document) -> list[tuple[int, int]]:
    """The start and end of each in the raw text, whether or not there are enough for the flag."""
    if not document.text:
        return []
    (stock,) = stock_of(analyse([document]))
    sentences = (sentence for paragraph in document.paragraphs for sentence in paragraph.sentences)
    return [(sentence.start, sentence.end) for sentence in compress(sentences, stock.is_stock)]


def stock_of(corpus: Corpus) -> list[Stock]:
    """One an essay."""
    own = log_odds(corpus, shipped_unit(STOCK))
    lengths = np.diff(corpus.sentence_offsets)
    own = np.where(lengths < _FEWEST_TOKENS, np.minimum(own, _MOST_IF_SHORT), own)
    is_stock = (own > _ALONE) | (_with_neighbours(own, corpus) > _IN_COMPANY)
    essays = pairwise(corpus.paragraph_offsets[corpus.essay_offsets].tolist())
    return [Stock(is_stock[start:end], own[start:end], lengths[start:end]) for start, end in essays]


def flags_of(found: Sequence[Stock], documents: Sequence[Document]) -> list[list[Flag]]:
    """For each essay, the flag or nothing."""
    essays = zip(found, documents, strict=True)
    return [[_flag(stock, document)] if stock.is_formulaic else [] for stock, document in essays]


def without_padding(stock: Stock, document: Document) -> Document:
    """An essay that has nothing else keeps its first sentence, since an empty one cannot be scored."""
    essay = document.sentence_texts()
    is_padding = iter(stock.is_padding)
    paragraphs = [" ".join(sentence for sentence in paragraph if not next(is_padding)) for paragraph in essay]
    return Document(PARAGRAPH_BREAK.join(filter(None, paragraphs)) or essay[0][0])


def log_odds(corpus: Corpus, unit: Logistic) -> np.ndarray:
    """That each sentence is stock. The kernel has a weight for each bucket, and then for each of `word_features`."""
    by_bucket, by_feature = np.split(unit.kernel, [BUCKETS])
    by_token = by_bucket[buckets_of(corpus)].sum(axis=1) + (word_features(corpus) @ by_feature)[corpus.tokens]
    lengths = np.diff(corpus.sentence_offsets)
    sums = np.bincount(owners_of(corpus.sentence_offsets), by_token, len(lengths))
    return np.asarray(sums / np.sqrt(np.maximum(lengths, 1)) + unit.bias)


def buckets_of(corpus: Corpus) -> Ints:
    """A row a token: the bucket of its word, and that of its pair with the word before it in its sentence."""
    words = corpus.hashes[corpus.tokens]
    before = np.roll(words, 1)
    before[np.diff(owners_of(corpus.sentence_offsets), prepend=-1) > 0] = 1
    hashes = np.column_stack([words, before * _PAIR_HASH + words])
    return np.asarray(hashes % np.uint64(BUCKETS), np.int64)


def word_features(corpus: Corpus) -> np.ndarray:
    """For each of the corpus's words, from the relevance model: its vector, how much it tells of a topic, and
    whether it is known. The vectors let the unit judge a word that no template of its training had.
    """
    model = shipped_relevance()
    stems = (stem(word) if word.isalpha() and len(word) <= _LONGEST_WORD else "" for word in corpus.lower_case)
    rows = np.array([model.index.get(one, -1) for one in stems], int)
    weights = model.weights[rows]
    known = np.column_stack([model.vectors[rows], weights, weights**2]) * (rows >= 0)[:, None]
    return np.column_stack([known, rows >= 0, rows < 0])


def _with_neighbours(values: np.ndarray, corpus: Corpus) -> np.ndarray:
    """For each sentence, the mean of its value, twice, and those of the sentences beside it in its paragraph."""
    is_joined = np.diff(owners_of(corpus.paragraph_offsets)) == 0
    sums = 2 * values
    sums[1:] += is_joined * values[:-1]
    sums[:-1] += is_joined * values[1:]
    return np.asarray(sums / (2 + np.r_[0, is_joined] + np.r_[is_joined, 0]))


def _flag(stock: Stock, document: Document) -> Flag:
    sentences = list(compress(chain(*document.sentence_texts()), stock.is_stock))
    quotes = (shorten(sentence, _QUOTED_CHARACTERS, placeholder="…") for sentence in sentences[:_MOST_QUOTED])
    quoted = " ".join(f'"{quote}"' for quote in quotes)
    return Flag(FORMULAIC, f"{stock.share:.0%} of the essay is stock sentences that would fit any topic: {quoted}")
