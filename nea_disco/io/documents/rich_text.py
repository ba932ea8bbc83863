"""What a reader sees of a document that is a tree of elements, be it HTML, Word's or OpenDocument."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any, Self

from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.set_aside import HIDDEN_TEXT, TEXT_BOX

# CSS's properties, and three of our own. An element's text has `before` and `after` around it, and is of that `part`.
Style = Mapping[str, str]
# A text, and the part that it is set aside as, if it is.
Piece = tuple[str, str]

BLOCK: Style = {"before": PARAGRAPH_BREAK, "after": PARAGRAPH_BREAK}
# Behind the text is something whose colour is not known.
SHADED: Style = {"background-color": "unknown"}
BOX: Style = {**BLOCK, **SHADED, "part": TEXT_BOX}
GONE: Style = {"part": HIDDEN_TEXT}

_UNSET = ("", "auto", "none", "transparent", "inherit", "initial", "unset")
_TINY = re.compile(r"(0*\.?0+[a-z%]*|0?[0-2](\.\d+)?p[tx]|0?\.[01]\d*r?em|\d%)")
_SPACES = re.compile(r"[ \t\r\n\f]+")
_LONGEST_CAPTION = 300
_LEAST_CONTRAST = 0.06


class Extracted(str):
    """A document's text. `set_aside` has the rest, by the name of the part."""

    set_aside: dict[str, str]
    has_unclear_paragraphs = False

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> Self:
        """A text box follows its paragraph if it is too long for a caption, or if the boxes hold most of the text."""
        runs = [("".join(text for text, _ in run), part) for part, run in groupby(pieces, lambda piece: piece[1])]
        in_boxes, in_body = (sum(len(text.strip()) for text, part in runs if part == one) for one in (TEXT_BOX, ""))
        body = []
        waiting = ""
        aside = dict[str, list[str]]()
        for text, part in runs:
            if not part:
                body.append(text.replace(PARAGRAPH_BREAK, waiting + PARAGRAPH_BREAK, 1))
                waiting *= PARAGRAPH_BREAK not in text
            elif part == TEXT_BOX and (len(text) > _LONGEST_CAPTION or in_boxes > in_body):
                waiting += text
            elif text.strip():
                aside.setdefault(part, []).append(text.strip())
        found = cls(re.sub(r"\n\n(?: *\n\n)+", PARAGRAPH_BREAK, "".join([*body, waiting])).strip("\n "))
        found.set_aside = {part: PARAGRAPH_BREAK.join(texts) for part, texts in aside.items()}
        return found


def pieces_of(element: Any, style_of: Callable[[Any], Style | None], inherited: Style) -> Iterator[Piece]:
    """`style_of` gives None for an element that holds no text of the document, such as a comment."""
    own = style_of(element)
    if own is None:
        return
    style = {**inherited, **{name: value for name, value in own.items() if value not in _UNSET}}
    if inherited.get("part") == HIDDEN_TEXT:
        style |= GONE
    part = HIDDEN_TEXT if _is_invisible(style) else style.get("part", "")
    spacing = style.get("white-space", "")

    def piece(text: str | None) -> Iterator[Piece]:
        if text and spacing != "ignored":
            yield text if spacing.startswith("pre") else _SPACES.sub(" ", text), part

    # A break still parts the paragraphs around it when its own text cannot be seen.
    yield own.get("before", ""), style.get("part", "")
    yield from piece(element.text)
    for child in element:
        yield from pieces_of(child, style_of, style)
        yield from piece(child.tail)
    yield own.get("after", ""), style.get("part", "")


def _is_invisible(style: Style) -> bool:
    if style.get("visibility") in ("hidden", "collapse") or _TINY.fullmatch(style.get("font-size", "")):
        return True
    return "color" in style and _is_lost_on(style["color"], style.get("background-color", "white"))


@lru_cache(256)
def _is_lost_on(colour: str, background: str) -> bool:
    from tinycss2.color3 import parse_color

    ink = parse_color(colour)
    paper = parse_color(background)
    if not isinstance(ink, tuple) or not isinstance(paper, tuple):
        return False
    contrast = max(abs(one - other) for one, other in zip(ink[:3], paper[:3], strict=True))
    return bool(paper[3] == 1 and ink[3] * contrast < _LEAST_CONTRAST)
