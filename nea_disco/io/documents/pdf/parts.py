"""What a PDF is taken apart into. Lengths are in points from the upright page's top left corner."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from nea_disco.text.layout import FINISHED

# In ems, which are multiples of the type's size.
_SAME_LINE = 0.6
_RAISED = 0.15
_HIGHEST_MARK = 0.85
NARROWEST_SPACE = 0.15
_NARROWEST_TAB = 2
_WIDEST_SPACE = 5
# As shares of the essay's size of type.
_TINY = 0.5
SMALLER = 0.93
LARGER = 1.15
# A page that shows fewer letters holds no more than a stamp or a caption.
_FEWEST_LETTERS = 60
_LONGEST_STAMP = 200
_LONGEST_MARK = 3
# As a share of the page.
_SMALLEST_SCAN = 0.3


@dataclass(slots=True)
class Word:
    """Letters in one style with no space among them. `part` names the part that it is set aside as, if it is.

    `contrast` is that between its ink and what lies behind it, from 0 to 1.
    """

    text: str
    left: float
    right: float
    baseline: float
    size: float
    follows_space: bool
    is_slanted: bool
    contrast: float = 1.0
    part: str = ""

    @property
    def is_one_letter(self) -> bool:
        return sum(map(str.isalpha, self.text)) == 1

    def is_level_with(self, other: "Word") -> bool:
        upper, lower = (self, other) if self.baseline < other.baseline else (other, self)
        is_tiny_mark = upper.size < _TINY * lower.size and len(upper.text) <= _LONGEST_MARK
        reach = _HIGHEST_MARK if is_tiny_mark else _SAME_LINE
        return lower.baseline - upper.baseline < reach * max(self.size, other.size)

    def touches(self, following: "Word") -> bool:
        return not following.follows_space and following.left - self.right < NARROWEST_SPACE * self.size


class Box(NamedTuple):
    """A form's field or an annotation, into which text is typed. `is_for_prose` if it is a field of many lines."""

    text: str
    kind: str
    is_for_prose: bool


@dataclass
class Page:
    """Its words are in the order in which they are drawn. `pictured` is the share of it that pictures cover."""

    number: int
    width: float
    height: float
    words: list[Word]
    boxes: list[Box]
    pictured: float

    @property
    def shown_letters(self) -> int:
        return sum(len(word.text) for word in self.words if not word.part)

    @property
    def is_picture(self) -> bool:
        return self.pictured > 0 and self.shown_letters < _FEWEST_LETTERS

    @property
    def may_be_a_scan(self) -> bool:
        return self.pictured > _SMALLEST_SCAN and self.shown_letters < _LONGEST_STAMP

    def reveal(self) -> None:
        """Take its hidden words for plain ones, all of one size, since OCR only guesses at each line's."""
        size = usual_size(self.words)
        for word in self.words:
            word.size = size
            word.part = ""
            word.contrast = 1.0


@dataclass(eq=False)
class Line:
    """Words from left to right. Hidden ones among them keep their room, so that they leave no false gap."""

    words: list[Word]

    @cached_property
    def text(self) -> str:
        return spelt_out(self.words)

    @cached_property
    def size(self) -> float:
        return usual_size(self.words)

    @cached_property
    def anchor(self) -> Word:
        """Its first word in its usual type, which is neither raised nor lowered."""
        return next(word for word in self.words if word.size == self.size)

    @property
    def baseline(self) -> float:
        return self.anchor.baseline

    @cached_property
    def is_finished(self) -> bool:
        return bool(FINISHED.search(self.text[-8:]))

    @property
    def starts_in_lower_case(self) -> bool:
        return self.text[:1].islower()

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right

    @property
    def width(self) -> float:
        return self.right - self.left

    @cached_property
    def cells(self) -> list[list[Word]]:
        """Its words, parted at a tab or between a table's cells. A justified line's gaps are wide too, but alike."""
        gaps = [following.left - word.right for word, following in pairwise(self.words)]
        spaces = [gap for gap in gaps if gap > NARROWEST_SPACE * self.size]
        is_justified = len(spaces) > 1 and min(spaces) < _WIDEST_SPACE * self.size
        widest_space = max(_NARROWEST_TAB * self.size, 2 * min(spaces) if is_justified else 0)
        cells = [self.words[:1]]
        for gap, word in zip(gaps, self.words[1:], strict=True):
            if gap > widest_space:
                cells.append([])
            cells[-1].append(word)
        return cells

    def is_raised(self, word: Word) -> bool:
        return word.size < SMALLER * self.size and self.baseline - word.baseline > _RAISED * self.size

    def runs_into(self, following: "Line") -> bool:
        """Whether a sentence plainly goes on from this line to the next, as only running prose does."""
        is_alike = SMALLER < following.size / self.size < LARGER
        is_wrapped = self.width > 0.7 * following.width and following.left < self.left + self.size
        return is_alike and is_wrapped and self.text.count(" ") > 2 and not self.is_finished

    def set_aside(self, part: str) -> None:
        for word in self.words:
            word.part = word.part or part


@dataclass(eq=False)
class Column:
    """Lines from top to bottom, between the same margins. Most pages are one column."""

    page: Page
    lines: list[Line]

    def drop(self, part: str) -> None:
        """Take out the lines that are set aside as this part."""
        self.lines = [line for line in self.lines if all(word.part != part for word in line.words)]


def usual_size(words: Iterable[Word]) -> float:
    """The size of type that has the most letters."""
    letters = Counter[float]()
    for word in words:
        letters[word.size] += len(word.text)
    return max(letters, key=letters.__getitem__, default=0.0)


def spelt_out(words: list[Word]) -> str:
    rest = (word.text if before.touches(word) else f" {word.text}" for before, word in pairwise(words))
    return words[0].text + "".join(rest) if words else ""
