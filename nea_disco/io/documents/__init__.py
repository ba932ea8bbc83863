"""The text of an essay that is a file. Each format's library is imported when the format is met."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from nea_disco.errors import InputError, NeaDiscoError
from nea_disco.io import limits
from nea_disco.io.documents.platforms import CANVAS_PAGE, receipt_text
from nea_disco.io.documents.rich_text import TooComplexError
from nea_disco.io.documents.typed import markdown_text
from nea_disco.io.sources import Source, is_zip, members, word_part
from nea_disco.io.worker import confined

T = TypeVar("T")

SUFFIXES = (".txt", ".text", ".md", ".markdown", ".docx", ".odt", ".pdf", ".rtf", ".html", ".htm", ".xhtml")
# Essays, most likely, and so not to be passed over. A .doc may prove to be RTF or HTML.
OTHER_SUFFIXES = (".doc", ".docm", ".pages", ".gdoc", ".wps", ".wpd")
HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml.*>\s*)?<(!doctype html|html|table)", re.IGNORECASE)
# No encoding takes more than four bytes a character.
_MOST_TEXT_BYTES = 4 * limits.ESSAY_CHARACTERS + 4


def text_of(source: Source) -> str:
    """Going by the file's content where that tells, and else by its name. Only plain text is read in this process."""
    head = source.head(256)
    if source.suffix in (".txt", ".text") and not (is_zip(source) or HTML_START.match(head) or _is_typeset(head)):
        return _plain_text(source)
    (text,) = confined(partial(_or_refused, _text), source)
    return text


def tables_of(page: Source) -> list[list[list[str]]]:
    """Those of a page of HTML, unless it is an essay's."""
    (tables,) = confined(partial(_or_refused, _tables), page)
    return tables


def _is_typeset(head: bytes) -> bool:
    return head.lstrip().startswith((b"%PDF-", b"{\\rtf"))


def _or_refused(read: Callable[[Source], T], source: Source) -> Iterator[T]:
    try:
        yield read(source)
    except (NeaDiscoError, MemoryError, ImportError):
        raise
    except (TooComplexError, RecursionError):
        fault = "the document has far more formatting than an essay needs"
        raise InputError(f"{source.name}: {fault}. Paste its text into a new one.") from None
    except Exception as error:
        # The libraries meet a damaged file with errors of any class.
        raise InputError(f"{source.name}: the document is damaged ({error!s:.100}). Save it again.") from None


def _tables(page: Source) -> list[list[list[str]]]:
    from nea_disco.io.documents.web import html_tables

    return html_tables(page.text(), f"{page.name}: ")


def _text(source: Source) -> str:
    head = source.head(256)
    if is_zip(source) and source.suffix != ".pages":
        return _office_text(source)
    if head.lstrip().startswith(b"%PDF-"):
        from nea_disco.io.documents.pdf import pdf_text

        return pdf_text(source)
    if head.startswith(b"{\\rtf"):
        from nea_disco.io.documents.rtf import rtf_text

        return rtf_text(source.content())
    if HTML_START.match(head) or "htm" in source.suffix:
        from nea_disco.io.documents.web import html_text

        return html_text(source.text(), f"{source.name}: ", has_heading=bool(CANVAS_PAGE.search(source.file_name)))
    if source.suffix in (*OTHER_SUFFIXES, ".docx", ".odt", ".pdf"):
        advice = "Save it as .docx, without a password."
        raise InputError(f"{source.name}: this kind of document is not read, or the file is damaged. {advice}")
    if source.suffix in (".md", ".markdown"):
        return markdown_text(source.text(_MOST_TEXT_BYTES), f"{source.name}: ")
    return _plain_text(source)


def _plain_text(source: Source) -> str:
    text = source.text(_MOST_TEXT_BYTES)
    receipt = receipt_text(text)
    return text if receipt is None else receipt


def _office_text(source: Source) -> str:
    from nea_disco.io.documents.open_document import open_document_text
    from nea_disco.io.documents.word import word_text

    with members(source) as parts:
        if main := word_part(parts):
            return word_text(parts, main, source.name)
        if "content.xml" in parts:
            return open_document_text(parts)
    raise InputError(f"{source.name}: this is not a Word or OpenDocument text. Save it as .docx.")
