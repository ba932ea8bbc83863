"""The word that a misspelling was meant to be, by a noisy channel: a likely word here, and a likely slip from it."""

import re
from collections import Counter, defaultdict
from functools import cache, lru_cache
from math import inf

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from nea_disco.proofreading.lexicon import pair_frequencies, word_frequencies
from nea_disco.proofreading.rules import rulebook

# Costs are in natural logarithms of odds. All but the last are a logistic fit to JFLEG's development split and ErAConD.
_FREQUENCY_WEIGHT = 0.66
_CONTEXT_WEIGHT = 0.5
_EDIT_COST = 0.85
_SOUND_COST = 0.9
_FIRST_LETTER_COST = 1.1
_SURPLUS_LETTER_COST = 1.5
_UNSHARED_LETTER_COST = 0.5
_SPLIT_COST = 2.0
# A word of this length may be three letters off, and a shorter one two.
_LONG_WORD = 7
_MOST_CANDIDATES = 12
_SOUNDS = [
    (re.compile(letters), sound)
    for letters, sound in (
        ("ph", "f"),
        ("[cst]i(?=[ao])", "sh"),
        ("s?c(?=[eiy])|z", "s"),
        ("c(?!h)|q", "k"),
        ("[aeiouy]+", "a"),
        (r"(.)\1+", r"\1"),
    )
]


def likeliest(word: str, before: str, after: str) -> str:
    """Empty if no word is near. All three are in lower case."""

    def score(candidate: str) -> float:
        parts = candidate.split()
        fit = _association(before, parts[0]) + _association(parts[-1], after)
        return candidates[candidate] + _CONTEXT_WEIGHT * fit

    candidates = _candidates(word)
    return max(candidates, key=score, default="")


def plausibility(word: str) -> float:
    """How well a slip explains this word. A technical or foreign word is far from every common one."""
    return max(_candidates(word).values(), default=-inf)


@lru_cache(maxsize=10_000)
def _candidates(word: str) -> dict[str, float]:
    """The best few, with their scores out of context. Two words that were run together are one candidate."""
    reach = 3 if len(word) >= _LONG_WORD else 2
    lengths = range(len(word) - reach, len(word) + reach + 1)
    scores = {
        near: _FREQUENCY_WEIGHT * word_frequencies()[near] - _slip_cost(word, near, distance)
        for words in (_maybe_near(word, length, reach) for length in lengths if length in _words_by_length())
        for near, distance, _ in process.extract(word, words, scorer=OSA.distance, score_cutoff=reach, limit=None)
    }
    if len(word) <= max(_words_by_length()):
        pairs = (f"{word[:cut]} {word[cut:]}" for cut in range(1, len(word)))
        known = pair_frequencies()
        scores |= {pair: _FREQUENCY_WEIGHT * known[pair] - _SPLIT_COST for pair in pairs if pair in known}
    return dict(sorted(scores.items(), key=lambda item: -item[1])[:_MOST_CANDIDATES])


def _maybe_near(word: str, length: int, reach: int) -> list[str]:
    """Of the words of this length, the few whose letters allow it. An edit adds one letter at most, and loses one."""
    words, letters = _words_by_length()[length]
    own = _letters([word])
    is_possible = (np.bitwise_count(letters & ~own) <= reach) & (np.bitwise_count(own & ~letters) <= reach)
    return list(words[is_possible].tolist())


def _letters(words: list[str]) -> np.ndarray:
    """For each of these words of one length, a bit for each of its letters. Unusual ones share bits with others."""
    codes = np.array(words).view(np.uint32).reshape(len(words), -1)
    return np.asarray(np.bitwise_or.reduce(np.uint32(1) << codes % 32, axis=1))


@cache
def _words_by_length() -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """The words, and the `_letters` of each."""
    by_length = defaultdict(list)
    for word in filter(lambda word: word not in rulebook().never_suggested, word_frequencies()):
        by_length[len(word)].append(word)
    return {length: (np.array(words, object), _letters(words)) for length, words in by_length.items()}


def _slip_cost(written: str, meant: str, distance: int) -> float:
    """Writers leave a letter out more readily than they put a wrong one in."""
    return (
        _EDIT_COST * distance
        + _SOUND_COST * OSA.distance(_sound(written), _sound(meant))
        + _FIRST_LETTER_COST * (written[0] != meant[0])
        + _SURPLUS_LETTER_COST * (Counter(written) - Counter(meant)).total()
        + _UNSHARED_LETTER_COST * len(set(written) ^ set(meant))
    )


@lru_cache(maxsize=60_000)
def _sound(word: str) -> str:
    """A rough key, which is the same for spellings that differ in their vowels or their doubled letters."""
    for letters, sound in _SOUNDS:
        word = letters.sub(sound, word)
    return word


def _association(first: str, second: str) -> float:
    """Their pointwise mutual information. A pair that is not listed is rarer than all that are."""
    words = word_frequencies()
    if first not in words or second not in words:
        return 0.0
    by_chance = words[first] + words[second]
    return pair_frequencies().get(f"{first} {second}", min(by_chance, _rarest_pair()) - 1) - by_chance


@cache
def _rarest_pair() -> float:
    return min(pair_frequencies().values())
