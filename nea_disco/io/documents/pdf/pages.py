"""The words of each page, as PDFium gives them."""

import cmath
import math
import re
from collections import Counter
from collections.abc import Iterator
from ctypes import addressof, c_double, c_uint
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2
from ftfy.fixes import fix_surrogates
from pypdfium2 import raw

from nea_disco.errors import InputError
from nea_disco.io import limits
from nea_disco.io.documents.pdf.forms import boxes_of
from nea_disco.io.documents.pdf.parts import NARROWEST_SPACE, Page, Word
from nea_disco.io.documents.pdf.visibility import DEEPEST_GROUP, mark_hidden
from nea_disco.io.documents.visibility import Colour
from nea_disco.io.sources import Source

# Each page is drawn to see what it shows. Either of these takes a few seconds, however small the file is.
MOST_PAGES = 1000
MOST_PAINT = 2000
# PDFium's sign for a hyphen at a line's end. No space follows it.
_HYPHEN = "\x02"
_WORD = re.compile(rf"[^\s\u200b{_HYPHEN}]+{_HYPHEN}?|{_HYPHEN}")
_STEEPEST_LINE = math.radians(8)
_LETTERS_SAMPLED = 200
_NOT_PAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_OUTLINED = (raw.FPDF_TEXTRENDERMODE_STROKE, raw.FPDF_TEXTRENDERMODE_STROKE_CLIP)


class _Style(NamedTuple):
    size: float
    is_slanted: bool
    ink: Colour


def read_pages(source: Source) -> list[Page]:
    """This runs in a worker, which has one thread. PDFium crashes if two threads are in it at once."""
    pages = []
    characters = 0
    paint = 0.0
    content = source.content()
    with _opened(content, source.name) as document:
        _hold(len(document), MOST_PAGES, "pages", source)
        document.init_forms()
        for number, drawable in enumerate(document, 1):
            letters = drawable.get_textpage()
            boxes = boxes_of(drawable)
            characters += letters.count_chars() + sum(len(box.text) for box in boxes)
            _hold(characters, limits.ESSAY_CHARACTERS, "characters", source)
            inked = list(_Letters(_upright(letters)).words())
            words = [word for word, _ in inked]
            width, height = drawable.get_size()
            shapes = [(kind, min(1, area / (width * height))) for kind, area in _shapes(drawable)]
            paint += sum(share for _, share in shapes)
            paint += sum(len(word.text) * min(1, word.size**2 / (width * height)) for word in words)
            _hold(paint, MOST_PAINT, "pages' worth of drawing", source)
            pictured = sum(share for kind, share in shapes if kind == raw.FPDF_PAGEOBJ_IMAGE)
            pages.append(Page(number, width, height, words, boxes, pictured))
            if words:
                mark_hidden(pages[-1], [ink for _, ink in inked], drawable)
            drawable.close()
    return pages


def _hold(amount: float, limit: int, unit: str, source: Source) -> None:
    if amount > limit:
        raise InputError(
            f"{source.name}: more than the limit of {limit:,} {unit}. Save the essay in a file of its own."
        )


def _opened(content: bytes, name: str) -> Any:
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(f"{name}: the PDF needs a password. Open it, and save a copy without one.") from None
        raise


def _shapes(drawable: Any) -> Iterator[tuple[int, float]]:
    """The kind and the area of each object that is not text. One in a group is scaled by the groups around it."""
    scales = [1.0]
    for shape in drawable.get_objects(max_depth=DEEPEST_GROUP):
        if shape.type == raw.FPDF_PAGEOBJ_FORM:
            a, b, c, d, _, _ = shape.get_matrix().get()
            scales[shape.level + 1 :] = [scales[shape.level] * abs(a * d - b * c)]
        elif shape.type != raw.FPDF_PAGEOBJ_TEXT:
            left, bottom, right, top = shape.get_bounds()
            yield shape.type, scales[shape.level] * (right - left) * (top - bottom)


def _upright(letters: Any) -> Any:
    """Turn the page so that most of its letters stand upright, since PDFium orders them as the page is shown."""
    count = letters.count_chars()
    turns = Counter[int]()
    matrix = raw.FS_MATRIX()
    for at in range(0, count, 1 + count // _LETTERS_SAMPLED):
        if not raw.FPDFText_IsGenerated(letters, at) and raw.FPDFText_GetMatrix(letters, at, matrix):
            turns[round(math.degrees(math.atan2(matrix.b, matrix.a)) / 90) % 4 * 90] += 1
    rotation = max(turns, key=turns.__getitem__, default=0)
    if rotation == letters.page.get_rotation():
        return letters
    letters.page.set_rotation(rotation)
    return letters.page.get_textpage()


class _Letters:
    """A page's letters. A point is a complex number here, so that turning it is one product."""

    def __init__(self, letters: Any) -> None:
        self._letters = letters
        self._handle = letters.raw
        left, bottom, right, top = letters.page.get_bbox()
        quarters = letters.page.get_rotation() // 90
        self._corner = complex(*((left, top), (left, bottom), (right, bottom), (right, top))[quarters])
        self._turn: complex = (-1j) ** quarters
        self._styles = dict[int, _Style]()

    def words(self) -> Iterator[tuple[Word, Colour]]:
        codes = (raw.FPDFText_GetUnicode(self._handle, at) for at in range(self._letters.count_chars()))
        text = "".join(chr(code) if 0 < code < 0x110000 else "\ufffd" for code in codes)
        for letters in self._unbroken(text):
            for style, run in groupby(letters, self._style):
                places = list(run)
                first, last = places[0], places[-1]
                origin = self._origin(first)
                spelt = "".join(text[at] for at in places).replace(_HYPHEN, "-")
                word = Word(
                    # PDFium gives an emoji as the two halves that it has in UTF-16.
                    text=fix_surrogates(spelt),
                    left=origin.real,
                    right=self._right(last),
                    baseline=-origin.imag,
                    size=style.size,
                    follows_space=first == letters[0] and (first == 0 or text[first - 1].isspace()),
                    is_slanted=style.is_slanted,
                )
                yield word, style.ink

    def _unbroken(self, text: str) -> list[list[int]]:
        """The places of each word's letters. PDFium may take a page for vertical writing, and break after each one."""
        words = list[list[int]]()
        for match in _WORD.finditer(text):
            last = words[-1][-1] if words else match.start()
            is_broken = text[last + 1 : match.start()] == "\r\n"
            if not (is_broken and self._touch(last, match.start())):
                words.append([])
            words[-1] += range(*match.span())
        return words

    def _touch(self, at: int, following: int) -> bool:
        end = complex(self._right(at), self._origin(at).imag)
        return abs(self._origin(following) - end) < NARROWEST_SPACE * self._style(at).size

    def _placed(self, x: float, y: float) -> complex:
        return (complex(x, y) - self._corner) * self._turn

    def _origin(self, at: int) -> complex:
        x, y = c_double(), c_double()
        raw.FPDFText_GetCharOrigin(self._handle, at, x, y)
        return self._placed(x.value, y.value)

    def _right(self, at: int) -> float:
        left, bottom, right, top = self._letters.get_charbox(at, loose=True)
        return max(self._placed(left, bottom).real, self._placed(right, top).real)

    def _style(self, at: int) -> _Style:
        """The letters of one text object share their style."""
        run = raw.FPDFText_GetTextObject(self._handle, at)
        address = addressof(run.contents) if run else 0
        if address not in self._styles:
            matrix = raw.FS_MATRIX()
            raw.FPDFText_GetMatrix(self._handle, at, matrix)
            along = complex(matrix.a, matrix.b) * self._turn
            height = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (abs(along) or 1)
            size = round(abs(raw.FPDFText_GetFontSize(self._handle, at)) * height, 1)
            is_slanted = abs(cmath.phase(along)) > _STEEPEST_LINE
            self._styles[address] = _Style(max(size, 0.1), is_slanted, _ink(run))
        return self._styles[address]


def _ink(run: Any) -> Colour:
    mode = raw.FPDFTextObj_GetTextRenderMode(run)
    red, green, blue, alpha = colour = [c_uint() for _ in range(4)]
    (raw.FPDFPageObj_GetStrokeColor if mode in _OUTLINED else raw.FPDFPageObj_GetFillColor)(run, *colour)
    return red.value / 255, green.value / 255, blue.value / 255, 0.0 if mode in _NOT_PAINTED else alpha.value / 255
