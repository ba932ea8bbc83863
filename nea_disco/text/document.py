"""An essay as its writer gave it, and as a model reads it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nea_disco.text.cleaning import PARAGRAPH_BREAK, RESIZED, clean, normalised
from nea_disco.text.sentences import sentences
from nea_disco.text.tokenizer import words

_VISIBLE = re.compile(r"\S")


class Markup(NamedTuple):
    """A stretch of a raw text, and what a model reads in its place. `part` names one that is set aside."""

    start: int
    end: int
    read_as: str = ""
    part: str = ""


@dataclass(frozen=True)
class Document:
    """Made once from a raw text. Its parts, and their places in that text, are found when first asked for.

    The `markup` is in order, and does not overlap. `fault` says why there is no text, if none could be read.
    """

    raw: str
    markup: Sequence[Markup] = ()
    fault: str | None = None
    has_unclear_paragraphs: bool = False

    @property
    def set_aside(self) -> list[tuple[str, str]]:
        """What is not the essay, such as a heading: each part's name and text."""
        return [(part, self.raw[start:end].strip()) for start, end, _, part in self.markup if part]

    @cached_property
    def text(self) -> str:
        """The clean text."""
        return clean(self._without_markup())

    def sentence_texts(self) -> list[list[str]]:
        """The clean text as paragraphs of sentences."""
        return [sentences(paragraph) for paragraph in self.text.split(PARAGRAPH_BREAK)]

    @property
    def paragraphs(self) -> list["Span"]:
        return Span(self, 0, len(self.text)).parts(self.text.split(PARAGRAPH_BREAK))

    @cached_property
    def _places(self) -> np.ndarray:
        return visible_places(self.text)

    @cached_property
    def _origins(self) -> np.ndarray:
        return self.origins()

    def origins(self) -> np.ndarray:
        """For each character of the clean text but its spaces, in order, the start and end of what it came from."""
        read = self._without_markup()
        if unicodedata.is_normalized("NFC", read) and not RESIZED.search(read):
            spans = np.asarray(np.add.outer(visible_places(normalised(read)), np.arange(2)))
        else:
            spans = np.array(list(_origins(read)), np.int64).reshape(-1, 2)
        if not self.markup:
            return spans
        unchanged = np.add.outer(np.arange(len(self.raw)), np.arange(2))
        parts = []
        done = 0
        for start, end, read_as, _ in self.markup:
            parts += [unchanged[done:start], np.full((len(read_as), 2), (start, end))]
            done = end
        starts, ends = np.concatenate([*parts, unchanged[done:]]).T
        return np.column_stack([starts[spans[:, 0]], ends[spans[:, 1] - 1]])

    def origin(self, place: int) -> list[int]:
        """That of the character at this place in the clean text."""
        return list(self._origins[self._places.searchsorted(place)].tolist())

    def clean_span(self, start: int, end: int) -> tuple[int, int]:
        """Where the characters that came from this stretch of the raw text stand in the clean one."""
        first = self._origins[:, 1].searchsorted(start, "right")
        last = self._origins[:, 0].searchsorted(end)
        return (int(self._places[first]), int(self._places[last - 1]) + 1) if first < last else (0, 0)

    def _without_markup(self) -> str:
        parts = []
        done = 0
        for start, end, read_as, _ in self.markup:
            parts += [self.raw[done:start], read_as]
            done = end
        return "".join([*parts, self.raw[done:]])


@dataclass(frozen=True)
class Span:
    """A paragraph, sentence or token. `start` and `end` count characters of the raw text."""

    document: Document = field(repr=False)
    clean_start: int
    clean_end: int

    @property
    def start(self) -> int:
        return self.document.origin(self.clean_start)[0]

    @property
    def end(self) -> int:
        return self.document.origin(self.clean_end - 1)[1]

    @property
    def text(self) -> str:
        return self.document.text[self.clean_start : self.clean_end]

    @cached_property
    def sentences(self) -> list["Span"]:
        return self.parts(sentences(self.text))

    @property
    def tokens(self) -> list["Span"]:
        return self.parts(words(self.text))

    def parts(self, texts: Sequence[str]) -> list["Span"]:
        """The spans of these texts, which stand in this one in order."""
        spans = []
        end = self.clean_start
        for text in filter(None, texts):
            start = self.document.text.index(text, end)
            end = start + len(text)
            spans.append(Span(self.document, start, end))
        return spans


def visible_places(text: str) -> np.ndarray:
    """Those of the characters that are not white space."""
    return np.flatnonzero(~np.char.isspace(np.frombuffer(text.encode("utf-32-le"), "<U1")))


def _origins(raw: str) -> Iterator[tuple[int, int]]:
    """Beyond `normalised`, cleaning changes only white space. So the other characters stay in their order."""
    start = 0
    for end in range(1, len(raw) + 1):
        if end == len(raw) or not _joins(raw, start, end):
            cluster = raw[start:end].rstrip("\u200b")
            plain = normalised(cluster)
            is_unchanged = normalised(cluster) == cluster
            for at in (match.start() for match in _VISIBLE.finditer(plain)):
                yield (start + at, start + at + 1) if is_unchanged else (start, start + len(cluster))
            start = end


def _joins(raw: str, start: int, at: int) -> bool:
    """Whether normalising may merge this character with those from `start`, as it does an accent with its letter."""
    if raw[at].isascii():
        return False
    plain = normalised(raw[at])
    if not plain or unicodedata.combining(plain[0]):
        return True
    return normalised(raw[start : at + 1]) != normalised(raw[start:at]) + plain
