"""What is printed around an essay or across it: watermarks, line numbers and notes in the margin."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nea_disco.io.documents.pdf.columns import rows_of
from nea_disco.io.documents.pdf.parts import LARGER, SMALLER, Column, Line, Page, Word

WATERMARK = "watermark"
LINE_NUMBERS = "line numbers"
MARGIN_NOTES = "notes in the margin"

# As a share of the essay's size of type.
_HUGE = 1.9
# Contrasts.
_FAINTEST = 0.02
_PALE = 0.55
# In different words. More are prose that is set sideways.
_LONGEST_WATERMARK = 25
# In ems.
_WIDEST_SPACE = 0.65
# A title or a running head may cross the strip that the line numbers stand in.
_CROSSING_ROWS = 0.1


def mark_watermarks(page: Page, size: float) -> None:
    """A watermark is slanted, or is huge and either pale or laid over the text."""
    # A faint watermark hides nothing.
    words = [word for word in page.words if not word.part or (word.size > _HUGE * size and word.contrast > _FAINTEST)]
    slanted = [word for word in words if word.is_slanted]
    huge = [word for word in words if word.size > _HUGE * size and not word.is_slanted]
    marks = slanted if _is_short(slanted) else []
    if huge and _is_short(huge):
        text = [word for word in words if word.size < LARGER * size]
        starts = np.array([(word.left, word.baseline) for word in text]).reshape(-1, 2)
        for line in rows_of(huge):
            is_under = (starts > (line.left, line.baseline - 0.7 * line.size)) & (starts < (line.right, line.baseline))
            is_drop_cap = len(line.words) == 1 and line.words[0].is_one_letter
            if not is_drop_cap and (line.words[0].contrast < _PALE or is_under.all(axis=1).any()):
                marks += line.words
    if marks and marks[0].is_slanted:
        # Its ends may lie off the page, where they would be taken for hidden text.
        texts = {word.text for word in slanted}
        marks += [word for word in page.words if word.is_slanted and word.text in texts]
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
        column.drop(MARGIN_NOTES)
