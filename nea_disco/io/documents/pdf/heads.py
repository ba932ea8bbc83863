"""Running heads and feet. They recur from page to page, or are no prose and lie outside the text."""

import math
import re
from collections import Counter
from itertools import groupby, pairwise, takewhile
from statistics import median_low
from typing import NamedTuple

from nea_disco.io.documents.pdf.parts import SMALLER, Column, Line
from nea_disco.text.set_aside import PAGE_HEADING

_MOST_LINES = 4
_MOST_WORDS = 14
# In points. Word processors put a head half an inch from the edge, and start the text at an inch.
_MARGIN = 54
# As shares of the page's height.
_DEEPEST = 1 / 6
_FAR_ABOVE_THE_FOOT = 1 / 4
# As shares of the essay's size of type, and of its spacing.
_LARGEST = 1.25
_CLOSER = 0.7
_PAGE_NUMBER = re.compile(r"\W*((page|p\.) ?)?\d{1,3}( ?(of|/) ?\d+)?\W*|.*\bpage \d+( of \d+)?", re.IGNORECASE)


class _Essay(NamedTuple):
    """Its size of type, its spacing, and the lines that a sentence runs on from or into."""

    size: float
    spacing: float
    prose: set[Line]


def remove_page_headings(columns: list[Column], size: float) -> None:
    pages = [list(group) for _, group in groupby(columns, lambda column: column.page.number)]
    essay = _essay_of(columns, size)
    found = set[Line]()
    for is_foot in (False, True):
        edges = [_Edge(page, essay, is_foot) for page in pages]
        repeats = Counter(key for edge in edges for key in set(map(edge.key, edge.outermost)))
        prose_depths = (edge.depth(line) for edge in edges for line in edge.lines if line in essay.prose)
        text_depth = min(prose_depths, default=math.inf) - 1
        for edge in edges:
            heads = {*edge.recurring(repeats, len(pages), text_depth), *edge.apart(text_depth)}
            found.update(takewhile(heads.__contains__, edge.outermost))
    if len(found) == sum(len(column.lines) for column in columns):
        # There is no text for them to stand outside of.
        return
    for line in found:
        line.set_aside(PAGE_HEADING)
    for column in columns:
        column.drop(PAGE_HEADING)


def _essay_of(columns: list[Column], size: float) -> _Essay:
    neighbours = [pair for column in columns for pair in pairwise(column.lines)]
    spacing = median_low([b.baseline - a.baseline for a, b in neighbours if a.runs_into(b)] or [0])
    pairs = [(a, b) for a, b in neighbours if a.runs_into(b) or (b.starts_in_lower_case and a.size == b.size == size)]
    prose = {line for a, b in pairs if math.isclose(b.baseline - a.baseline, spacing, rel_tol=0.1) for line in (a, b)}
    return _Essay(size, spacing, prose)


class _Edge:
    """A page's lines, from its top or its foot inwards. `text_depth` is how near to that edge prose ever comes."""

    def __init__(self, columns: list[Column], essay: _Essay, is_foot: bool) -> None:
        self.page = columns[0].page
        self.essay = essay
        self.is_foot = is_foot
        self.lines = sorted((line for column in columns for line in column.lines), key=self.depth)
        self.outermost = self.lines[: _MOST_LINES + 1]
        self.left = min((line.left for line in self.lines), default=0.0)

    def depth(self, line: Line) -> float:
        return self.page.height - line.baseline if self.is_foot else line.baseline - 0.8 * line.size

    def key(self, line: Line) -> tuple[str, int]:
        """What stays the same from page to page."""
        return re.sub(r"\d+", "", line.text), round(self.depth(line) / 2)

    def recurring(self, repeats: Counter[tuple[str, int]], pages: int, text_depth: float) -> list[Line]:
        found = []
        for line in self.outermost:
            # A sentence of the essay may recur by chance, but hardly on every page.
            looks_like_essay = self.depth(line) > text_depth and (line in self.essay.prose or line.is_finished)
            fewest = max(3, pages) if looks_like_essay else max(2, pages // 3)
            if repeats[self.key(line)] >= fewest:
                found.append(line)
        # If all of them recur, it is the essay that repeats itself.
        return found if len(found) < len(self.outermost) or not self.essay.prose.intersection(found) else []

    def apart(self, text_depth: float) -> list[Line]:
        """Those that one page alone shows to be heads or feet."""
        lines = [line for line in self.outermost if line not in self.essay.prose]
        numbers = [line for line in lines if len(line.words) <= _MOST_WORDS and _PAGE_NUMBER.fullmatch(line.text)]
        outside = [line for line in lines if self.depth(line) < min(text_depth, _DEEPEST * self.page.height)]
        return [*numbers, *filter(self._is_no_title, outside), *self._set_closer(outside)]

    def _is_no_title(self, line: Line) -> bool:
        """Whether a line outside the text is neither a title nor a short first or last line of the essay."""
        is_small = line.size < SMALLER * self.essay.size
        # A page with narrow margins at its sides has them at its top and its foot too.
        is_in_margin = self.depth(line) < min(_MARGIN, 0.8 * self.left)
        if _is_wording(line):
            return is_small and is_in_margin
        has_page_number = str(self.page.number) in (line.words[0].text, line.words[-1].text)
        is_to_one_side = line.left > self.page.width / 2 or len(line.cells) > 1
        has_a_sign = is_small or is_in_margin or has_page_number or is_to_one_side or self._is_far_from_text()
        return has_a_sign and line.size <= _LARGEST * self.essay.size

    def _is_far_from_text(self) -> bool:
        shares = (self.depth(line) / self.page.height for line in self.lines)
        return self.is_foot and next((share for share in shares if share > _DEEPEST), 0) > _FAR_ABOVE_THE_FOOT

    def _set_closer(self, outside: list[Line]) -> list[Line]:
        """Short lines at the left margin, which are single spaced above an essay that is not."""
        short = [line for line in outside if line.left < self.left + 1 and not _is_wording(line)]
        pairs = [(a, b) for a, b in pairwise(short) if 0 < b.baseline - a.baseline < _CLOSER * self.essay.spacing]
        return [line for a, b in pairs if a.width < self.page.width / 2 for line in (a, b)]


def _is_wording(line: Line) -> bool:
    """Whether it is long, or ends as a sentence or a greeting does."""
    return line.is_finished or line.text.endswith((",", ":")) or len(line.words) > _MOST_WORDS
