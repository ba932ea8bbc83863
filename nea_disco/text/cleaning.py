"""The canonical form of a text: plain quotes, single spaces, and one blank line between paragraphs."""

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

PARAGRAPH_BREAK = "\n\n"

# Stored in every model, which refuses rules that this release does not have.
CLEANING_RULES = "clean-1"

_PLAIN = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc\u00b4`\x91\x92", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb\x93\x94", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\x96\x97", "-"),
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", ""),
    "\u2026": "...",
}
# Those, and the control characters, which become spaces.
_REPLACED = re.compile(f"[{''.join(_PLAIN)}\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
# Those that become more characters than one, or none.
RESIZED = re.compile(f"[{''.join(mark for mark, plain in _PLAIN.items() if len(plain) != 1)}]")
_FINISHED = re.compile(r"""[.!?:]["')\]]*$""")
_NARROWEST_WRAP = 30
_WIDEST_WRAP = 135
_FULL = 0.85


class _Line(NamedTuple):
    """One that `is_set_off` has an indent, or a blank line above it."""

    text: str
    width: int
    is_set_off: bool


def clean(text: str) -> str:
    """The text in canonical form. No word is added, lost or changed, and cleaning twice changes nothing more."""
    lines = _lines(normalised(text))
    wrapped = _is_hard_wrapped(lines)
    paragraphs: list[list[str]] = []
    for line in lines:
        if not paragraphs or ((line.is_set_off or not wrapped) and not _runs_on(paragraphs[-1][-1], line.text)):
            paragraphs.append([])
        paragraphs[-1].append(line.text)
    return PARAGRAPH_BREAK.join(" ".join(paragraph) for paragraph in paragraphs)


def normalised(text: str) -> str:
    """In Unicode NFC, with plain quotes and hyphens, and without control or zero-width characters."""
    plain = _REPLACED.sub(lambda match: _PLAIN.get(match[0], " "), unicodedata.normalize("NFC", text))
    return unicodedata.normalize("NFC", plain)


def _runs_on(line: str, following: str) -> bool:
    """Whether the break between two lines falls in mid-sentence."""
    return following[0].islower() and not _FINISHED.search(line)


def _lines(text: str) -> list[_Line]:
    filled = [(number, raw.rstrip()) for number, raw in enumerate(text.expandtabs(4).splitlines()) if raw.strip()]
    indents = [len(raw) - len(raw.lstrip()) for _, raw in filled]
    margin = min(indents, default=0)
    lines = []
    last = -1
    for (number, raw), indent in zip(filled, indents, strict=True):
        lines.append(_Line(" ".join(raw.split()), len(raw), number > last + 1 or indent > margin + 1))
        last = number
    return lines


def _is_hard_wrapped(lines: list[_Line]) -> bool:
    """Whether plain line breaks only keep the lines short, and so do not mark paragraphs."""
    breaks = [(line, following) for line, following in pairwise(lines) if not following.is_set_off]
    width = max((line.width for line in lines), default=0)
    if not breaks or width > _WIDEST_WRAP:
        return False
    in_mid_sentence = sum(_runs_on(line.text, following.text) for line, following in breaks)
    # In wrapped text, the next line's first word would not have fitted.
    full = sum(line.width + 1 + len(following.text.split()[0]) > _FULL * width for line, following in breaks)
    has_other_signs = in_mid_sentence > 0 or len(breaks) < len(lines) - 1
    looks_filled = width >= _NARROWEST_WRAP and full >= _FULL * len(breaks) and has_other_signs
    return looks_filled or 2 * in_mid_sentence > len(breaks)
