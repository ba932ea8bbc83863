"""Mistakes that one word shows by itself: its spelling, and a missing capital."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import OSA

from nea_disco.proofreading.lexicon import Form, forms_of, inflected, names, word_frequencies
from nea_disco.proofreading.mistake import Kind
from nea_disco.proofreading.rules import rulebook
from nea_disco.proofreading.sentence import Correction, capitalised, words_of
from nea_disco.proofreading.suggestions import likeliest, plausibility
from nea_disco.text.spelling import can_be_checked, is_misspelt

_SHORTEST_WORD = 3
_SHORTEST_ROOT = 4
# An unknown word whose plausibility as a slip is lower is taken for a technical term; the more readily if it recurs.
_POSSIBLE = -17.5
_PLAUSIBLE = -12.0
_WORTH_SUGGESTING = -14.5
# A sentence's first word may be a name. It is taken for a misspelling only if it is this long, and near a common word.
_SHORTEST_OPENER = 6
_LETTERS_TO_AN_EDIT = 5
_COMMON = -13.5
_LONGEST_SHORT_NAME = 7
_PRONOUN_I = frozenset(("i", "i'm", "i've", "i'll", "i'd"))
# After these, a full stop need not have ended the sentence.
_ABBREVIATIONS = words_of("etc ect ex eg ie vs no al approx ft in lb lbs oz min sq inc ltd co mr mrs ms dr st")


def misspellings(words: Sequence[str], usage: Counter[str]) -> Iterator[Correction]:
    """`usage` counts the essay's words, but for each sentence's first. So one with a capital there is a name."""
    lower = ["", *map(str.lower, words), ""]
    for place, word in enumerate(words):
        before, own, after = lower[place : place + 3]
        if not _is_unknown(own) or own in names() or usage[own.capitalize()]:
            continue
        if word.islower() and (past := _irregular_past(word)):
            yield Correction(place, place + 1, Kind.VERB_FORM, past)
        elif word.islower() and (as_a_slip := plausibility(word)) > (_PLAUSIBLE if usage[word] > 1 else _POSSIBLE):
            meant = likeliest(word, before, after) if as_a_slip > _WORTH_SUGGESTING else ""
            yield Correction(place, place + 1, Kind.SPELLING, names().get(meant, meant))
        elif place == 0 and _may_be_common_word(words):
            meant = likeliest(own, before, after)
            if meant and _is_slip_for(own, meant):
                yield Correction(0, 1, Kind.SPELLING, capitalised(meant))


def _is_unknown(word: str) -> bool:
    """A word that is made of a known one and a living prefix or suffix is known."""
    if len(word) < _SHORTEST_WORD or not is_misspelt(word) or word in rulebook().newer_words:
        return False
    roots = [word.removeprefix(prefix) for prefix in rulebook().prefixes]
    roots += [word.removesuffix(suffix) for suffix in rulebook().suffixes]
    return not any(len(root) >= _SHORTEST_ROOT and forms_of(root) for root in roots if root != word)


def _irregular_past(word: str) -> str | None:
    """For a verb that was given a regular past tense, as in "teached"."""
    for base in (word.removesuffix("ed"), word.removesuffix("d")):
        past = inflected(base, Form.PAST) if word.endswith("ed") and Form.BASE in forms_of(base) else None
        if past and not past.endswith("ed"):
            return past
    return None


def _may_be_common_word(words: Sequence[str]) -> bool:
    opener = words[0]
    starts_full_name = len(words) > 1 and words[1].istitle() and words[1] != "I"
    return opener.istitle() and len(opener) >= _SHORTEST_OPENER and not starts_full_name


def _is_slip_for(written: str, meant: str) -> bool:
    """For a word that might be a name. Many a short name is one letter away from a noun."""
    is_near = OSA.distance(written, meant) <= len(written) // _LETTERS_TO_AN_EDIT and written[0] == meant[0]
    is_common = word_frequencies().get(meant, _COMMON) >= _COMMON and meant not in names()
    is_like_name = len(written) <= _LONGEST_SHORT_NAME and Form.SINGULAR in forms_of(meant)
    return is_near and is_common and not is_like_name


def missing_capitals(words: Sequence[str], earlier: Sequence[str]) -> Iterator[Correction]:
    """`earlier` is the sentence before, if any."""
    for place, word in enumerate(words):
        neighbours = {*words[max(place - 1, 0) : place], *words[place + 1 : place + 2]}
        if word in _PRONOUN_I and not neighbours & {".", ")", "-"}:
            yield Correction(place, place + 1, Kind.CAPITAL, capitalised(word))
        elif word in names() and word not in rulebook().also_common:
            yield Correction(place, place + 1, Kind.CAPITAL, names()[word])
        elif place == 0 and len(words) > 2 and can_be_checked(word.replace("'", "")) and _has_ended(earlier):
            yield Correction(0, 1, Kind.CAPITAL, capitalised(word))


def _has_ended(sentence: Sequence[str]) -> bool:
    if len(sentence) < 2:
        return not sentence
    word, mark = sentence[-2:]
    return mark in ".?" and word.isalpha() and len(word) > 1 and word.lower() not in _ABBREVIATIONS
