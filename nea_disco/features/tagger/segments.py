"""The segments that a tagger labels: clauses, roughly. End to end, they hold all of an essay's ids."""

from collections.abc import Sequence

import numpy as np

from nea_disco.features.corpus import Corpus, Ints, Ragged, offsets_of
from nea_disco.features.overlap import COMMONEST
from nea_disco.text.document import Document
from nea_disco.text.elements import Element
from nea_disco.text.tokenizer import PARAGRAPH, UNKNOWN, Tokenizer

SEGMENT_MEASURES = 19
# Saved taggers read all that this module makes, so its rules must not change.
_ENDS_ONE = {",", ";", ":"}
_STARTS_ONE = {"because", "but", "and"}
_FEWEST_TOKENS = 2
_MOST_TOKENS = 24


def segment_inputs(corpus: Corpus, tokenizer: Tokenizer) -> dict[str, Ragged]:
    """Each essay's "tokens", the lengths of its "segments" among them, and their "segment_measures"."""
    ids = corpus.ids(tokenizer)
    starts = segment_starts(corpus)
    lengths = np.diff(np.flatnonzero(ids.values != PARAGRAPH)[starts], append=len(ids.values))
    offsets = np.searchsorted(starts, corpus.word_numbers().offsets)
    measures = np.column_stack([*_places(corpus, starts), *_shared_words(corpus, tokenizer, starts)])
    return {
        "tokens": ids,
        "segments": Ragged(lengths.astype(np.int32), offsets),
        "segment_measures": Ragged(measures.astype(np.float32), offsets),
    }


def segment_starts(corpus: Corpus) -> Ints:
    """Among the corpus's tokens: at each sentence, after a comma, before a conjunction, and within a long run."""
    words = [word.lower() for word in corpus.words]
    tokens = corpus.tokens
    sentences = corpus.sentence_offsets
    ends_one, starts_one = (np.array([word in marks for word in words])[tokens] for marks in (_ENDS_ONE, _STARTS_ONE))
    is_sentence = np.zeros(len(tokens) + 1, bool)
    is_sentence[sentences] = True
    cuts = np.flatnonzero(is_sentence | np.r_[False, ends_one] | np.r_[starts_one, False])
    # "First," and "and red," are too short to stand alone, and join what follows.
    cuts = cuts[is_sentence[cuts] | (np.diff(cuts, prepend=0) > _FEWEST_TOKENS)]
    lengths = np.diff(cuts)
    parts = -(-lengths // _MOST_TOKENS)
    number = np.arange(parts.sum()) - np.repeat(offsets_of(parts)[:-1], parts)
    return np.asarray(np.repeat(cuts[:-1], parts) + number * np.repeat(lengths, parts) // np.repeat(parts, parts))


def _places(corpus: Corpus, starts: Ints) -> list[np.ndarray]:
    """A segment's length, and where it stands in its sentence, its paragraph and its essay. All are about 0 to 1."""
    ends = np.r_[starts[1:], len(corpus.tokens)]
    paragraphs = corpus.sentence_offsets[corpus.paragraph_offsets]
    measures = [np.log(ends - starts) / 2]
    extents = []
    for bounds in (corpus.sentence_offsets, paragraphs, corpus.word_numbers().offsets):
        holder = np.searchsorted(bounds, starts, "right")
        before = starts - bounds[holder - 1]
        after = bounds[holder] - ends
        measures += [np.log1p(before) / 3, np.log1p(after) / 3, before / (before + after + 1)]
        extents.append((bounds[holder - 1], bounds[holder]))
    _, (first, last), (essay_first, essay_last) = extents
    edges = [starts == first, ends == last, first == essay_first, last == essay_last]
    return [*measures, *edges, (last - first) / (essay_last - essay_first)]


def _shared_words(corpus: Corpus, tokenizer: Tokenizer, starts: Ints) -> list[np.ndarray]:
    """The shares of a segment's content words that are also in an earlier paragraph, a later one, the first, the last.

    A claim is often announced in the first paragraph and recalled in the last, and stray text shares little with any.
    """
    ids = tokenizer.ids(word.lower() for word in corpus.words)
    places = np.flatnonzero((((ids >= COMMONEST) | (ids == UNKNOWN)) & ~corpus.is_mark)[corpus.tokens])
    paragraph = np.searchsorted(corpus.sentence_offsets[corpus.paragraph_offsets], places, "right") - 1
    essay = np.searchsorted(corpus.essay_offsets, paragraph, "right") - 1
    keys = essay * len(corpus.words) + corpus.folded[corpus.tokens[places]]
    _, first_use, word = np.unique(keys, return_index=True, return_inverse=True)
    first = paragraph[first_use]
    last = paragraph[first_use]
    np.maximum.at(last, word, paragraph)
    earlier = first[word] < paragraph
    later = last[word] > paragraph
    in_first = first[word] == corpus.essay_offsets[essay]
    in_last = last[word] == corpus.essay_offsets[essay + 1] - 1
    segment = np.searchsorted(starts, places, "right") - 1
    counts = np.bincount(segment, minlength=len(starts)) + 1
    kinds = earlier, later, earlier & in_first, later & in_last
    return [np.bincount(segment, kind, len(starts)) / counts for kind in kinds]


def token_offsets(corpus: Corpus, ids: Ragged, documents: Sequence[Document]) -> Ragged:
    """For each id, its start and end in the raw text. A paragraph's mark is empty, where the token before ends."""
    sizes = np.zeros(len(ids.values), np.int64)
    sizes[ids.values != PARAGRAPH] = np.array([len(word) for word in corpus.words])[corpus.tokens]
    origins = np.concatenate([document.origins() for document in documents])
    bounds = offsets_of(sizes)
    ends = origins[bounds[1:] - 1, 1]
    return Ragged(np.column_stack([np.where(sizes, origins[bounds[:-1], 0], ends), ends]), ids.offsets)


def token_spans(elements: Sequence[Element], offsets: np.ndarray, types: Sequence[str]) -> np.ndarray:
    """A row an element of one essay: its first id, the one after its last, and its type's number from 1.

    It has the tokens whose middles it holds, since people's spans are often a character off; and one at least.
    """
    rows = np.array([(start, end, types.index(name) + 1) for name, start, end, _ in elements], np.int32).reshape(-1, 3)
    starts, ends = np.searchsorted(offsets.mean(axis=1), rows[:, :2].T)
    rows[:, 0] = np.minimum(starts, len(offsets) - 1)
    rows[:, 1] = np.maximum(ends, rows[:, 0] + 1)
    return rows


def segment_labels(spans: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A row a segment of one essay: the type of the span that holds its middle, or 0; and whether it is a boundary."""
    holders = np.zeros(lengths.sum(), np.int32)
    for number, (start, end, _) in enumerate(spans.tolist(), 1):
        holders[start:end] = number
    holder = holders[offsets_of(lengths)[:-1] + (lengths - 1) // 2]
    return np.column_stack([np.r_[0, spans[:, 2]][holder], np.diff(holder, prepend=-1) != 0])


def paragraph_starts(corpus: Corpus, ids: Ragged, offsets: Ragged) -> Ragged:
    """Each essay's, in its raw text, from its `token_offsets`."""
    firsts = np.flatnonzero(ids.values != PARAGRAPH)[corpus.sentence_offsets[corpus.paragraph_offsets[:-1]]]
    return Ragged(offsets.values[firsts, 0], corpus.essay_offsets)
