"""From a page's words to its columns of lines, in the order of reading.

Programs draw a column's text in order, so a new column shows as a jump up and to the right. Within a column, only
the words' places count.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from operator import attrgetter

from nea_disco.io.documents.pdf.parts import Column, Line, Page, Word, usual_size
from nea_disco.io.documents.pdf.typesetting import is_word
from nea_disco.text.set_aside import HIDDEN_TEXT, STRUCK_OUT

# In ems.
_NARROWEST_GUTTER = 0.9
_DROP_CAP = 1.8

# A table's labels have fewer words than a column's lines.
_FEWEST_WORDS = 4
_FEWEST_ROWS = 3
_MOST_COLUMNS = 4
_MOST_DROP_CAPS = 20


def columns_of(page: Page) -> list[Column]:
    words = list(_taking_room(page.words))
    _lower_drop_caps(words)
    strokes = _in_column_order(_strokes(words))
    return [Column(page, rows_of(_words_of(block))) for block in _blocks(strokes)]


def rows_of(words: list[Word]) -> list[Line]:
    """The words that are level with each other, whatever the order in which they are drawn."""
    rows = list[list[Line]]()
    for stroke in sorted(_strokes(words), key=attrgetter("baseline")):
        if not rows or not stroke.anchor.is_level_with(rows[-1][0].anchor):
            rows.append([])
        rows[-1].append(stroke)
    return [Line(sorted(_words_of(row), key=attrgetter("left"))) for row in rows]


def _words_of(lines: list[Line]) -> list[Word]:
    return [word for line in lines for word in line.words]


def _goes_on(word: Word, following: Word) -> bool:
    return following.is_level_with(word) and following.left > word.right - word.size


def _taking_room(words: list[Word]) -> Iterator[Word]:
    """The essay's words, and the hidden or struck ones that stand within its lines."""
    runs = [list(run) for _, run in groupby(words, attrgetter("part"))]
    for before, run, after in zip([[], *runs], runs, [*runs[1:], []], strict=False):
        joints = [(one[-1], other[0]) for one, other in ((before, run), (run, after)) if one and other]
        sizes = [max(a.size, b.size) for a, b in joints if _goes_on(a, b) and b.left - a.right < max(a.size, b.size)]
        if not run[0].part:
            yield from run
        elif run[0].part in (HIDDEN_TEXT, STRUCK_OUT) and sizes:
            # Their own size would be taken for a change of type.
            yield from (replace(word, size=sizes[0]) for word in run)


def _lower_drop_caps(words: list[Word]) -> None:
    """Make a large first letter, which stands beside several lines, an ordinary letter of the first."""
    size = usual_size(words)
    letters = [word for word in words if word.size > _DROP_CAP * size and word.is_one_letter]
    for letter in letters[:_MOST_DROP_CAPS]:
        level = (word for word in words if -size < letter.baseline - word.baseline < letter.size)
        beside = [word for word in level if word.size == size and abs(word.left - letter.right) < size]
        if beside:
            rest = min(beside, key=attrgetter("baseline"))
            letter.baseline, letter.size, letter.right = rest.baseline, rest.size, rest.left
            rest.follows_space = letter.text in "AI" and not is_word(letter.text + rest.text.rstrip(".,"))
            words.remove(letter)
            words.insert(words.index(rest), letter)


def _strokes(words: list[Word]) -> list[Line]:
    """The words that are drawn one after another along a line, which slopes if the page is a crooked scan."""
    strokes = list[list[Word]]()
    for word in words:
        if not strokes or not _goes_on(strokes[-1][-1], word):
            strokes.append([])
        strokes[-1].append(word)
    return [Line(stroke) for stroke in strokes]


def _in_column_order(strokes: list[Line], columns: int = _MOST_COLUMNS) -> list[Line]:
    """A few programs draw each row across all the columns. Most rows then have a wide gap that ends at one place."""
    gaps = [
        (round(word.left), number)
        for number, stroke in enumerate(strokes)
        for before, word in pairwise(stroke.words[_FEWEST_WORDS - 1 :])
        if word.left - before.right > _NARROWEST_GUTTER * word.size
    ]
    edges = Counter(edge for edge, _ in gaps)
    edge = max(edges, key=edges.__getitem__, default=0) - 1
    parted = [number for end, number in gaps if end == edge + 1]
    if len(parted) < _FEWEST_ROWS or columns == 1:
        return strokes

    def crosses(number: int) -> bool:
        return any(word.left < edge < word.right + word.size / 2 for word in strokes[number].words)

    if any(map(crosses, range(parted[0], parted[-1]))):
        return strokes
    start = next((number + 1 for number in range(parted[0], -1, -1) if crosses(number)), 0)
    end = next(filter(crosses, range(parted[-1], len(strokes))), len(strokes))
    words = _words_of(strokes[start:end])
    left = _strokes([word for word in words if word.left < edge])
    right = _strokes([word for word in words if word.left >= edge])
    return _in_column_order([*strokes[:start], *left, *right, *strokes[end:]], columns - 1)


def _blocks(strokes: list[Line]) -> list[list[Line]]:
    """Text that spans the columns, above or below them, is a block of its own."""
    blocks = [strokes[:1]]
    gutter = None
    for last, stroke in pairwise(strokes):
        block = blocks[-1]
        edge = max(line.right for line in block[-_FEWEST_ROWS:])
        if stroke.baseline < last.baseline and stroke.left > edge:
            top = stroke.baseline - 2 * stroke.size
            above = [line for line in block if line.baseline < top]
            blocks[-1:] = [above, [line for line in block if line.baseline >= top], []]
            gutter = edge
        elif gutter is not None and stroke.left < gutter:
            blocks.append([])
            gutter = None
        blocks[-1].append(stroke)
    return [block for block in blocks if block]
