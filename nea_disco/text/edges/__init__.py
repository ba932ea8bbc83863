"""What is handed in with an essay and is no part of it.

An essay is a run of prose paragraphs, with any title, greeting and signature. Around that may stand a heading, a
template's instructions, references and notes. Prose is set aside only under a label or a mark that says what it is.
"""

import re

from nea_disco.text.document import Markup
from nea_disco.text.edges.closing import last_lines, references
from nea_disco.text.edges.notes import notes
from nea_disco.text.edges.opening import PLACEHOLDER, opening
from nea_disco.text.layout import LINE
from nea_disco.text.set_aside import CAPTIONS, INSTRUCTIONS

# A line to write on, or one that parts the page.
_RULE = re.compile(r"^[^\S\n]*+(_{3,}+|[-=*]{4,}+)[^\S\n]*+$", re.MULTILINE)
_CAPTION = re.compile(r"\n\r?\n((?:Figure|Fig\.|Table|Image) \d\d?[:.] .{1,150})(?=\n\r?\n|\n?\Z)")


def around_essay(text: str) -> tuple[list[Markup], int, int]:
    """What is set aside, and the start and end of the essay between. The markup may overlap."""
    text = with_line_feeds(text)
    rules = [Markup(*rule.span()) for rule in _RULE.finditer(text)]
    text = _RULE.sub(lambda rule: " " * len(rule[0]), text)
    found = list(opening(text))
    start = max((markup.end for markup in found), default=0)
    found += [Markup(*line.span(), part=INSTRUCTIONS) for line in PLACEHOLDER.finditer(text, start)]
    found += [Markup(*line.span(1), part=CAPTIONS) for line in _CAPTION.finditer(text, start)]
    found += notes(text, start)
    found += last_lines(text, start, _end(text, found))
    found += references(text, start, _end(text, found))
    return [*_joined(text, found), *rules], start, max(start, _end(text, found))


def with_line_feeds(text: str) -> str:
    """In place of an old Mac's line ends. Every character keeps its offset."""
    return re.sub(r"\r(?!\n)", "\n", text)


def _joined(text: str, found: list[Markup]) -> list[Markup]:
    """In order, with neighbours of one part as one."""
    joined = list[Markup]()
    for markup in sorted(found):
        if joined and joined[-1].part == markup.part and not text[joined[-1].end : markup.start].strip():
            joined[-1] = joined[-1]._replace(end=max(markup.end, joined[-1].end))
        else:
            joined.append(markup)
    return joined


def _end(text: str, found: list[Markup]) -> int:
    """Where the markup that runs on to the text's end begins."""
    end = len(text)
    for markup in sorted(found, key=lambda markup: -markup.end):
        if LINE.search(text, markup.end, end):
            break
        end = min(end, markup.start)
    return end
