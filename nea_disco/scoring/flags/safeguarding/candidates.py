"""The first step: a linear filter that finds the few stretches of an essay that might disclose harm."""

import re
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from nea_disco.features.corpus import Corpus, Ints, offsets_of, owners_of
from nea_disco.model_file.safeguarding import WordFilter
from nea_disco.text.document import Document

BUCKETS = 2**18
# A longer sentence is read in stretches of this many tokens, which overlap by half. Young writers run on.
STRETCH = 20
# The reader sees so many tokens on each side of a stretch.
CONTEXT = 14
# It reads no more stretches of one essay than this, so that no essay takes long.
_MOST_CANDIDATES = 16
# A quotation is the whole sentence, unless that runs on for more than this many tokens beyond the stretch.
_MOST_QUOTED_BESIDE = 40
_PREFIX = 4
_LONGEST_WORD = 30
_PAIR_FACTOR = 1_000_003
# Applied in order, these give a word and its likely misspellings one key: "killed" and "kild" are both "kld".
_SOUNDS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"ph", "f"),
        (r"gh|^k(?=n)|^w(?=r)|(?<=w)h", ""),
        (r"c(?=[eiy])|z", "s"),
        (r"ck|c|q", "k"),
        (r"(?<=.)[aeiouy]", ""),
        (r"(.)\1+", r"\1"),
    )
]


class Passage(NamedTuple):
    """A stretch of text, and the words on each side of it."""

    before: str
    text: str
    after: str


class Candidate(NamedTuple):
    """A stretch that is worth reading. `start` and `stop` count the tokens of its essay.

    Its `margin` is how far its score is above the filter's threshold.
    """

    start: int
    stop: int
    passage: Passage
    margin: float = 0.0

    def quote(self, document: Document) -> str:
        """Its sentence, as the writer put it."""
        start = self.start
        stop = self.stop
        for sentence in (sentence for paragraph in document.paragraphs for sentence in paragraph.sentences):
            tokens = sentence.tokens
            if start < len(tokens):
                break
            start -= len(tokens)
            stop -= len(tokens)
        quoted = tokens[max(start - _MOST_QUOTED_BESIDE, 0) : stop + _MOST_QUOTED_BESIDE]
        return document.text[quoted[0].clean_start : quoted[-1].clean_end]


class Stretches(NamedTuple):
    """Each one's essay, and where it starts and stops among the corpus's tokens."""

    essays: Ints
    starts: Ints
    stops: Ints


def stretches_of(corpus: Corpus) -> Stretches:
    """Every sentence, or its overlapping parts if it is long."""
    lengths = np.diff(corpus.sentence_offsets)
    stride = STRETCH // 2
    counts = np.ceil(np.maximum(lengths - STRETCH, 0) / stride).astype(np.int64) + (lengths > 0)
    offsets = offsets_of(counts)
    sentences = owners_of(offsets)
    steps = np.arange(len(sentences)) - offsets[sentences]
    sentence_starts = corpus.sentence_offsets[sentences]
    stops = np.minimum(sentence_starts + steps * stride + STRETCH, corpus.sentence_offsets[sentences + 1])
    essay_of_sentence = owners_of(corpus.paragraph_offsets[corpus.essay_offsets])
    return Stretches(essay_of_sentence[sentences], np.maximum(stops - STRETCH, sentence_starts), stops)


def token_features(corpus: Corpus) -> Ints:
    """Four buckets for each token: its word, its first letters, its sound, and its sound after the one before.

    Punctuation has bucket 0, which carries no weight.
    """
    hashes = np.array(list(map(_word_hashes, corpus.lower_case)), np.int64).reshape(-1, 3)[corpus.tokens]
    sounds = hashes[:, 2]
    previous = np.roll(sounds, 1)
    previous[corpus.sentence_offsets[corpus.sentence_offsets < len(sounds)]] = 0
    buckets = np.column_stack([hashes, previous * _PAIR_FACTOR + sounds + 1]) % (BUCKETS - 1) + 1
    return np.asarray(buckets * ~corpus.is_mark[corpus.tokens, None])


@lru_cache(2**16)
def _word_hashes(word: str) -> tuple[int, ...]:
    word = sound = word[:_LONGEST_WORD].replace("'", "")
    for pattern, replacement in _SOUNDS:
        sound = pattern.sub(replacement, sound)
    return tuple(crc32(key.encode(errors="replace")) for key in (word, f"^{word[:_PREFIX]}", f"#{sound}"))


def filter_scores(corpus: Corpus, stretches: Stretches, word_filter: WordFilter) -> np.ndarray:
    """Each stretch's summed weights, over the root of its length."""
    sums = np.r_[0, word_filter.weights[token_features(corpus)].sum(axis=1, dtype=np.float64).cumsum()]
    return np.asarray((sums[stretches.stops] - sums[stretches.starts]) / np.sqrt(stretches.stops - stretches.starts))


def candidates_of(corpus: Corpus, word_filter: WordFilter) -> list[list[Candidate]]:
    """For each essay, in order, the stretches that pass the filter."""
    stretches = stretches_of(corpus)
    scores = filter_scores(corpus, stretches, word_filter)
    passing = np.flatnonzero(scores > word_filter.threshold)
    found: list[list[Candidate]] = [[] for _ in range(len(corpus))]
    for at in passing[np.argsort(-scores[passing], kind="stable")]:
        own = found[stretches.essays[at]]
        if len(own) < _MOST_CANDIDATES:
            margin = float(scores[at] - word_filter.threshold)
            own.append(candidate_at(corpus, stretches, at)._replace(margin=margin))
    return list(map(sorted, found))


def candidate_at(corpus: Corpus, stretches: Stretches, at: int) -> Candidate:
    essay = stretches.essays[at]
    first, last = corpus.sentence_offsets[corpus.paragraph_offsets[corpus.essay_offsets[essay : essay + 2]]]
    tokens = corpus.tokens[first:last]
    start = int(stretches.starts[at] - first)
    stop = int(stretches.stops[at] - first)
    parts = tokens[max(start - CONTEXT, 0) : start], tokens[start:stop], tokens[stop : stop + CONTEXT]
    return Candidate(start, stop, Passage(*(" ".join(corpus.words[token] for token in part) for part in parts)))
