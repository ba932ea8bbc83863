"""A corpus as flat arrays: analysed once, then remapped to each model's vocabulary."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nea_disco.progress import progress
from nea_disco.text.document import Document
from nea_disco.text.function_words import word_classes
from nea_disco.text.tokenizer import PARAGRAPH, Tokenizer, words

Ints = NDArray[np.int64]
NO_ESSAYS: Ints = np.zeros(0, np.int64)
STEM_LETTERS = 5


def offsets_of(lengths: Sequence[int] | Ints) -> Ints:
    """Where each of these runs starts when they lie end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def owners_of(offsets: Ints) -> Ints:
    """For each item of those runs, the number of its run."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


@dataclass(frozen=True)
class Ragged:
    """Rows of unequal length. Row i is `values[offsets[i]:offsets[i + 1]]`."""

    values: np.ndarray
    offsets: Ints

    @classmethod
    def of(cls, rows: Sequence[NDArray[np.integer]]) -> "Ragged":
        values = np.concatenate(rows, dtype=np.int32) if rows else np.zeros(0, np.int32)
        return cls(values, offsets_of([len(row) for row in rows]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def shares(self, counted: np.ndarray) -> np.ndarray:
        """The share of each row's values that are `counted`. It is 0 for an empty row."""
        return np.asarray(np.diff(np.flatnonzero(counted).searchsorted(self.offsets)) / np.maximum(self.lengths, 1))

    def distinct(self) -> "Ragged":
        """Each row's values once, in order. They must be whole numbers from 0 to below 2**32."""
        keys = np.sort(owners_of(self.offsets) << 32 | self.values)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return Ragged(keys & 0xFFFFFFFF, np.searchsorted(keys >> 32, np.arange(len(self.offsets))))

    def padded(self, rows: Ints) -> np.ndarray:
        """These rows as one array, with zeros at their ends."""
        dense = np.zeros((len(rows), self.lengths[rows].max(), *self.values.shape[1:]), self.values.dtype)
        for place, row in zip(dense, map(self.__getitem__, rows), strict=True):
            place[: len(row)] = row
        return dense


@dataclass(frozen=True)
class Corpus:
    """Essays as numbers into their own word list. Each offset array counts in the units of the one before it."""

    words: list[str]
    tokens: NDArray[np.int32]
    sentence_offsets: Ints
    paragraph_offsets: Ints
    essay_offsets: Ints

    def __len__(self) -> int:
        return len(self.essay_offsets) - 1

    def paragraphs(self, essay: int) -> list[list[list[str]]]:
        """One essay as paragraphs of sentences of tokens."""
        first, last = self.sentence_offsets[self.paragraph_offsets[self.essay_offsets[essay : essay + 2]]]
        words = [self.words[token] for token in self.tokens[first:last].tolist()]
        return [[words[start:end] for start, end in pairwise(bounds)] for bounds in self.sentence_bounds(essay)]

    def sentence_bounds(self, essay: int) -> list[list[int]]:
        """For each paragraph, where its sentences start and the last one ends, among the essay's tokens."""
        firsts = self.paragraph_offsets[self.essay_offsets[essay] : self.essay_offsets[essay + 1] + 1]
        bounds = self.sentence_offsets[firsts[0] : firsts[-1] + 1]
        places = (bounds - bounds[0]).tolist()
        return [places[first : last + 1] for first, last in pairwise((firsts - firsts[0]).tolist())]

    def word_numbers(self) -> Ragged:
        """Each essay's tokens, as numbers into `words`."""
        return Ragged(self.tokens, self.sentence_offsets[self.paragraph_offsets[self.essay_offsets]])

    @cached_property
    def is_mark(self) -> NDArray[np.bool_]:
        """For each of `words`, whether it is punctuation."""
        return np.array([not word[-1].isalnum() for word in self.words], bool)

    @cached_property
    def lower_case(self) -> list[str]:
        """Each of `words`. The next few also have an entry for each."""
        return [word.lower() for word in self.words]

    @cached_property
    def folded(self) -> NDArray[np.int32]:
        """A number that the word's other cases share."""
        return _numbered(self.lower_case)

    @cached_property
    def stems(self) -> NDArray[np.int32]:
        """A number that words share if they begin alike, which also joins most misspellings to their word."""
        return _numbered(word[:STEM_LETTERS] for word in self.lower_case)

    @cached_property
    def hashes(self) -> NDArray[np.uint64]:
        """Of the lower-case word, and so the same in any corpus."""
        return np.array([crc32(word.encode(errors="replace")) for word in self.lower_case], np.uint64)

    @cached_property
    def word_classes(self) -> np.ndarray:
        return word_classes(self.lower_case)

    @cached_property
    def without_marks(self) -> Ragged:
        """`word_numbers`, without the punctuation."""
        is_mark = self.is_mark[self.tokens]
        offsets = self.word_numbers().offsets
        return Ragged(self.tokens[~is_mark], offsets - np.searchsorted(np.flatnonzero(is_mark), offsets))

    def only(self, essays: Ints) -> "Corpus":
        """These essays, which must be in order, and only their words."""
        kept = np.isin(np.arange(len(self)), essays)
        offsets = []
        for bounds in (self.essay_offsets, self.paragraph_offsets, self.sentence_offsets):
            offsets.append(offsets_of(np.diff(bounds)[kept]))
            kept = np.repeat(kept, np.diff(bounds))
        used, tokens = np.unique(self.tokens[kept], return_inverse=True)
        return Corpus([self.words[number] for number in used.tolist()], tokens.astype(np.int32), *offsets[::-1])

    def part(self, start: int, stop: int) -> "Corpus":
        """The essays from `start` to before `stop`. It keeps the whole word list, and so is quicker than `only`."""
        offsets = []
        for bounds in (self.essay_offsets, self.paragraph_offsets, self.sentence_offsets):
            own = bounds[start : stop + 1]
            offsets.append(own - own[0])
            start = own[0]
            stop = own[-1]
        return Corpus(self.words, self.tokens[start:stop], *offsets[::-1])

    def counts(self, lowercase: bool, clusters: Ints | None = None) -> Counter[str]:
        """How often each word stands. Given each essay's cluster, a word counts once for each cluster that has it."""
        counts: Counter[str] = Counter()
        numbers = np.zeros(len(self.words), np.int64)
        if clusters is not None:
            essays = self.word_numbers()
            order = np.argsort(clusters, kind="stable")
            for members in np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1):
                numbers[np.concatenate([essays[essay] for essay in members])] += 1
        else:
            np.add.at(numbers, self.tokens, 1)
        for word, number in zip(self.words, numbers.tolist(), strict=True):
            counts[word.lower() if lowercase else word] += number
        return counts

    def ids(self, tokenizer: Tokenizer) -> Ragged:
        """Each essay as a model reads it."""
        ids = tokenizer.ids(self.words)[self.tokens]
        offsets = self.word_numbers().offsets
        if not tokenizer.paragraph_tokens:
            return Ragged(ids, offsets)
        breaks = self.sentence_offsets[np.delete(self.paragraph_offsets, self.essay_offsets)]
        return Ragged(np.insert(ids, breaks, PARAGRAPH), offsets + np.searchsorted(breaks, offsets))

    def sentence_spans(self, tokenizer: Tokenizer) -> Ragged:
        """For each essay, its sentences' starts and lengths among those `ids`."""
        offsets = self.paragraph_offsets[self.essay_offsets]
        paragraphs = np.repeat(np.arange(len(self.paragraph_offsets) - 1), np.diff(self.paragraph_offsets))
        starts = self.sentence_offsets[:-1] + paragraphs * tokenizer.paragraph_tokens
        starts -= np.repeat(starts[offsets[:-1]], np.diff(offsets))
        return Ragged(np.column_stack([starts, np.diff(self.sentence_offsets)]).astype(np.int32), offsets)


def _numbered(words: Iterable[str]) -> NDArray[np.int32]:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(word, len(numbers)) for word in words], np.int32)


def analyse(documents: Iterable[Document], words: Callable[[str], list[str]] = words) -> Corpus:
    """The paragraphs, sentences and tokens of documents, as one corpus. An empty one has an empty sentence."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    tokens = array("i")
    sentence_ends, paragraph_ends, essay_ends = (array("q", [0]) for _ in range(3))
    for document in progress(documents, "Reading", unit="essay"):
        for paragraph in document.sentence_texts():
            for sentence in paragraph:
                tokens.extend(map(numbers.__getitem__, words(sentence)))
                sentence_ends.append(len(tokens))
            paragraph_ends.append(len(sentence_ends) - 1)
        essay_ends.append(len(paragraph_ends) - 1)
    return Corpus(list(numbers), *map(np.asarray, (tokens, sentence_ends, paragraph_ends, essay_ends)))
