"""From a document's elements and their styles to its text, with what is no part of the essay set aside."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self

from nea_disco.io.documents.visibility import Look
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.prose import is_cover, is_prose
from nea_disco.text.set_aside import HEADING, HIDDEN_TEXT, STRUCK_OUT, TABLE, TEXT_BOX

# CSS's properties, and three of our own. An element's text has `before` and `after` around it, and is of that `part`.
Style = Mapping[str, str]
# A text, and the part that it is set aside as, if it is.
Piece = tuple[str, str]

PAGE_BREAK = "\f"
BLOCK: Style = {"before": PARAGRAPH_BREAK, "after": PARAGRAPH_BREAK}
BOX: Style = {**BLOCK, "part": TEXT_BOX}
CELL: Style = {**BLOCK, "part": TABLE}
GONE: Style = {"opacity": "0"}
# The colour of a picture behind the text, or of letters that the program draws so that they stand out.
UNKNOWN = "unknown"
# An essay at the limit of its length has fewer tags or control words than this.
MOST_ELEMENTS = 500_000
LINK_ONLY = "this is a link to a web page, and not an essay. Open the link, and save the essay as a file"

# These parts may prove to hold the essay.
_IN_THE_FLOW = ("", TABLE, TEXT_BOX)
_SPACES = re.compile(r"[ \t\r\n\f]+")
_BREAKS = re.compile(r"\n\n(?: *\n\n)+")
_LONGEST_CAPTION = 300
_FEWEST_GRID_CELLS = 4


class TooComplexError(Exception):
    """The document would take far more time or memory to read than any essay does."""


class Extracted(str):
    """A document's text. `set_aside` has the rest, by the name of the part. `fault` says why it holds no essay."""

    set_aside: dict[str, str]
    has_unclear_paragraphs = False
    fault: str | None = None

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> Self:
        kept = []
        aside = defaultdict[str, list[str]](list)
        for text, part in _placed(pieces):
            if not part:
                kept.append(text)
            elif text.strip():
                aside[part].append(text.strip())
        cover, _, rest = "".join(kept).lstrip(f"\n {PAGE_BREAK}").partition(PAGE_BREAK)
        if is_prose(rest) and is_cover(cover):
            aside[HEADING].append(cover.strip())
            cover = ""
        found = cls(_BREAKS.sub(PARAGRAPH_BREAK, cover + rest.replace(PAGE_BREAK, "")).strip("\n "))
        found.set_aside = {part: _BREAKS.sub(PARAGRAPH_BREAK, PARAGRAPH_BREAK.join(aside[part])) for part in aside}
        return found


def _placed(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """A text box is essay if it is too long for a caption, or if the boxes hold most of the text.

    It then follows the paragraph that it is anchored in.
    """
    every = runs(pieces)
    yield from ((text, part) for text, part in every if part not in _IN_THE_FLOW)
    flow = runs((text, part) for text, part in every if part in _IN_THE_FLOW)
    in_boxes, in_body = (_size(flow, part) for part in (TEXT_BOX, ""))
    waiting = list[str]()
    for text, part in _with_cells_placed(flow):
        if part == TEXT_BOX and (len(text) > _LONGEST_CAPTION or in_boxes > in_body):
            waiting += [PARAGRAPH_BREAK, text]
        elif not part and PARAGRAPH_BREAK in text:
            yield text.replace(PARAGRAPH_BREAK, "".join([*waiting, PARAGRAPH_BREAK]), 1), ""
            waiting.clear()
        else:
            yield text, part
    yield "".join(waiting), ""


def _with_cells_placed(flow: list[Piece]) -> Iterator[Piece]:
    """A table's cell is essay if it is prose, or if the document has none.

    But beside a longer essay, a grid of short cells is a form or a rubric, whatever its sentences.
    """
    has_prose = any(is_prose(text) for text, _ in flow)
    in_body = _size(flow, "")
    for _, group in groupby(flow, lambda piece: piece[1] == TABLE or not piece[0].strip()):
        table = list(group)
        cells = [text for text, part in table if part == TABLE and text.strip()]
        is_grid = len(cells) >= _FEWEST_GRID_CELLS and _size(table, TABLE) < in_body
        for text, part in table:
            is_essay = len(text) > _LONGEST_CAPTION or not has_prose or (not is_grid and is_prose(text))
            yield text, "" if part == TABLE and is_essay else part


def _size(pieces: list[Piece], wanted: str) -> int:
    return sum(len(text.strip()) for text, part in pieces if part == wanted)


def runs(pieces: Iterable[Piece]) -> list[Piece]:
    """Neighbours of the same part are joined."""
    return [("".join(text for text, _ in run), part) for part, run in groupby(pieces, itemgetter(1))]


class Setting(NamedTuple):
    """What an element's text inherits from the elements around it."""

    look: Look = Look()
    part: str = ""
    white_space: str = "normal"
    is_struck: bool = False

    def under(self, style: Style) -> "Setting":
        if not style:
            return self
        decoration = style.get("text-decoration")
        return Setting(
            look=self.look.under(style),
            part=style.get("part", self.part) if self.part in ("", TABLE) else self.part,
            white_space=style.get("white-space", self.white_space),
            is_struck=self.is_struck if decoration is None else "line-through" in decoration,
        )

    def piece(self, text: str) -> Piece:
        """A space still parts two words when it is white or struck out."""
        if self.part not in _IN_THE_FLOW or (self.look.opacity and not text.strip()):
            return text, self.part
        if not self.look.is_legible:
            return text, HIDDEN_TEXT
        return text, STRUCK_OUT if self.is_struck else self.part


def pieces_of(root: Any, style_of: Callable[[Any], Style | None], base: Style) -> Iterator[Piece]:
    """`style_of` gives None for an element that holds no text of the document, such as a picture."""
    pending: list[tuple[Any, Setting]] = [(root, Setting().under(base))]
    while pending:
        node, around = pending.pop()
        if isinstance(node, str):
            yield around.piece(node)
        elif (style := style_of(node)) is not None:
            within = around.under(style)
            content = [(style.get("before"), within), (_spaced(node.text, within), within)]
            for child in node:
                content += [(child, within), (_spaced(child.tail, within), within)]
            content.append((style.get("after"), within))
            if style.get("part") == TABLE:
                # This keeps the cell apart from the next.
                content.append((PARAGRAPH_BREAK, around))
            pending += [item for item in reversed(content) if item[0] is not None]


def _spaced(text: str | None, setting: Setting) -> str | None:
    if not text or setting.white_space == "ignored":
        return None
    return text if setting.white_space.startswith("pre") else _SPACES.sub(" ", text)
