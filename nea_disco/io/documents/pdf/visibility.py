"""Which words a reader can see. The page is drawn with its text and without, so it does not matter how one is hidden."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from pypdfium2 import raw

from nea_disco.io.documents.pdf.parts import Page, Word
from nea_disco.text.set_aside import HIDDEN_TEXT

# The length of the drawn page's longer side. A letter-sized page gets about a pixel a point.
_PIXELS = 800
# In points.
_TINY = 3.0
# The mean width of a word's letters, in ems.
_SQUEEZED = 0.1
# Contrast times size. It is reached by #ddd on white at 12 points, by #ccc at 8, and by #999 at 4.
_FAINT = 1.65
# Of 255. The letters of a scan differ at least so much from its paper.
_SCANNED_INK = 40


class Ink(NamedTuple):
    colour: tuple[int, int, int]
    opacity: float


def mark_hidden(page: Page, inks: list[Ink], drawable: Any) -> None:
    """`drawable` is PDFium's page, which is left without its text. `inks` has an entry for each of the words."""
    scale = _PIXELS / max(drawable.get_size())
    shown = _drawn(drawable, scale)
    for run in drawable.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        raw.FPDFPageObj_SetIsActive(run, False)
    paper = _drawn(drawable, scale)
    changed = shown != paper
    unseen = []
    for word, ink in zip(page.words, inks, strict=True):
        area = _area(word, scale)
        word.contrast = _contrast(ink, paper[area])
        if _is_too_small(word):
            word.part = HIDDEN_TEXT
        elif word.contrast * word.size < _FAINT or not (word.is_slanted or changed[area].any()):
            word.part = HIDDEN_TEXT
            unseen.append(word)
    _reveal_overruns(page.words, drawable.get_width())
    if page.has_picture and _is_ocr_layer(page, [paper[_area(word, scale)] for word in unseen]):
        for word in page.words:
            word.part = ""
            word.contrast = 1.0


def _drawn(drawable: Any, scale: float) -> np.ndarray:
    bitmap = drawable.render(scale, may_draw_forms=False, draw_annots=False, rev_byteorder=True)
    pixels = np.array(bitmap.to_numpy()[..., :3])
    bitmap.close()
    return pixels


def _area(word: Word, scale: float) -> tuple[slice, slice]:
    """The rows and columns of the pixels that it covers."""

    def pixels(start: float, end: float) -> slice:
        return slice(max(0, int(start * scale)), max(0, int(end * scale) + 1))

    return pixels(word.baseline - 0.8 * word.size, word.baseline + 0.2 * word.size), pixels(word.left, word.right)


def _contrast(ink: Ink, behind: np.ndarray) -> float:
    """Off the page, the paper is taken for white."""
    paper = behind.mean(axis=(0, 1)).tolist() if behind.size else (255, 255, 255)
    return float(ink.opacity * max(abs(one - other) for one, other in zip(ink.colour, paper, strict=True)) / 255)


def _is_too_small(word: Word) -> bool:
    is_squeezed = word.right - word.left < _SQUEEZED * word.size * len(word.text)
    return word.size < _TINY or (is_squeezed and not word.is_slanted and any(map(str.isalnum, word.text)))


def _reveal_overruns(words: list[Word], page_width: float) -> None:
    """A line that is too long for its page runs off the edge by accident, and is read to its end."""
    for before, word in pairwise(words):
        goes_on = not before.part and word.is_level_with(before) and abs(word.left - before.right) < word.size
        is_legible = word.contrast * word.size >= _FAINT and not _is_too_small(word)
        if goes_on and is_legible and word.right > page_width:
            word.part = ""


def _is_ocr_layer(page: Page, behind_unseen: list[np.ndarray]) -> bool:
    """OCR lays unseen words over the letters of a scan, on a page that has little other text."""
    on_letters = sum(behind.size > 0 and np.ptp(behind[..., 1]) > _SCANNED_INK for behind in behind_unseen)
    return page.is_picture and 2 * on_letters > len(behind_unseen)
