"""PDF, which holds only placed letters. The essay and its paragraphs are found as an eye finds them.

`pages` asks PDFium for the words, and `visibility` says which can be seen. `columns` gathers them into lines and
columns. `furniture`, `footnotes` and `heads` take out what is not the essay, and `paragraphs` divides the rest.
`forms` has what is typed into boxes.
"""

from collections.abc import Iterable

from nea_disco.errors import InputError
from nea_disco.io.documents.pdf import footnotes, furniture, heads
from nea_disco.io.documents.pdf.columns import columns_of
from nea_disco.io.documents.pdf.forms import essay_of_form
from nea_disco.io.documents.pdf.pages import read_pages
from nea_disco.io.documents.pdf.paragraphs import paragraphs_of
from nea_disco.io.documents.pdf.parts import Page, Word, usual_size
from nea_disco.io.documents.pdf.typesetting import with_ligatures_spelt, with_lines_joined
from nea_disco.io.documents.rich_text import PAGE_BREAK, Extracted, Piece
from nea_disco.io.sources import Source
from nea_disco.progress import log
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.set_aside import HIDDEN_TEXT


def pdf_text(source: Source) -> Extracted:
    pages = read_pages(source)
    _reveal_only_text(pages)
    printed, in_doubt = _printed_essay(pages)
    boxes = [box for page in pages for box in page.boxes]
    essay, form_parts = essay_of_form(printed, boxes, source.name)
    if essay == printed:
        _check_for_scans(pages, source.name)
    words = [word for page in pages for word in page.words]
    found = Extracted.of([(with_ligatures_spelt(essay, source.name), ""), *form_parts, *_set_aside(words)])
    found.has_unclear_paragraphs = in_doubt and essay == printed
    return found


def _printed_essay(pages: list[Page]) -> tuple[str, bool]:
    """Also whether its paragraphs are in doubt. Each word that is left out gets the name of its part."""
    size = usual_size(word for page in pages for word in page.words if not word.part)
    for page in pages:
        furniture.mark_watermarks(page, size)
        furniture.mark_line_numbers(page)
    columns = [column for page in pages for column in columns_of(page)]
    footnotes.remove_footnotes(columns, size)
    heads.remove_page_headings(columns, size)
    furniture.remove_margin_notes(columns, size)
    paragraphs, in_doubt = paragraphs_of([column for column in columns if column.lines])
    texts = with_lines_joined([paragraph.lines for paragraph in paragraphs])
    # The first page may be a cover.
    on_first_page = sum(paragraph.page == paragraphs[0].page for paragraph in paragraphs)
    if 0 < on_first_page < len(texts):
        texts[on_first_page] = PAGE_BREAK + texts[on_first_page]
    return PARAGRAPH_BREAK.join(texts), in_doubt


def _reveal_only_text(pages: list[Page]) -> None:
    """Text cannot hide in an essay unless there is an essay to see, so a file that shows none is read as it is."""
    if all(not page.boxes and (not page.shown_letters or (page.is_picture and page.may_be_a_scan)) for page in pages):
        for page in pages:
            page.reveal()


def _check_for_scans(pages: list[Page], name: str) -> None:
    scans = [str(page.number) for page in pages if page.is_picture]
    if len(scans) == len(pages) or not any(page.words for page in pages):
        raise InputError(f"{name}: a scan or a picture, with no text. Have it typed, or run it through OCR.")
    if scans:
        log.warning(f"{name}: these pages are scans or pictures, and are not read: {', '.join(scans)}.")


def _set_aside(words: Iterable[Word]) -> list[Piece]:
    parts = dict[str, list[str]]()
    for word in words:
        if word.part:
            parts.setdefault(word.part, []).append(" " * word.follows_space + word.text)
    pieces = [("".join(texts), part) for part, texts in parts.items()]
    # Programs leave unseen marks of their own, which raise no score.
    return [(text, part) for text, part in pieces if part != HIDDEN_TEXT or any(map(str.isalpha, text))]
