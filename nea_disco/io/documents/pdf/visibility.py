"""Which words a reader can see. The page is drawn with its text and without, which shows any way of hiding one."""

from itertools import chain, groupby, pairwise
from string import punctuation
from typing import Any

import numpy as np
from pypdfium2 import raw

from nea_disco.io.documents.pdf.parts import Page, Word
from nea_disco.io.documents.visibility import Colour, Look, contrast_of
from nea_disco.text.set_aside import HIDDEN_TEXT, STRUCK_OUT

# How many groups of objects, one within another, are looked into.
DEEPEST_GROUP = 64
# The length of the drawn page's longer side. A letter-sized page gets about a pixel a point.
_PIXELS = 800
# The mean width of a word's letters, in ems.
_SQUEEZED = 0.15
# A thin stroke fills only part of a pixel, and so is drawn paler than it is.
_THINNEST_STROKE = 0.4
# Of 255. The letters of a scan differ at least so much from its paper.
_SCANNED_INK = 40
# In ems: how far above the baseline a line strikes letters out, and how far beyond them it may reach.
_STRIKE_HEIGHTS = 0.45, 0.15
_STRIKE_OVERHANG = 0.6


def mark_hidden(page: Page, inks: list[Colour], drawable: Any) -> None:
    """`drawable` is PDFium's page, which is left without its text. `inks` has an entry for each of the words."""
    scale = _PIXELS / max(drawable.get_size())
    shown = _drawn(drawable, scale)
    for run in drawable.get_objects([raw.FPDF_PAGEOBJ_TEXT], max_depth=DEEPEST_GROUP):
        raw.FPDFPageObj_SetIsActive(run, False)
    paper = _drawn(drawable, scale)
    changes = np.maximum(shown, paper) - np.minimum(shown, paper)
    unseen = []
    for word, ink in zip(page.words, inks, strict=True):
        area = _area(word, scale)
        word.contrast = _contrast(ink, paper[area])
        is_whole = word.right < page.width and not word.is_slanted
        if is_whole and any(map(str.isalnum, word.text)):
            # It may be covered, clipped, or in a group that is nearly transparent.
            word.contrast = min(word.contrast, float(changes[area].max(initial=0)) / 255 / _THINNEST_STROKE)
        # A slanted word does not keep to its area.
        leaves_a_mark = _starts_on(page, word) if word.is_slanted else changes[area].any()
        if not (leaves_a_mark and _is_legible(word)):
            word.part = HIDDEN_TEXT
            unseen.append(paper[area])
    _reveal_overruns(page)
    if not page.may_be_a_scan:
        _mark_struck(page.words, paper, scale)
    if page.may_be_a_scan and _lie_on_letters(unseen):
        page.reveal()


def _drawn(drawable: Any, scale: float) -> np.ndarray:
    bitmap = drawable.render(scale, may_draw_forms=False, draw_annots=False, rev_byteorder=True)
    pixels = np.array(bitmap.to_numpy()[..., :3])
    bitmap.close()
    return pixels


def _area(word: Word, scale: float) -> tuple[slice, slice]:
    """The rows and columns of the pixels that it covers."""
    rows = _pixels(word.baseline - 0.8 * word.size, word.baseline + 0.2 * word.size, scale)
    return rows, _pixels(word.left, word.right, scale)


def _pixels(start: float, end: float, scale: float) -> slice:
    return slice(max(0, int(start * scale)), max(0, int(end * scale) + 1))


def _contrast(ink: Colour, behind: np.ndarray) -> float:
    """Off the page, the paper is taken for white."""
    red, green, blue = (behind[::2, ::2].reshape(-1, 3).mean(axis=0) / 255).tolist() if behind.size else (1, 1, 1)
    return contrast_of(ink, (red, green, blue, 1))


def _is_legible(word: Word) -> bool:
    # An apostrophe is about half as wide as a letter, and an accent may have no width.
    letters = sum(map(str.isalnum, word.text)) + sum(sign in punctuation for sign in word.text) / 2
    is_squeezed = letters > 0 and not word.is_slanted and word.right - word.left < _SQUEEZED * word.size * letters
    return Look(points=word.size, opacity=word.contrast).is_legible and not is_squeezed


def _mark_struck(words: list[Word], paper: np.ndarray, scale: float) -> None:
    """A line that strikes words out ends with them. If any runs on, the page is ruled."""

    def is_crossed(word: Word, before: float = 0, after: float = 0) -> bool:
        top, bottom = (word.baseline - height * word.size for height in _STRIKE_HEIGHTS)
        columns = _pixels(word.left - before * word.size, word.right + after * word.size, scale)
        band = paper[_pixels(top, bottom, scale), columns, 1].astype(int)
        inner = band[:, 1:-1] if band.shape[1] > 2 else band
        return bool(inner.size) and bool((np.abs(inner - inner[0]) > _SCANNED_INK).all(axis=1).any())

    lines = groupby(words, lambda word: (round(word.baseline), not word.part and is_crossed(word)))
    runs = [list(run) for (_, is_struck), run in lines if is_struck]
    if any(is_crossed(run[0], before=_STRIKE_OVERHANG) or is_crossed(run[-1], after=_STRIKE_OVERHANG) for run in runs):
        return
    for word in chain.from_iterable(runs):
        word.part = STRUCK_OUT


def _starts_on(page: Page, word: Word) -> bool:
    return 0 <= word.left <= page.width and 0 <= word.baseline <= page.height


def _reveal_overruns(page: Page) -> None:
    """A line that is too long for its page runs off the edge by accident, and is read to its end."""
    for before, word in pairwise(page.words):
        goes_on = not before.part and word.is_level_with(before) and abs(word.left - before.right) < word.size
        if goes_on and word.right > page.width and _is_legible(word):
            word.part = ""


def _lie_on_letters(behind_words: list[np.ndarray]) -> bool:
    """OCR lays its unseen words over the letters of the scan."""
    on_letters = sum(bool(behind.size and np.ptp(behind[..., 1]) > _SCANNED_INK) for behind in behind_words)
    return 2 * on_letters > len(behind_words)
