"""Words that a writer might put in each word's place: the replacements of the word objective."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from nea_disco.corpus.arrays import Ints
from nea_disco.corpus.vectors import Vectors
from nea_disco.text.stems import stem
from nea_disco.text.tokenizer import RESERVED

_EACH = 6
_CANDIDATES = 8000
_CHUNK = 2000


def near_words(vocabulary: Sequence[str], vectors: Vectors) -> Ints:
    """For each id, ids near it in use ("in", "at") and as many near it in spelling ("go", "goes"; "then", "than").

    A word with none near in spelling has its neighbours in use twice. Reserved tokens stand for themselves.
    """
    first = len(RESERVED)
    table = np.repeat(np.arange(len(vocabulary))[:, None], 2 * _EACH, axis=1)
    if len(vocabulary) > first + 1:
        in_use = _near_in_use(vectors[first:])
        for word, in_spelling in enumerate(_near_in_spelling(vocabulary[first:])):
            halves = np.resize(in_use[word], _EACH), np.resize(in_spelling or in_use[word], _EACH)
            table[first + word] = first + np.concatenate(halves)
    return table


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


def _near_in_spelling(words: Sequence[str]) -> list[list[int]]:
    """Each word's commonest fellows: the same stem, or the same letters but for case and one deletion from each."""
    keys = [
        {word, stem(word), *(word[:at] + word[at + 1 :] for at in range(len(word)) if 1 < len(word) < 30)}
        for word in map(str.lower, words)
    ]
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for number, own in enumerate(keys):
        for key in own:
            holders[key].append(number)
    return [
        sorted({other for key in own for other in holders[key][: _EACH + 1]} - {number})[:_EACH]
        for number, own in enumerate(keys)
    ]
