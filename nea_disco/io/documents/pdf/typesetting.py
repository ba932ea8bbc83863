"""Undoes what typesetting does to words: the hyphens at the lines' ends, and ligatures."""

import re
from itertools import pairwise

from nea_disco.progress import log
from nea_disco.text.spelling import can_be_checked, is_misspelt

_SPLIT_WORD = re.compile(r"([^\W\d]{1,40})[-\u2010]$")
_SOFT_HYPHEN = "\u00ad"
_FIRST_LETTERS = re.compile(r"\w*")
# A line may break after a dash, which then has no space on either side.
_CLOSED_DASH = re.compile(r"\S[-\u2013\u2014]$")

# What Word's PDFs give for Calibri's ligatures.
_CALIBRI = {"\u019f": "ti", "\u01a9": "tt", "\u01ab": "tti", "\u019e": "tf", "\u014c": "ft"}
_LIGATURES = ("ti", "fi", "tt", "ff", "fl", "ft", "tf", "ffi", "ffl", "tti", "Th")
# Those, and what stands for a letter that a font does not name.
_UNKNOWN = rf"[{''.join(_CALIBRI)}\x01-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]"
_UNKNOWN_LETTER = re.compile(_UNKNOWN)
_WORD = re.compile(rf"(?:[A-Za-z]|{_UNKNOWN})+")
# A name may start with a long O, and a sign that stands alone is a bullet.
_NO_LIGATURE = re.compile(r"\u014c?[A-Za-z]*|.")


def with_lines_joined(paragraphs: list[list[str]]) -> list[str]:
    """Hyphens at the lines' ends are the writer's, unless some show that the typesetter splits words."""
    split = [halves for lines in paragraphs for pair in pairwise(lines) if (halves := _halves(*pair))]
    splits_words = any(is_word("".join(halves)) and not all(map(is_word, halves)) for halves in split)

    def ended(line: str, following: str) -> str:
        if line.endswith(_SOFT_HYPHEN):
            return line[:-1]
        if halves := _halves(line, following):
            is_compound = all(map(is_word, halves)) and not is_word("".join(halves))
            return line[:-1] if splits_words and not is_compound else line
        return line if _CLOSED_DASH.search(line[-2:]) else f"{line} "

    return ["".join(map(ended, lines, lines[1:])) + lines[-1] for lines in paragraphs]


def with_ligatures_spelt(text: str, name: str) -> str:
    """An unknown letter in a word is the ligature that makes it English. A warning tells of those that stay garbled."""
    if not _UNKNOWN_LETTER.search(text):
        return text
    garbled = list[str]()

    def spelt(match: re.Match[str]) -> str:
        word = match[0]
        if _NO_LIGATURE.fullmatch(word):
            return word
        word = word.translate(str.maketrans(_CALIBRI))
        if not _UNKNOWN_LETTER.search(word):
            return word
        found = next(filter(is_word, (_UNKNOWN_LETTER.sub(letters, word) for letters in _LIGATURES)), None)
        if not found:
            garbled.append(_UNKNOWN_LETTER.sub("?", word))
        return found or word

    text = _WORD.sub(spelt, text)
    if garbled:
        fault = f'its font has garbled letters, as in "{garbled[0][:30]}", which count as misspellings'
        log.warning(f"{name}: {fault}. Use the document that the PDF was made from.")
    return text


def _halves(line: str, following: str) -> tuple[str, str] | None:
    """The letters on each side of the hyphen that ends the line, if one does."""
    first = _SPLIT_WORD.search(line[-41:])
    second = _FIRST_LETTERS.match(following)
    return (first[1], second[0]) if first and second else None


def is_word(letters: str) -> bool:
    return can_be_checked(letters.lower()) and not is_misspelt(letters.lower())
