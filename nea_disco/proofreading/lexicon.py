"""What proofreading knows of English words. Each list is read when first needed.

`benchmarks/proofreading/lists.py` made the lists, and the model card credits their sources.
"""

import gzip
from collections import defaultdict
from enum import StrEnum
from functools import cache
from pathlib import Path

import msgspec

LISTS = Path(__file__).with_name("lists")


class Form(StrEnum):
    SINGULAR = "singular"
    PLURAL = "plural"
    BASE = "base"
    THIRD_PERSON = "third-person"
    PAST = "past"
    PARTICIPLE = "participle"
    GERUND = "gerund"
    ADJECTIVE = "adjective"
    COMPARATIVE = "comparative"
    SUPERLATIVE = "superlative"


# The forms of one noun, verb or adjective. Each form has its usual spelling first.
Paradigm = dict[Form, list[str]]


def _read(name: str) -> bytes:
    return gzip.decompress((LISTS / f"{name}.json.gz").read_bytes())


@cache
def word_frequencies() -> dict[str, float]:
    """The natural logarithm of each word's share of running text."""
    return msgspec.json.decode(_read("words"), type=dict[str, float])


@cache
def pair_frequencies() -> dict[str, float]:
    """The same for the commonest pairs of words, which have a space between them."""
    return msgspec.json.decode(_read("pairs"), type=dict[str, float])


@cache
def names() -> dict[str, str]:
    """The words that always take a capital, by their lower case."""
    return {name.lower(): name for name in msgspec.json.decode(_read("names"), type=list[str])}


@cache
def _paradigms() -> dict[str, list[Paradigm]]:
    by_word = defaultdict(list)
    for paradigm in msgspec.json.decode(_read("forms"), type=list[Paradigm]):
        for word in {word for spellings in paradigm.values() for word in spellings}:
            by_word[word].append(paradigm)
    return dict(by_word)


def forms_of(word: str) -> set[Form]:
    """All that this lower-case word may be."""
    return {form for paradigm in _paradigms().get(word, ()) for form in paradigm if word in paradigm[form]}


def inflected(word: str, form: Form) -> str | None:
    """That form of the commonest noun, verb or adjective to which this lower-case word belongs."""
    return next((paradigm[form][0] for paradigm in _paradigms().get(word, ()) if form in paradigm), None)
