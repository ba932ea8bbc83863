"""Whether a text is English prose. No model is needed, so every scorer judges alike."""

from collections.abc import Container, Sequence
from functools import cache
from typing import Any

import numpy as np

from nea_disco.features.corpus import Corpus, owners_of
from nea_disco.text.document import Document
from nea_disco.text.function_words import UNGRAMMATICAL, WordClass

# About half of an essay's words are function words, and a third of the weakest writer's.
_FEWEST_FUNCTION_WORDS = 0.2
_MAYBE_FOREIGN = 0.25
_SYMBOLS = frozenset("{}[]()<>=+*/\\|#$%^~_")
_MOST_SYMBOLS = 0.15
# Of the ungrammatical pairs that a shuffle would give. A few are allowed to anyone.
_SHUFFLED = 0.4
_SLIPS = 1.9
_FEWEST_WORDS = 8
_SAMPLE_CHARACTERS = 2000
_SURE = 0.9
_MOST_DISTINCT = 0.92
_MOST_COMMAS = 0.3


def is_disordered(corpus: Corpus) -> np.ndarray:
    """Whether function words follow each other about as they would by chance."""
    classes = corpus.word_classes[corpus.tokens]
    owners = owners_of(corpus.word_numbers().offsets)
    size = len(WordClass)
    counts = np.bincount(owners * size + classes, minlength=len(corpus) * size).reshape(-1, size)
    by_chance = np.sum((counts @ UNGRAMMATICAL) * counts, axis=1) / np.maximum(counts.sum(axis=1), 1)
    found = np.bincount(owners[1:], UNGRAMMATICAL[classes[:-1], classes[1:]] & (owners[1:] == owners[:-1]), len(corpus))
    return np.asarray(found > np.maximum(_SHUFFLED * by_chance, _SHUFFLED * by_chance / 3 + _SLIPS))


def languages_and_prose(corpus: Corpus, documents: Sequence[Document]) -> tuple[list[str], np.ndarray]:
    """For each essay: its language's code if that is not English, and whether it is prose."""
    essays = corpus.without_marks
    english = essays.shares(corpus.word_classes[essays.values] != WordClass.CONTENT)
    tokens = corpus.word_numbers()

    def share_of(marks: Container[str]) -> np.ndarray:
        is_one = np.array([word in marks for word in corpus.words], bool)
        return tokens.shares(is_one[tokens.values])

    is_code = share_of(_SYMBOLS) > _MOST_SYMBOLS
    languages = [""] * len(corpus)
    for at in np.flatnonzero((english < _MAYBE_FOREIGN) & ~is_code).tolist():
        text = documents[at].text[:_SAMPLE_CHARACTERS]
        words = essays[at]
        # Noise from a keyboard would pass for some language, but it repeats no word.
        if not text.isascii() or (len(words) >= _FEWEST_WORDS and len(set(words)) < _MOST_DISTINCT * len(words)):
            language, chance = _identifier().classify(text.lower())
            languages[at] = language * bool(language != "en" and chance > _SURE)
    is_list = (english < _FEWEST_FUNCTION_WORDS) | is_code | (share_of({",", ";"}) > _MOST_COMMAS)
    is_prose = ~(is_list | is_disordered(corpus)) | (essays.lengths < _FEWEST_WORDS)
    return languages, is_prose | np.array(list(map(bool, languages)), bool)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
