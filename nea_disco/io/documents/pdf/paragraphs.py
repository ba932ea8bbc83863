"""Where the paragraphs end: at a wider space, before an indent, or on a line that stops short."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from statistics import mean, median_high, median_low
from typing import NamedTuple

from nea_disco.io.documents.pdf.parts import LARGER, Column, Line, Word, spelt_out
from nea_disco.text.set_aside import TABLE

# In ems.
_INDENT = 0.7
_DEEPEST_INDENT = 6
_WIDER_SPACING = 0.25
_SPACE = 0.35
# As shares of a column's width.
_CLEARLY_SHORT = 0.7
_NEARLY_FULL = 0.85
# In characters.
_LONG_PARAGRAPH = 1000
# As a share of the usual paragraph's length.
_TWO_PARAGRAPHS = 1.5

_FEWEST_FULL_LINES = 4


@dataclass
class _Placed:
    """A line between its column's margins. `drop` is the distance from the line above, and None at a column's top."""

    line: Line
    page: int
    indent: float
    room: float
    measure: float
    drop: float | None

    @property
    def is_at_margin(self) -> bool:
        return self.indent <= _INDENT * self.line.size


class Paragraph(NamedTuple):
    """The page that it starts on, and its lines' texts."""

    page: int
    lines: list[str]


def paragraphs_of(columns: list[Column]) -> tuple[list[Paragraph], bool]:
    """Also whether a break between two paragraphs may have been missed."""
    if not columns:
        return [], False
    lines = list(_placed(columns))
    if _are_centred(lines):
        lines = [replace(placed, indent=0, room=placed.room + placed.indent) for placed in lines]
    habits = _Habits(lines)
    paragraphs = [[lines[0]]]
    for placed, after in zip_longest(lines[1:], lines[2:]):
        if habits.starts_paragraph(paragraphs[-1], placed, after):
            paragraphs.append([])
        paragraphs[-1].append(placed)
    lengths = [sum(len(placed.line.text) for placed in paragraph) for paragraph in paragraphs]
    # Two paragraphs that are taken for one make a long one, or the only one. Where spaces part them, that is rare.
    long = _TWO_PARAGRAPHS * median_low(lengths) if habits.uses_spaces else min(mean(lengths) - 1, _LONG_PARAGRAPH)
    in_doubt = any(habits.may_hide_a_break(one) for one, size in zip(paragraphs, lengths, strict=True) if size > long)
    return [Paragraph(one[0].page, texts) for one in paragraphs if (texts := _shown(one))], in_doubt


def _shown(paragraph: list[_Placed]) -> list[str]:
    """Its lines' texts, without the hidden words. A table's row has tabs between its cells."""

    def text(words: list[Word]) -> str:
        return spelt_out([word for word in words if not word.part]).strip()

    first, *others = (placed.line for placed in paragraph)
    is_row = all(_goes_on_in_a_cell(first, line) for line in others)
    if is_row and len(paragraph) >= _FEWEST_FULL_LINES:
        # The cells to the left of a paragraph are its labels.
        Line([word for word in first.words if word.right < others[0].left]).set_aside(TABLE)
    top = "\t".join(map(text, first.cells)).strip() if is_row else text(first.words)
    return list(filter(None, [top, *(text(line.words) for line in others)]))


def _goes_on_in_a_cell(row: Line, line: Line) -> bool:
    return any(abs(cell[0].left - line.left) < 1 for cell in row.cells[1:])


def _placed(columns: list[Column]) -> Iterator[_Placed]:
    """A column of a few short lines does not show its own margins, so it takes those of the columns that do."""
    filled = [_extent(column.lines) for column in columns if _is_filled(column)]
    known = filled or [_extent([line for column in columns for line in column.lines])]
    usual_width = median_high([right - left for left, right in known])
    margins = {round(left) for left, _ in known}
    for column in columns:
        left, right = _extent(column.lines)
        if not _is_filled(column):
            nearest = max((margin for margin in margins if margin < left + 1), default=left)
            left = nearest if left - nearest < usual_width else left
        if not _is_filled(column) or right - left > _NEARLY_FULL * usual_width:
            right = max(right, left + usual_width)
        for above, line in zip([None, *column.lines], column.lines, strict=False):
            drop = line.baseline - above.baseline if above else None
            yield _Placed(
                line,
                column.page.number,
                indent=line.left - left,
                room=right - line.right,
                measure=right - left,
                drop=drop,
            )


def _are_centred(lines: list[_Placed]) -> bool:
    """Lines that are centred, or set to the right, each start at a place of their own, which is no indent."""
    starts = [round(placed.indent) for placed in lines if placed.line.starts_in_lower_case]
    return len(starts) >= _FEWEST_FULL_LINES and 2 * max(Counter(starts).values()) < len(starts)


def _extent(lines: list[Line]) -> tuple[float, float]:
    return min(line.left for line in lines), max(line.right for line in lines)


def _is_filled(column: Column) -> bool:
    return sum(a.runs_into(b) and b.starts_in_lower_case for a, b in pairwise(column.lines)) > 1


class _Habits:
    """How one document sets its paragraphs apart."""

    def __init__(self, lines: list[_Placed]) -> None:
        pairs = list(pairwise(lines))
        drops = [b.drop / b.line.size for _, b in pairs if b.drop]
        within = [b.drop / b.line.size for a, b in pairs if b.drop and a.line.runs_into(b.line)]
        self.spacing = median_low(within) if within else min(drops, default=0)
        indents = sum(_INDENT < placed.indent / placed.line.size < _DEEPEST_INDENT for placed in lines)
        wrapped = [(a, b) for a, b in pairs if not a.line.is_finished and b.line.starts_in_lower_case]
        first_lines = sum(_is_indented(a, b) for a, b in wrapped)
        spaces = sum(map(self._is_spaced, lines))
        # One indent or one space may be no more than a title's.
        self.uses_indents = indents > 1 and first_lines > spaces / 3
        self.uses_spaces = spaces > 1
        # A word processor puts all that fits on a line, which a person who wraps the lines does not.
        spare_room = [_would_fit(a, b) for a, b in wrapped if b.is_at_margin]
        self.fills_lines = len(spare_room) >= _FEWEST_FULL_LINES and not any(spare_room)

    def starts_paragraph(self, paragraph: list[_Placed], placed: _Placed, after: _Placed | None) -> bool:
        last = paragraph[-1]
        if last.line.text.endswith("-") and placed.line.starts_in_lower_case:
            return False
        # A browser makes room above a line for a raised mark.
        is_wrapped = last.line.runs_into(placed.line) and not _would_fit(last, placed)
        if is_wrapped and any(map(placed.line.is_raised, placed.line.words)):
            return False
        sizes = sorted((last.line.size, placed.line.size))
        if self._is_spaced(placed) or (sizes[1] > LARGER * sizes[0] and _would_fit(last, placed)):
            return True
        if _goes_on_in_a_cell(paragraph[0].line, placed.line) and not (
            last.line.is_finished and _would_fit(last, placed)
        ):
            return False
        is_row = len(paragraph) == 1 and len(last.line.cells) > 1 and not placed.line.starts_in_lower_case
        if is_row or _stops_clearly_short(paragraph, placed):
            return True
        may_end = last.line.is_finished or _would_fit(last, placed)
        if _is_indented(placed, last):
            # The later lines of a list's item or of a reference hang from its first.
            return may_end or len(paragraph) > 1
        if _is_indented(last, placed):
            # Either a paragraph's first line is done, or an indented quotation is.
            return may_end and len(paragraph) > 1 and not placed.line.starts_in_lower_case
        is_quotation = any(later.line.starts_in_lower_case for later in paragraph[1:3]) or len(paragraph) > 3
        if not (placed.is_at_margin or is_quotation):
            # A paragraph of one line comes between two indents.
            return may_end or (after is not None and _is_indented(placed, after))
        is_telling = self._shows_no_sign(placed) or (self.fills_lines and placed.is_at_margin)
        return is_telling and _would_fit(last, placed)

    def may_hide_a_break(self, paragraph: list[_Placed]) -> bool:
        """A paragraph's last line may be full by chance."""
        return any(a.line.is_finished and self._shows_no_sign(b) for a, b in pairwise(paragraph))

    def _is_spaced(self, placed: _Placed) -> bool:
        return placed.drop is not None and placed.drop / placed.line.size > self.spacing + _WIDER_SPACING

    def _shows_no_sign(self, placed: _Placed) -> bool:
        """Whether a paragraph that started with this line would have neither an indent nor a space to show it."""
        return not self.uses_indents and (not self.uses_spaces or placed.drop is None)


def _is_indented(placed: _Placed, other: _Placed) -> bool:
    return placed.indent > other.indent + _INDENT * placed.line.size


def _room_needed(following: Line) -> float:
    """For its first word, and a space."""
    words = following.words
    last = next((word for word, after in pairwise(words) if not word.touches(after)), words[-1])
    return last.right - following.left + _SPACE * following.size


def _would_fit(last: _Placed, following: _Placed) -> bool:
    return last.room > _room_needed(following.line)


def _stops_clearly_short(paragraph: list[_Placed], following: _Placed) -> bool:
    """Lines are short beside a picture too, so a line is measured against the one before it if there is one."""
    last = paragraph[-1]
    if not _would_fit(last, following) and abs(last.indent - following.indent) < 1:
        return False
    measure = paragraph[-2].line.width if len(paragraph) > 1 else last.measure
    return last.line.width + _room_needed(following.line) < _CLEARLY_SHORT * measure
