"""What is printed around an essay or across it: watermarks, line numbers, running heads and notes in the margin."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile
from operator import attrgetter
from statistics import median_low

import numpy as np

from nea_disco.io.documents.pdf.columns import rows_of
from nea_disco.io.documents.pdf.parts import LARGER, SMALLER, Column, Line, Page, Word
from nea_disco.text.set_aside import PAGE_HEADING

WATERMARK = "watermark"
LINE_NUMBERS = "line numbers"
MARGIN_NOTES = "notes in the margin"

# As a share of the essay's size of type.
_HUGE = 1.9
_PALE = 0.55
# In different words. More are prose that is set sideways.
_LONGEST_WATERMARK = 25
# In ems.
_WIDEST_SPACE = 0.65
# A title or a running head may cross the strip that the line numbers stand in.
_CROSSING_ROWS = 0.1

_MOST_HEAD_LINES = 4
_MOST_HEAD_WORDS = 14
# In points. Word processors put a head half an inch from the edge, and start the text at an inch.
_HEAD_ZONE = 54
_PAGE_NUMBER = re.compile(r"\W*((page|p\.) ?)?\d{1,3}( ?(of|/) ?\d+)?\W*|.*\bpage \d+( of \d+)?", re.IGNORECASE)


def mark_watermarks(page: Page, size: float) -> None:
    """A watermark is slanted, or is huge and either pale or laid over the text."""
    words = [word for word in page.words if not word.part]
    slanted = [word for word in words if word.is_slanted]
    huge = [word for word in words if word.size > _HUGE * size and not word.is_slanted]
    marks = slanted if _is_short(slanted) else []
    if huge and _is_short(huge):
        text = [word for word in words if word.size < LARGER * size]
        starts = np.array([(word.left, word.baseline) for word in text]).reshape(-1, 2)
        for line in rows_of(huge):
            is_under = (starts > (line.left, line.baseline - 0.7 * line.size)) & (starts < (line.right, line.baseline))
            if line.words[0].contrast < _PALE or (len(line.text) > 1 and is_under.all(axis=1).any()):
                marks += line.words
    for word in marks:
        word.part = WATERMARK


def _is_short(words: list[Word]) -> bool:
    return len({word.text for word in words}) <= _LONGEST_WATERMARK


def mark_line_numbers(page: Page) -> None:
    """They stand alone, in a strip that the text keeps out of."""
    rows = rows_of([word for word in page.words if not word.part])
    numbers = [(word, row) for row in rows for word in _lone_numbers(row)]
    text = [word for row in rows for word in row.words if not word.text.isdecimal()]
    if not numbers or not text:
        return
    lefts = np.sort([word.left for word in text])
    rights = np.sort([word.right for word in text])

    def crossings(number: Word) -> int:
        return int(lefts.searchsorted(number.right) - rights.searchsorted(number.left))

    clear = [(word, row) for word, row in numbers if crossings(word) <= _CROSSING_ROWS * len(rows)]
    # A page's number may stand in such a strip too, but by itself.
    beside_text = [word for word, row in clear if len(row.words) > 1]
    if len(beside_text) > 1 or any(word.right < lefts[0] for word in beside_text):
        for word, _ in clear:
            word.part = LINE_NUMBERS


def _lone_numbers(row: Line) -> Iterator[Word]:
    is_apart = [True, *(b.left - a.right > _WIDEST_SPACE * row.size for a, b in pairwise(row.words)), True]
    for word, sides in zip(row.words, pairwise(is_apart), strict=True):
        if word.text.isdecimal() and all(sides):
            yield word


def remove_margin_notes(columns: list[Column], size: float) -> None:
    """Comments that are printed with a paper stand beside its text, in a narrow column of smaller type."""
    body = [line for column in columns for line in column.lines if line.size > SMALLER * size]
    left = min((line.left for line in body), default=0.0)
    right = max((line.right for line in body), default=0.0)
    for column in columns:
        for line in column.lines:
            if (line.left > right or line.right < left) and line.width < (right - left) / 2:
                line.set_aside(MARGIN_NOTES)
    _drop(columns, MARGIN_NOTES)


def remove_page_headings(columns: list[Column], size: float) -> None:
    """A head or a foot is at a page's edge. It recurs on other pages, or is no prose and lies outside the text."""
    pages = [list(group) for _, group in groupby(columns, lambda column: column.page.number)]
    prose = _running_prose(columns)
    for is_foot in (False, True):
        edges = [_Edge(page, is_foot) for page in pages]
        repeats = Counter(key for edge in edges for key in {edge.key(line) for line in edge.outermost})
        text_depth = min((edge.depth(line) for edge in edges for line in edge.lines if line in prose), default=np.inf)
        for edge in edges:
            recurring = [line for line in edge.outermost if repeats[edge.key(line)] > max(1, len(pages) // 3)]
            if len(recurring) >= min(len(edge.lines), _MOST_HEAD_LINES + 1):
                # It is the essay that repeats itself.
                recurring = []
            apart = [line for line in edge.outermost if line not in prose and edge.is_apart(line, size, text_depth)]
            for line in takewhile({*recurring, *apart}.__contains__, edge.outermost[: len(edge.lines) - 1]):
                line.set_aside(PAGE_HEADING)
    _drop(columns, PAGE_HEADING)


class _Edge:
    """A page's lines, from its top or its foot inwards."""

    def __init__(self, columns: list[Column], is_foot: bool) -> None:
        self.page = columns[0].page
        self.is_foot = is_foot
        self.lines = sorted((line for column in columns for line in column.lines), key=self.depth)
        self.outermost = self.lines[: _MOST_HEAD_LINES + 1]

    def depth(self, line: Line) -> float:
        return self.page.height - line.baseline if self.is_foot else line.baseline - 0.8 * line.size

    def key(self, line: Line) -> tuple[str, int]:
        """What stays the same from page to page."""
        return re.sub(r"\d+", "", line.text), round(self.depth(line) / 2)

    def is_apart(self, line: Line, size: float, text_depth: float) -> bool:
        """`text_depth` is how near to this edge running prose ever comes."""
        if _PAGE_NUMBER.fullmatch(line.text) and len(line.words) <= _MOST_HEAD_WORDS:
            return True
        depth = self.depth(line)
        if depth > min(text_depth - 1, self.page.height / 6) or line.size > LARGER * size:
            return False
        is_small = line.size < SMALLER * size
        if line.is_finished or len(line.words) > _MOST_HEAD_WORDS:
            return is_small and depth < _HEAD_ZONE
        has_page_number = str(self.page.number) in (line.words[0].text, line.words[-1].text)
        has_tab = any(b.left - a.right > 4 * size for a, b in pairwise(line.words))
        return is_small or has_page_number or has_tab or depth < _HEAD_ZONE or self._is_far_below(line)

    def _is_far_below(self, line: Line) -> bool:
        inner = [self.depth(other) for other in self.lines if self.depth(other) > self.page.height / 6]
        return self.is_foot and min(inner, default=0) > self.page.height / 4


def _running_prose(columns: list[Column]) -> set[Line]:
    """The lines that a sentence runs on from or into, at the usual spacing."""
    pairs = [(a, b) for column in columns for a, b in pairwise(column.lines) if a.runs_into(b)]
    spacing = median_low([b.baseline - a.baseline for a, b in pairs] or [0])
    return {line for a, b in pairs if abs(b.baseline - a.baseline - spacing) < 0.1 * spacing for line in (a, b)}


def _drop(columns: list[Column], part: str) -> None:
    for column in columns:
        column.lines = [line for line in column.lines if part not in map(attrgetter("part"), line.words)]
