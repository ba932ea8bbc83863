"""Where the paragraphs end: at a wider space, before an indent, or on a line that stops short."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import mean, median_high, median_low

from nea_disco.io.documents.pdf.parts import LARGER, Column, Line, spelt_out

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


@dataclass
class _Placed:
    """A line between its column's margins. `drop` is the distance from the line above, and None at a column's top."""

    line: Line
    indent: float
    room: float
    measure: float
    drop: float | None


def paragraphs_of(columns: list[Column]) -> tuple[list[list[str]], bool]:
    """The texts of each paragraph's lines, and whether a break between two paragraphs may have been missed."""
    lines = list(_placed(columns))
    if not lines:
        return [], False
    habits = _Habits(lines)
    paragraphs = [[lines[0]]]
    for placed, after in pairwise([*lines[1:], None]):
        if placed and habits.starts_paragraph(paragraphs[-1], placed, after):
            paragraphs.append([placed])
        elif placed:
            paragraphs[-1].append(placed)
    lengths = [sum(len(placed.line.text) for placed in paragraph) for paragraph in paragraphs]
    # Two paragraphs that are taken for one make a long one, or the only one.
    long = min(mean(lengths) - 1, _LONG_PARAGRAPH)
    in_doubt = any(habits.may_hide_a_break(one) for one, size in zip(paragraphs, lengths, strict=True) if size > long)
    return [[_shown(placed.line) for placed in paragraph] for paragraph in paragraphs], in_doubt


def _shown(line: Line) -> str:
    return spelt_out([word for word in line.words if not word.part]).strip()


def _placed(columns: list[Column]) -> Iterator[_Placed]:
    """A column of a few short lines does not show its own margins, so it takes those of the columns that do."""
    filled = [_extent(column.lines) for column in columns if _is_filled(column)]
    known = filled or [_extent([line for column in columns for line in column.lines])] * bool(columns)
    usual_width = median_high([right - left for left, right in known] or [0])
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
            yield _Placed(line, indent=line.left - left, room=right - line.right, measure=right - left, drop=drop)


def _extent(lines: list[Line]) -> tuple[float, float]:
    return min(line.left for line in lines), max(line.right for line in lines)


def _is_filled(column: Column) -> bool:
    return sum(a.runs_into(b) and b.text[:1].islower() for a, b in pairwise(column.lines)) > 1


class _Habits:
    """How one document sets its paragraphs apart."""

    def __init__(self, lines: list[_Placed]) -> None:
        pairs = list(pairwise(lines))
        drops = [b.drop / b.line.size for _, b in pairs if b.drop]
        within = [b.drop / b.line.size for a, b in pairs if b.drop and a.line.runs_into(b.line)]
        self.spacing = median_low(within) if within else min(drops, default=0)
        indents = sum(_INDENT < placed.indent / placed.line.size < _DEEPEST_INDENT for placed in lines)
        first_lines = sum(_is_indented(a, b) and a.line.runs_into(b.line) for a, b in pairs)
        spaces = sum(map(self._is_spaced, lines))
        # One indent or one space may be no more than a title's.
        self.uses_indents = indents > 1 and first_lines > spaces / 3
        self.uses_spaces = spaces > 1

    def starts_paragraph(self, paragraph: list[_Placed], placed: _Placed, after: _Placed | None) -> bool:
        last = paragraph[-1]
        sizes = sorted((last.line.size, placed.line.size))
        if self._is_spaced(placed) or (sizes[1] > LARGER * sizes[0] and _would_fit(last, placed)):
            return True
        if _stops_clearly_short(paragraph, placed):
            return True
        may_end = last.line.is_finished or _would_fit(last, placed)
        if _is_indented(placed, last):
            # The later lines of a list's item or of a reference hang from its first.
            return may_end or len(paragraph) > 1
        if _is_indented(last, placed):
            # Either a paragraph's first line is done, or an indented quotation is.
            return may_end and len(paragraph) > 1
        if len(paragraph) == 1 and placed.indent > _INDENT * placed.line.size:
            # A paragraph of one line comes between two indents.
            return may_end or (after is not None and _is_indented(placed, after))
        return self._shows_no_sign(placed) and _would_fit(last, placed)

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
    """Lines are short beside a picture too, so one in mid-sentence is measured against the line before it."""
    last = paragraph[-1]
    is_mid_sentence = len(paragraph) > 1 and not last.line.is_finished
    measure = paragraph[-2].line.width if is_mid_sentence else last.measure
    return last.line.width + _room_needed(following.line) < _CLEARLY_SHORT * measure
