"""The canonical form of a text: plain quotes, single spaces, and one blank line between paragraphs."""

import re
import unicodedata
from itertools import pairwise

PARAGRAPH_BREAK = "\n\n"

# Stored in every model, which refuses rules that this release does not have.
CLEANING_RULES = "clean-1"

_PLAIN = str.maketrans(
    {
        **dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc\u00b4`\x91\x92", "'"),
        **dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb\x93\x94", '"'),
        **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\x96\x97", "-"),
        **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", ""),
        "\u2026": "...",
    }
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_FINISHED = re.compile(r"""[.!?:]["')\]]*$""")
_WIDEST_WRAP = 100


def clean(text: str) -> str:
    """The text in canonical form. No word is added, lost or changed, and cleaning twice changes nothing more."""
    text = unicodedata.normalize("NFC", _CONTROL.sub(" ", unicodedata.normalize("NFC", text).translate(_PLAIN)))
    lines = text.splitlines()
    wrapped = _is_hard_wrapped(lines)
    paragraphs: list[list[str]] = []
    after_blank = False
    for raw in lines:
        line = " ".join(raw.split())
        if line:
            marked = not wrapped or after_blank or raw.startswith(("  ", "\t"))
            if not paragraphs or (marked and not _runs_on(paragraphs[-1][-1], line)):
                paragraphs.append([])
            paragraphs[-1].append(line)
        after_blank = not line
    return PARAGRAPH_BREAK.join(" ".join(paragraph) for paragraph in paragraphs)


def _runs_on(line: str, following: str) -> bool:
    """Whether the break between two lines falls in mid-sentence."""
    return following[0].islower() and not _FINISHED.search(line)


def _is_hard_wrapped(lines: list[str]) -> bool:
    """Whether single line breaks only keep the lines short, and so do not mark paragraphs."""
    lines = [line.strip() for line in lines]
    breaks = [_runs_on(line, following) for line, following in pairwise(lines) if line and following]
    return bool(breaks) and max(map(len, lines)) <= _WIDEST_WRAP and 2 * sum(breaks) > len(breaks)
