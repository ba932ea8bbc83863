"""An essay as it was handed in, and what its file's name or its row says of its writer."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from nea_disco.text.document import Document
from nea_disco.text.reading_notes import reading_notes

_LONGEST_NAME = 250
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
_MOODLE = re.compile(r"(?:^|/)(?P<name>[^/]+)_(?P<id>\d+)_assignsubmission_")
_BRIGHTSPACE = re.compile(r"(?:^|/)(?P<id>\d+)-\d+ - (?P<name>[^/]+?) ?- ")
_BLACKBOARD = re.compile(r"_(?P<id>(?P<name>[^_/]+))_attempt_\d{4}(?:-\d\d){5}")
_CANVAS = re.compile(r"(?:^|/)(?P<name>[^\W\d_][^_/ ]*)(?:_(?:LATE|late))?_(?P<id>\d{3,})_(?:\d{3,}_|text|link)")
# What a file's name says of the draft, and not of its writer.
_OF_THE_DRAFT = re.compile(
    r"""\(\d+\) | \b(
    (first|second|third|1st|2nd|3rd|rough|last|new|my)\ (?=draft|version|essay)
    | (drafts?|version|essays?|revision|assignment|copy|scan|document|doc|untitled)\ ?\d*(\ of\b)?
    | v\d+ | final\d* | revised | updated | edited | corrected | redo | redraft | resubmission | submission | homework
    | onlinetext | docx | pdf
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SHORTEST_WITH_A_TYPO = 4
_LEAST_LIKENESS = 0.75


class Writer(NamedTuple):
    """The `name` is empty if nothing tells it. The `platform_id` is their number or address in the school's system."""

    name: str = ""
    platform_id: str = ""


@dataclass(frozen=True)
class HandIn:
    """Its `source` is the file's path within what was dropped in, or the sheet's row."""

    source: str
    writer: Writer
    document: Document

    @property
    def name_to_offer(self) -> str:
        return self.writer.name or tidy(PurePosixPath(self.source).stem.replace("_", " "))

    @property
    def reading_notes(self) -> list[str]:
        return reading_notes(self.document)


def tidy(name: str) -> str:
    plain = _CONTROLS.sub(" ", name.encode(errors="replace").decode())
    return " ".join(unicodedata.normalize("NFC", plain).split())[:_LONGEST_NAME]


def writer_of_file(path: str, text: str = "", is_own_folder: bool = False) -> Writer:
    """The `path` is without its suffix. A folder that holds only one student's work is named after them."""
    for platform in (_MOODLE, _BRIGHTSPACE):
        if found := platform.search(path):
            return Writer(tidy(found["name"].replace("_", " ")), found["id"])
    for platform in (_BLACKBOARD, _CANVAS):
        if found := platform.search(path):
            return Writer(_spelt_out(found["name"], f"{path} {text}"), found["id"])
    *folders, stem = path.split("/")
    in_folder = _without_draft_words(folders[-1]) if folders else ""
    in_stem = _without_draft_words(stem)
    return Writer(in_folder or in_stem if is_own_folder else in_stem)


def _without_draft_words(name: str) -> str:
    return tidy(_OF_THE_DRAFT.sub(" ", name.replace("_", " "))).strip(" -\u2013.,()[]")


def _spelt_out(login: str, nearby: str) -> str:
    """Canvas runs a name together, as "leeann". The file's own name or its text may have "Ann Lee"."""
    for first, last in pairwise(_WORD.findall(nearby)):
        if login.casefold() in ((first + last).casefold(), (last + first).casefold()):
            return f"{first} {last}" if first[0].isupper() else f"{first} {last}".title()
    return login.capitalize()


def name_words(name: str) -> tuple[str, ...]:
    """Without their case and accents, or any number that only tells namesakes apart."""
    spaced = _CAMEL_CASE.sub(" ", re.sub(r" \(\d+\)$", "", name))
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(letter))
    return tuple(_WORD.findall(plain.casefold().replace("'", "").replace("\u2019", "")))


def is_same_name(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether these `name_words` differ at most in their order, or in being run together."""
    return bool(first) and not _run_together(first).isdisjoint(_run_together(second))


def _run_together(words: Sequence[str]) -> set[str]:
    if any(map(str.isdecimal, words)):
        return {" ".join(words)}
    return {"".join(order) for order in (words, words[::-1], sorted(words))}


def may_be_same_name(first: Sequence[str], second: Sequence[str]) -> bool:
    """Also if one has more words than the other, or an initial, or a typo."""
    shorter, longer = sorted((first, second), key=len)
    is_within = bool(shorter) and all(any(_may_be_same_word(word, other) for other in longer) for word in shorter)
    return is_within or is_same_name(first, second)


def _may_be_same_word(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    if not (first.isalpha() and second.isalpha()):
        return first == second
    if longer.startswith(shorter):
        return True
    return len(shorter) >= _SHORTEST_WITH_A_TYPO and SequenceMatcher(None, first, second).ratio() >= _LEAST_LIKENESS
