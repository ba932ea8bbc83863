"""Text that is typed into a PDF, in a form's field or as an annotation. It is no part of the printed page."""

from collections.abc import Callable
from ctypes import POINTER, c_ushort, cast, create_string_buffer
from functools import partial
from itertools import dropwhile
from typing import Any

from pypdfium2 import raw

from nea_disco.errors import InputError
from nea_disco.io.documents.pdf.parts import Box
from nea_disco.io.documents.rich_text import Piece
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.set_aside import HIDDEN_TEXT

FORM_FIELD = "form field"
TYPED_ANNOTATION = "typed annotation"
PRINTED_FORM = "printed text of the form"

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
# In points.
_SMALLEST_BOX = 4
# In words.
_SHORTEST_ANSWER = 8
_SHORTEST_ESSAY = 50


def boxes_of(page: Any) -> list[Box]:
    """Those of one of PDFium's pages, from the top down."""
    placed = []
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        place = raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(annotation, place)
        if box := _box(annotation, page.formenv):
            is_hidden = raw.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN or not _has_room(place, page)
            placed.append((-max(place.top, place.bottom), box._replace(kind=HIDDEN_TEXT) if is_hidden else box))
        raw.FPDFPage_CloseAnnot(annotation)
    return [box for _, box in sorted(placed, key=lambda pair: pair[0])]


def essay_of_form(printed: str, boxes: list[Box], name: str) -> tuple[str, list[Piece]]:
    """The essay, which is either what is printed or what is typed, and the rest with the names of its parts."""
    shown = [box for box in boxes if box.kind != HIDDEN_TEXT]
    # Boxes for a name or a date come before the answer.
    answers = list(dropwhile(lambda box: not box.is_for_prose and _length(box.text) < _SHORTEST_ANSWER, shown))
    typed = PARAGRAPH_BREAK.join(box.text for box in answers)
    is_only_a_question = _length(printed) < _SHORTEST_ESSAY and any(box.is_for_prose for box in answers)
    if _length(typed) > _length(printed) or is_only_a_question:
        others = [box for box in boxes if box.kind == HIDDEN_TEXT] + shown[: len(shown) - len(answers)]
        return typed, [(printed, PRINTED_FORM), *_pieces(others)]
    for box in answers:
        if _length(box.text) >= _SHORTEST_ESSAY:
            fault = f"either the printed text or the text in a {box.kind} could be the essay"
            raise InputError(f"{name}: {fault}. Copy the essay into a document of its own.")
    return printed, _pieces(boxes)


def _box(annotation: Any, form: Any) -> Box | None:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return Box(_text(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")), TYPED_ANNOTATION, False)
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return None
    if not form:
        # A program that joins PDFs may keep the fields, and lose the form that they belong to.
        return Box(_text(partial(raw.FPDFAnnot_GetStringValue, annotation, b"V")), FORM_FIELD, False)
    if raw.FPDFAnnot_GetFormFieldType(form, annotation) != raw.FPDF_FORMFIELD_TEXTFIELD:
        return None
    has_many_lines = raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_MULTILINE
    return Box(_text(partial(raw.FPDFAnnot_GetFormFieldValue, form, annotation)), FORM_FIELD, bool(has_many_lines))


def _text(fetch: Callable[[Any, int], int]) -> str:
    """PDFium's functions give the size of a text when they are given no buffer for it."""
    buffer = create_string_buffer(fetch(None, 0))
    fetch(cast(buffer, POINTER(c_ushort)), len(buffer))
    return "\n".join(buffer.raw.decode("utf-16-le", "replace").rstrip("\0").splitlines())


def _has_room(place: Any, page: Any) -> bool:
    """Whether enough of the rectangle is on the page to show any text."""
    left, bottom, right, top = page.get_bbox()
    width = min(right, max(place.left, place.right)) - max(left, min(place.left, place.right))
    height = min(top, max(place.top, place.bottom)) - max(bottom, min(place.top, place.bottom))
    return bool(min(width, height) >= _SMALLEST_BOX)


def _length(text: str) -> int:
    return len(text.split())


def _pieces(boxes: list[Box]) -> list[Piece]:
    return [(box.text + PARAGRAPH_BREAK, box.kind) for box in boxes]
