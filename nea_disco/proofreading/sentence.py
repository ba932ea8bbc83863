"""An essay as a proofreader reads it: sentences of words, some of which are not the writer's to mend."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nea_disco.proofreading.mistake import Kind
from nea_disco.text.document import Document

# An address; a number; a word with its apostrophes, before which some writers leave a space; any other mark.
_WORD = re.compile(
    r"""(?:https?://|www\.)\S*[\w/] | \w[\w.-]{0,63}(?:@\w[\w.-]{0,63}\w|\.(?:com|org|net|edu|gov)\b)
    | \d+(?:[.,:]\d+)+
    | @?\w+(?:'\w+|\ '(?:s|re|ve|ll|d|m)\b|\ n't\b)*
    | \S""",
    re.VERBOSE,
)
# A quotation mark that is never closed must not hide the rest of a paragraph, so a quotation's length is limited.
_QUOTATION = re.compile(r"""(?:(?<!\w)"|"(?=\w))[^"\n]{1,600}"|(?<![\w'])'(?=\w)(?:[^'\n]|\b'\b){1,300}(?<! )'(?!\w)""")
_NO_SPACE_BEFORE = frozenset(".,;:!?)]%-/'")
_NO_SPACE_AFTER = frozenset("([$-/")


class Word(NamedTuple):
    """Or a punctuation mark. `start` and `end` count characters of the clean text."""

    text: str
    start: int
    end: int
    is_quoted: bool


Sentence = Sequence[Word]


class Correction(NamedTuple):
    """Of a sentence's words from `first` up to `stop`. The `suggestion` may be empty, as a Mistake's may."""

    first: int
    stop: int
    kind: Kind
    suggestion: str


def sentences_of(document: Document) -> list[Sentence]:
    is_quoted = np.zeros(len(document.text), bool)
    for quotation in _QUOTATION.finditer(document.text):
        is_quoted[quotation.start() : quotation.end()] = True

    def words(start: int, end: int) -> Iterator[Word]:
        for match in _WORD.finditer(document.text, start, end):
            yield Word(match[0].replace(" ", ""), match.start(), match.end(), bool(is_quoted[match.start()]))

    spans = (sentence for paragraph in document.paragraphs for sentence in paragraph.sentences)
    return [list(words(span.clean_start, span.clean_end)) for span in spans]


def words_of(text: str) -> list[str]:
    return [word.replace(" ", "") for word in _WORD.findall(text)]


def spaced(words: Sequence[str]) -> list[str]:
    """Each word with the space that a printer would put before it."""
    pieces = []
    is_in_quotation = False
    is_joined = True
    for word in words:
        closes = word == '"' and is_in_quotation
        pieces.append(word if is_joined or closes or word in _NO_SPACE_BEFORE else f" {word}")
        is_in_quotation ^= word == '"'
        is_joined = word in _NO_SPACE_AFTER or (word == '"' and is_in_quotation)
    return pieces


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_case_of(original: str, text: str) -> str:
    """With a capital, if the `original` has one for a reason other than being "I"."""
    return capitalised(text) if original[0].isupper() and original != "I" else text
