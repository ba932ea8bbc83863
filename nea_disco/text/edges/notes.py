"""Footnotes and comments in plain text, each known by a mark that stands in the essay too."""

import re
from collections.abc import Iterator

from nea_disco.text.document import Markup
from nea_disco.text.prose import BLANK_LINE
from nea_disco.text.set_aside import COMMENTS, FOOTNOTES

# Google Docs letters its comments and numbers its footnotes. Markdown's have a caret.
_MARK = re.compile(r"\[(?:\^[\w-]{1,20}|[a-z]{1,2}|\d{1,3})\]|[\u00b9\u00b2\u00b3\u2070\u2074-\u2079]+")
_NOTE = re.compile(rf"^(?P<mark>{_MARK.pattern}).*(?:\n[ \t]+\S.*)*", re.MULTILINE)


def notes(text: str, start: int) -> Iterator[Markup]:
    """Lines that start with a mark which stands earlier in the essay too, and those marks."""
    if not _MARK.search(text, start):
        return
    lines = list(_NOTE.finditer(text, start))
    openings = {line.start("mark") for line in lines}
    marks = [mark for mark in _MARK.finditer(text, start + 1) if mark.start() not in openings]
    # One that stands between spaces may number an item of a list.
    anchors = [mark for mark in marks if text[mark.start() - 1] + text[mark.end() : mark.end() + 1] != "  "]
    firsts = {mark[0]: mark.start() for mark in reversed(anchors)}
    notes = [line for line in lines if firsts.get(line["mark"], len(text)) < line.start()]
    for note, following in zip(notes, [*notes[1:], None], strict=False):
        is_comment = note["mark"][1:-1].isalpha()
        # A note of several paragraphs reaches to the next, unless the essay goes on between them.
        end = following.start() if following and firsts[following["mark"]] < note.start() else note.end()
        if is_comment and not following and not BLANK_LINE.search(text.rstrip(), note.start()):
            end = len(text)
        yield Markup(note.start(), end, part=COMMENTS if is_comment else FOOTNOTES)
    noted = {note["mark"] for note in notes}
    yield from (Markup(*mark.span()) for mark in marks if mark[0] in noted)
