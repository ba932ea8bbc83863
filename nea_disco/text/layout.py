"""Where the paragraphs are, in a text whose line breaks do not simply mark them."""

import re
from collections import Counter
from itertools import compress, islice, pairwise
from math import ceil
from statistics import mean

from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.document import Markup
from nea_disco.text.sentences import sentences

LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
FINISHED = re.compile(r"""[.!?]["'\u201d\u2019)\]]{0,3}\s*$""")
_TAB = re.compile(r"(?<=\S) *\t[ \t]*(?=\S)")
_FEWEST_LINES = 3
_FEWEST_SENTENCES = 5
_FEWEST_SPACED = 8
_SHORTEST_PARAGRAPH = 60
_LONGEST_PARAGRAPH = 1000
_LONG_SENTENCE = 200
_NARROWEST_WRAP = 30
_WIDEST_WRAP = 200
# Lines that were wrapped by eye, or in a font whose letters differ in width, are only about full.
_ABOUT_FULL = 0.8
_MOST = 0.6
_NEARLY_ALL = 0.9


def paragraph_breaks(text: str, start: int, end: int, is_typed: bool) -> tuple[list[Markup], bool]:
    """Markup that makes the paragraphs of `text[start:end]` plain, and whether they stay in doubt.

    In text that `is_typed`, a blank line is the writer's own. In a document's, it stands for any press of Enter.
    """
    matches = list(LINE.finditer(text, start, end))
    tabs = list(_TAB.finditer(text, start, end)) if "\t" in text else []
    if tabs and len(matches) <= 2 and end - start > _SHORTEST_PARAGRAPH * len(tabs):
        return [Markup(*tab.span(), PARAGRAPH_BREAK) for tab in tabs], False
    lines = [match[0] for match in matches]
    if len(lines) < _FEWEST_LINES or sum(map(len, lines)) > 2 * _LONG_SENTENCE * len(lines):
        return [], False
    gaps = [(line.end(), following.start()) for line, following in pairwise(matches)]
    spacings = [_spacing(text[first:last]) for first, last in gaps]
    usual = Counter(spacings).most_common(1)[0][0]
    set_off = [rows > usual[0] or indent > usual[1] + 1 for rows, indent in spacings]
    # One blank line may be no more than that under a title.
    is_marked = sum(set_off) > 1
    short = _short_lines(lines, set_off)
    if short:
        breaks = set_off if is_marked else [*map(max, set_off, short)]
        in_doubt = not is_marked and may_hide_a_break(lines, breaks)
    elif _is_a_sentence_a_line(lines):
        if usual[0] > 1:
            # Weak writers do have paragraphs of one long sentence.
            return [], not is_typed and len(lines) >= _FEWEST_SPACED and mean(map(len, lines)) <= _LONG_SENTENCE
        if not any(set_off):
            return [], True
        breaks = set_off
        in_doubt = not is_marked
    else:
        return [], False
    return [Markup(*gap, PARAGRAPH_BREAK if ends else " ") for gap, ends in zip(gaps, breaks, strict=True)], in_doubt


def _spacing(gap: str) -> tuple[int, int]:
    """How many rows down the next line is, and its indent."""
    *rows, last = f"{gap}.".expandtabs(4).splitlines()
    return len(rows), len(last) - 1


def _short_lines(lines: list[str], set_off: list[bool]) -> list[bool] | None:
    """If the text is hard-wrapped: for each line but the last, whether the next one's first word would have fitted."""
    width = max(map(len, lines))
    if not _NARROWEST_WRAP <= width <= _WIDEST_WRAP:
        return None
    needed = [len(line) + 1 + len(following.split(maxsplit=1)[0]) for line, following in pairwise(lines)]
    open_ended = [not is_off and not FINISHED.search(line) for line, is_off in zip(lines, set_off, strict=False)]
    runs_on = sum(line[0].islower() or line.isupper() for line in compress(lines[1:], open_ended))
    if 2 * runs_on <= sum(open_ended) or 5 * sum(open_ended) < len(needed) - sum(set_off):
        return None
    for room, share in ((width, _NEARLY_ALL), (_ABOUT_FULL * width, _MOST)):
        if sum(length > room for length in compress(needed, open_ended)) >= share * sum(open_ended):
            # A typist may have put two spaces after a full stop.
            return [length < room for length in needed]
    return None


def may_hide_a_break(lines: list[str], breaks: list[bool]) -> bool:
    """A paragraph's last line may be full by chance. That joins two, so the result is long, or is the only one."""
    sizes = [0]
    in_doubt = [False]
    for line, ends in zip(lines, [*breaks, True], strict=True):
        sizes[-1] += len(line)
        if ends:
            sizes.append(0)
            in_doubt.append(False)
        else:
            in_doubt[-1] |= bool(FINISHED.search(line))
    longest = min(mean(sizes[:-1]) - 1, _LONGEST_PARAGRAPH)
    return any(size > longest for size in compress(sizes, in_doubt))


def _is_a_sentence_a_line(lines: list[str]) -> bool:
    if len(lines) < _FEWEST_SENTENCES or sum(bool(FINISHED.search(line[-8:])) for line in lines) < _MOST * len(lines):
        return False
    longer = (line for line in lines if len(sentences(line)) > 1)
    return not any(islice(longer, len(lines) - ceil(_NEARLY_ALL * len(lines)), None))
