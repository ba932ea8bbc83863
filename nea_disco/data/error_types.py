"""The errors that a writer might make with each word: what the injected errors are drawn from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.features.corpus import Ints, Ragged
from nea_disco.io.word_vectors import Vectors
from nea_disco.text.stems import stem
from nea_disco.text.tokenizer import PAD, PARAGRAPH, RESERVED, UNKNOWN, Tokenizer

_EACH = 6
_CANDIDATES = 8000
_CHUNK = 2000
# Learners mostly add and leave out small words, which are the commonest.
_FILLERS = 60
_FILLER_SLOTS = 1024
_SMALL_WORDS = 200


@dataclass(frozen=True)
class ErrorTables:
    """All by id, but for `fillers`: one row of the words to insert, each as often as it should be drawn.

    The rows of `rates` are the chances of a swap with the next word, a word near in use ("in", "at"), one near in
    form ("go", "goes"; "then", "than"), the other case, an extra word before it, and deletion.
    """

    rates: np.ndarray
    near_in_use: Ints
    near_in_form: Ints
    other_case: Ints
    lower_case: Ints
    is_mark: Ints
    ends_sentence: Ints
    fillers: Ints


def error_tables(tokenizer: Tokenizer, vectors: Vectors, essays: Ragged) -> ErrorTables:
    words = tokenizer.vocabulary
    ids, *cases = tokenizer.recased_ids()
    lower, capital = (np.where(case == UNKNOWN, ids, case) for case in cases)
    is_mark = np.array([not word[-1].isalnum() and word not in RESERVED for word in words])
    recase = np.where(lower != ids, 0.08, 0.004)
    delete = np.where(is_mark, 0.15, np.where(ids < _SMALL_WORDS, 0.05, 0.015))
    rates = np.stack(np.broadcast_arrays(0.01, 0.03, 0.04, recase, 0.025, delete)).astype(np.float32)
    rates[:, [PAD, PARAGRAPH]] = 0

    small = [at for at, word in enumerate(words[:_FILLERS]) if word == "," or (word.islower() and word not in RESERVED)]
    small = small or [UNKNOWN]
    counts = np.zeros(len(words))
    np.add.at(counts, essays.values, 1)
    bounds = np.cumsum(counts[small] + 1)
    fillers = np.array(small)[np.searchsorted(bounds, np.linspace(0, bounds[-1], _FILLER_SLOTS))][None]
    ends = np.array([word in ".!?" for word in words], np.int64)
    other = np.where(lower != ids, lower, capital)
    in_use, in_form = _near_words(words, vectors)
    return ErrorTables(rates, in_use, in_form, other, lower, is_mark.astype(np.int64), ends, fillers)


def _near_words(vocabulary: Sequence[str], vectors: Vectors) -> Ints:
    """A word with none near in form has its neighbours in use instead. Reserved tokens stand for themselves."""
    first = len(RESERVED)
    tables = np.tile(np.arange(len(vocabulary))[:, None], (2, 1, _EACH))
    if len(vocabulary) > first + 1:
        in_use = _near_in_use(vectors[first:])
        for word, in_form in enumerate(_near_in_form(vocabulary[first:])):
            tables[0, first + word] = first + np.resize(in_use[word], _EACH)
            tables[1, first + word] = first + np.resize(in_form or in_use[word], _EACH)
    return tables


def _near_in_use(vectors: Vectors) -> Ints:
    """Each vector's nearest by cosine. Only common words are candidates: the rest have poor vectors."""
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    each = min(_EACH, len(unit) - 1)
    nearest = []
    for start in range(0, len(unit), _CHUNK):
        distances = -unit[start : start + _CHUNK] @ unit[:_CANDIDATES].T
        np.fill_diagonal(distances[:, start:], np.inf)
        nearest.append(np.sort(np.argpartition(distances, each - 1)[:, :each]))
    return np.concatenate(nearest)


def _near_in_form(words: Sequence[str]) -> list[list[int]]:
    """Each word's commonest fellows: the same stem, or the same letters but for case and one deletion from each."""
    keys = [
        {word, stem(word), *(word[:at] + word[at + 1 :] for at in range(len(word)) if 1 < len(word) < 30)}
        for word in map(str.lower, words)
    ]
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for number, forms in enumerate(keys):
        for form in forms:
            holders[form].append(number)
    fellows = ({other for form in forms for other in holders[form][: _EACH + 1]} for forms in keys)
    return [sorted(others - {number})[:_EACH] for number, others in enumerate(fellows)]
