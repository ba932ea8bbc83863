"""PDF, which holds only placed letters. The paragraphs are found as an eye finds them."""

import re
from collections import Counter
from ctypes import c_uint
from itertools import chain, pairwise, starmap
from statistics import median_low
from threading import Lock
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from nea_disco.errors import InputError
from nea_disco.io import limits
from nea_disco.io.documents.rich_text import Extracted, Piece
from nea_disco.io.sources import Source
from nea_disco.pretrained import shipped_vocabulary
from nea_disco.progress import log
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.layout import FINISHED, may_hide_a_break
from nea_disco.text.set_aside import HIDDEN_TEXT, PAGE_HEADING

# PDFium crashes if two threads are in it at once, even with different documents.
_PDFIUM = Lock()
# PDFium's sign for a hyphen at a line's end.
_HYPHEN = "\x02"
_WORD = re.compile(rf"[^\s{_HYPHEN}]+{_HYPHEN}?")
_SPLIT_WORD = re.compile(rf"(?<!\w)(\w*){_HYPHEN}(?=(\w*))")
# A page's number, perhaps after the writer's name; or what a browser prints there.
_MARGINAL = re.compile(
    r"[-\s]*(page |[^\W\d]+ (?=\d+$)|\S+://\S+ )?\d{1,3}( ?(of|/) ?\d+)?[-\s]*|[\d/.]+, \d\d?:\d\d.*", re.IGNORECASE
)
# In points.
_TINY = 3.0
_INDENT = 8.0
_SAME_LINE = 0.7
_WIDER_SPACING = 1.2
_CLEARLY_SHORT = 0.75
_NEARLY_WHITE = 240
_FEWEST_LETTERS = 60


class _Line(NamedTuple):
    """`first_word` is the width that its first word and a space take."""

    text: str
    page: int
    left: float
    right: float
    bottom: float
    first_word: float


def pdf_text(source: Source) -> Extracted:
    pages = []
    aside = list[Piece]()
    scans = []
    size = 0
    content = source.content()
    with _PDFIUM, pypdfium2.PdfDocument(content) as document:
        for number, page in enumerate(document, 1):
            letters = page.get_textpage()
            size = size + letters.count_chars() + 1
            if size > limits.ESSAY_CHARACTERS:
                raise InputError(f"{source.name}: more than the limit of {limits.ESSAY_CHARACTERS:,} characters.")
            pages.append(_lines(letters, number, aside))
            if letters.count_chars() < _FEWEST_LETTERS and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                scans.append(number)
            page.close()
    if len(scans) == len(pages) or not any(pages):
        raise InputError(f"{source.name}: a scan or a picture, with no text. Have it typed, or run it through OCR.")
    if scans:
        log.warning(f"{source.name}: these pages are scans or pictures, and are not read: {str(scans)[1:-1]}.")
    headings = _page_headings(pages)
    aside += [(line.text, PAGE_HEADING) for line in sorted(headings)]
    lines = [line for line in chain(*pages) if line not in headings]
    breaks, is_marked = _paragraph_ends(lines)
    texts = [re.sub(r"(?<=[^\W\d])-$", _HYPHEN, line.text) for line in lines]
    joined = (text + (PARAGRAPH_BREAK if ends else " ") for text, ends in zip(texts, [*breaks, False], strict=False))
    found = Extracted.of([(_dehyphenated(re.sub(rf"{_HYPHEN}\s+", _HYPHEN, "".join(joined))), ""), *aside])
    found.has_unclear_paragraphs = bool(texts) and not is_marked and may_hide_a_break(texts, breaks)
    return found


def _lines(letters: Any, page: int, aside: list[Piece]) -> list[_Line]:
    """White letters are set `aside` as hidden, unless they are the only kind, as on a dark page. So are tiny ones."""
    text = "".join(chr(raw.FPDFText_GetUnicode(letters, at)) for at in range(letters.count_chars()))
    words = list(_WORD.finditer(text))
    white = [_is_white(letters, word.start()) for word in words]
    is_dark = all(white)
    lines = list[_Line]()
    for word, is_white in zip(words, white, strict=True):
        left, bottom, _, top = letters.get_charbox(word.start(), loose=True)
        right = letters.get_charbox(word.end() - 1, loose=True)[2]
        height = top - bottom
        if (is_white and not is_dark) or height < _TINY:
            aside.append((f"{word[0]} ", HIDDEN_TEXT))
        elif lines and abs(bottom - lines[-1].bottom) < _SAME_LINE * height:
            lines[-1] = lines[-1]._replace(text=f"{lines[-1].text} {word[0]}", right=right)
        else:
            lines.append(_Line(word[0], page, left, right, bottom, right - left + height / 3))
    return lines


def _is_white(letters: Any, at: int) -> bool:
    red, green, blue, _ = colour = [c_uint() for _ in range(4)]
    raw.FPDFText_GetFillColor(letters, at, *colour)
    return min(red.value, green.value, blue.value) > _NEARLY_WHITE


def _page_headings(pages: list[list[_Line]]) -> set[_Line]:
    """The pages' top and bottom lines that are page numbers, or that stand in the same place on several pages."""
    edges = {edge(lines, key=lambda line: line.bottom) for lines in pages if lines for edge in (min, max)}
    alike = {line: (re.sub(r"\d+", "", line.text), round(line.bottom)) for line in edges}
    counts = Counter(alike.values())
    return {line for line in edges if counts[alike[line]] > 1 or _MARGINAL.fullmatch(line.text)}


def _paragraph_ends(lines: list[_Line]) -> tuple[list[bool], bool]:
    """For each line but the last. Also whether space or indents mark the paragraphs, or only lines that stop short."""
    left = min((line.left for line in lines), default=0)
    right = max((line.right for line in lines), default=0)
    drops = ((line, line.bottom - following.bottom) for line, following in pairwise(lines))
    spacing = median_low([drop for line, drop in drops if drop > 0 and not FINISHED.search(line.text)] or [0])

    def is_set_off(line: _Line, following: _Line) -> bool:
        if following.page > line.page:
            return following.left > left + _INDENT
        return line.bottom - following.bottom > _WIDER_SPACING * spacing or following.left > line.left + _INDENT

    def stops_short(line: _Line, following: _Line) -> bool:
        may_end = FINISHED.search(line.text) and (not is_marked or following.page > line.page)
        return line.right + following.first_word - left < (right - left) * (1 if may_end else _CLEARLY_SHORT)

    is_marked = sum(starmap(is_set_off, pairwise(lines))) > 1
    return [is_set_off(*pair) or stops_short(*pair) for pair in pairwise(lines)], is_marked


def _dehyphenated(text: str) -> str:
    """Hyphens at the lines' ends are the writer's, unless some show that the typesetter splits words."""
    halves = [(first.lower(), second.lower()) for first, second in _SPLIT_WORD.findall(text)]
    if not halves:
        return text
    known = shipped_vocabulary()
    splits = any(first + second in known and not {first, second} <= known for first, second in halves)

    def joint(match: re.Match[str]) -> str:
        first = match[1].lower()
        second = match[2].lower()
        return match[1] + ("-" if not splits or (first + second not in known and {first, second} <= known) else "")

    return _SPLIT_WORD.sub(joint, text)
