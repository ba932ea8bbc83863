"""How far an essay's parts share their words: too much is repetition, and too little is a stray paragraph."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nea_disco.features.corpus import Corpus, Ints, owners_of
from nea_disco.text.tokenizer import UNKNOWN, Tokenizer

# So many of a vocabulary's first words say nothing of a text's topic.
COMMONEST = 100
_ZIPF_SHIFT = 10

# A word is a repeat if it lies in a run of this many that the essay has had before.
_RUN = 8
_COPIED_RUN = 4
_MOST_REPEATED = 0.35
_LONGEST_REPEAT = 60
_HASH = np.uint64(0x9E3779B97F4A7C15)
# A short paragraph says little, so it is drawn towards the essay's mean as if by this many words.
_PRIOR_WORDS = 5
_STRAY = 0.7
_FLOOR = 0.01
_ROWS_AT_ONCE = 8192


class Repeats(NamedTuple):
    """For each essay: the share of its words that are repeats, and whether it repeats enough to be flagged."""

    shares: np.ndarray
    flagged: np.ndarray


def overlap(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    """A row an essay. Saved scorers read these measures, so their definitions must not change."""
    shares, flagged = repeats(corpus)
    return np.column_stack([np.sqrt(shares), flagged, relatedness(corpus, tokenizer)]).astype(np.float32)


def runs_of(corpus: Corpus, length: int) -> tuple[Ints, np.ndarray]:
    """Where each run of so many words starts among the corpus's `without_marks`, and its hash."""
    essays = corpus.without_marks
    words = corpus.hashes[essays.values]
    keys = np.zeros(max(len(words) - length + 1, 0), np.uint64)
    for step in range(length):
        keys = ((keys ^ (keys >> np.uint64(29))) + words[step : step + len(keys)]) * _HASH
    starts = np.flatnonzero(np.arange(length, len(words) + length) <= np.repeat(essays.offsets[1:], essays.lengths))
    return starts, keys[starts]


def in_runs(corpus: Corpus, starts: Ints, length: int) -> np.ndarray:
    """For each word, whether it lies in one of these runs."""
    found = np.zeros(len(corpus.without_marks.values), bool)
    found[(starts[:, None] + np.arange(length)).ravel()] = True
    return found


def is_repeat(corpus: Corpus, length: int) -> np.ndarray:
    """For each word, whether it lies in a run of so many that its essay has had before."""
    starts, keys = runs_of(corpus, length)
    keys += owners_of(corpus.without_marks.offsets)[starts].astype(np.uint64)
    order = np.argsort(keys)
    is_first = np.r_[True, keys[order[1:]] != keys[order[:-1]]][: len(keys)]
    firsts = np.minimum.reduceat(order, np.flatnonzero(is_first))
    return in_runs(corpus, np.delete(starts, firsts), length)


def repeats(corpus: Corpus) -> Repeats:
    """Case and punctuation are ignored. A whole paragraph that stands twice is flagged however short it is."""
    essays = corpus.without_marks
    owners = owners_of(essays.offsets)
    repeated = is_repeat(corpus, _RUN)
    shares = essays.shares(repeated)
    # An essay's first word is never a repeat, so no stretch reaches from one essay into the next.
    first, end = np.flatnonzero(np.diff(repeated, prepend=False, append=False)).reshape(-1, 2).T
    flagged = shares > _MOST_REPEATED
    flagged[owners[first[end - first >= _LONGEST_REPEAT]]] = True
    return Repeats(shares, flagged | _has_paragraph_twice(corpus))


def copied_shares(corpus: Corpus, sources: Corpus, source_of: Ints) -> np.ndarray:
    """The share of each essay's words that lie in runs that its source has too."""
    starts, keys = runs_of(corpus, _COPIED_RUN)
    source_starts, source_keys = runs_of(sources, _COPIED_RUN)
    owners = owners_of(corpus.without_marks.offsets)
    keys += source_of[owners[starts]].astype(np.uint64)
    known = np.sort(
        np.r_[source_keys + owners_of(sources.without_marks.offsets)[source_starts].astype(np.uint64), ~np.uint64(0)]
    )
    copied = in_runs(corpus, starts[known[known.searchsorted(keys)] == keys], _COPIED_RUN)
    return corpus.without_marks.shares(copied)


def _has_paragraph_twice(corpus: Corpus) -> np.ndarray:
    """A line of marks alone, such as a rule, may stand twice."""
    tokens = corpus.folded[corpus.tokens]
    is_word = ~corpus.is_mark[corpus.tokens]
    spans = pairwise(corpus.sentence_offsets[corpus.paragraph_offsets].tolist())
    paragraphs = [tokens[start:end][is_word[start:end]].tobytes() for start, end in spans]
    essays = (list(filter(None, paragraphs[first:end])) for first, end in pairwise(corpus.essay_offsets.tolist()))
    return np.array([len(set(essay)) < len(essay) for essay in essays], bool)


def relatedness(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    """Three columns: how related the least related paragraph is to the rest of its essay, the same as a share of the
    essay's mean, and how much of the essay lies in paragraphs well below that mean.
    """
    essay_of = owners_of(corpus.essay_offsets)
    paragraphs = owners_of(corpus.sentence_offsets[corpus.paragraph_offsets])
    cosines, kinds = _cosines(corpus, tokenizer, paragraphs, essay_of)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(essay_of, values * kinds) / np.maximum(np.bincount(essay_of, kinds), 1))

    usual = mean(cosines)
    steadied = (cosines * kinds + usual[essay_of] * _PRIOR_WORDS) / (kinds + _PRIOR_WORDS)
    least = np.minimum.reduceat(steadied, corpus.essay_offsets[:-1])
    # A lone paragraph has nothing to stray from.
    astray = mean(np.maximum(1 - (cosines + _FLOOR) / (_STRAY * usual[essay_of] + _FLOOR), 0))
    return np.column_stack([least, (least + _FLOOR) / (usual + _FLOOR), astray])


def type_overlap(corpus: Corpus, tokenizer: Tokenizer, word_vectors: np.ndarray, types: Ints, count: int) -> np.ndarray:
    """How related the tokens of each of `count` `types` are to the rest of their essay: by their words, and by the
    cosine between the sums of those words' vectors. Evidence on another topic has little of either.
    """
    parts = owners_of(corpus.word_numbers().offsets) * count + types
    ids, rows = np.unique(tokenizer.ids(corpus.words), return_inverse=True)
    by_words, _ = _cosines(corpus, tokenizer, parts, np.repeat(np.arange(len(corpus)), count))
    # Centred on the mean of a text's words, whose frequencies follow Zipf's law.
    vectors = word_vectors[ids] - np.average(word_vectors, 0, 1 / (np.arange(len(word_vectors)) + _ZIPF_SHIFT))
    vectors = _unit(vectors).astype(np.float32) * (ids > COMMONEST)[:, None]
    part_ends = np.cumsum(np.bincount(parts, minlength=len(by_words)))
    by_part = np.split(rows[corpus.tokens[np.argsort(parts, kind="stable")]], part_ends[:-1])
    sums = np.array([_sum_of_rows(vectors, own) for own in by_part], np.float64).reshape(len(corpus), count, -1)
    by_vectors = np.sum(_unit(sums) * _unit(sums.sum(axis=1, keepdims=True) - sums), axis=2)
    return np.hstack([np.sqrt(by_words).reshape(-1, count), by_vectors], dtype=np.float32)


def _sum_of_rows(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    total = vectors[rows[:_ROWS_AT_ONCE]].sum(axis=0)
    for start in range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE):
        total += vectors[rows[start : start + _ROWS_AT_ONCE]].sum(axis=0)
    return np.asarray(total)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6))


def _cosines(corpus: Corpus, tokenizer: Tokenizer, parts: Ints, essay_of: Ints) -> tuple[np.ndarray, np.ndarray]:
    """Each part's relatedness to the rest of its essay, and its number of distinct words. `parts` are the tokens'.

    Relatedness is the cosine between the square roots of the counts of words, less the vocabulary's commonest.
    """
    stems = corpus.stems
    ranks = tokenizer.ids(corpus.lower_case)
    size = len(corpus.words)
    is_content = (~corpus.is_mark & ((ranks > COMMONEST) | (ranks == UNKNOWN)))[corpus.tokens]
    keys, counts = np.unique(parts[is_content] * size + stems[corpus.tokens[is_content]], return_counts=True)
    owners = keys // size
    in_essay = np.unique(essay_of[keys // size] * size + keys % size, return_inverse=True)[1]
    elsewhere = np.bincount(in_essay, counts)[in_essay] - counts
    weights = None, counts, np.sqrt(counts * elsewhere)
    kinds, words, shared = (np.bincount(owners, weight, len(essay_of)) for weight in weights)
    return shared / np.sqrt(np.maximum(words * (np.bincount(essay_of, words)[essay_of] - words), 1)), kinds
