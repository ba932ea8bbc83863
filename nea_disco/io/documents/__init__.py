"""The text of an essay that is a file. Each format's library is imported when the format is met."""

import re
from itertools import starmap

from nea_disco.errors import InputError, NeaDiscoError
from nea_disco.io import limits
from nea_disco.io.documents.rich_text import Extracted
from nea_disco.io.sources import Source, is_zip
from nea_disco.text.set_aside import HIDDEN_TEXT

SUFFIXES = (".txt", ".text", ".md", ".markdown", ".docx", ".odt", ".pdf", ".rtf", ".html", ".htm", ".xhtml")
# Essays, most likely, and so not to be passed over. A .doc may prove to be RTF or HTML.
OTHER_SUFFIXES = (".doc", ".docm", ".pages", ".gdoc", ".wps", ".wpd")
HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml.*>\s*)?<(!doctype html|html|table)", re.IGNORECASE)

# From the word that sets a run's form, to the word or the brace that ends the run.
_RTF_RUN = r"\\{0}(?![a-z\d])(?:\\[\\{{}}]|(?!\\{1}|\\plain|\\par\b)[^{{}}])*+"


def text_of(source: Source) -> str:
    """Going by the file's content where that tells, and else by its name."""
    try:
        return _text(source)
    except (NeaDiscoError, MemoryError):
        raise
    except Exception as error:
        # The libraries meet a damaged file with errors of any class.
        raise InputError(f"{source.name}: the document is damaged ({error!s:.100}). Save it again.") from None


def _text(source: Source) -> str:
    head = source.head(256)
    if is_zip(source) and source.suffix != ".pages":
        from nea_disco.io.documents.office import office_text

        return office_text(source)
    if head.lstrip().startswith(b"%PDF-"):
        from nea_disco.io.documents.pdf import pdf_text

        return pdf_text(source)
    if head.startswith(b"{\\rtf"):
        return _rtf_text(source.text())
    if HTML_START.match(head) or "htm" in source.suffix:
        return html_text(source.text(), f"{source.name}: ")
    if source.suffix in (*OTHER_SUFFIXES, ".docx", ".odt", ".pdf"):
        advice = "Save it as .docx, without a password."
        raise InputError(f"{source.name}: this kind of document is not read, or the file is damaged. {advice}")
    # No encoding takes more than four bytes a character.
    text = source.text(4 * limits.ESSAY_CHARACTERS + 4)
    return _markdown_text(text) if source.suffix in (".md", ".markdown") else text


def html_text(markup: str, place: str = "") -> Extracted:
    from nea_disco.io.documents import web

    return web.html_text(markup, place)


def _markdown_text(text: str) -> Extracted:
    """As writers mean it: a line break is one, and an indented paragraph is not code."""
    from markdown_it import MarkdownIt

    return html_text(MarkdownIt(options_update={"breaks": True}).disable("code").enable("strikethrough").render(text))


def _rtf_text(markup: str) -> Extracted:
    from striprtf.striprtf import rtf_to_text

    def text(markup: str) -> str:
        spaced = re.sub(r"\\par\b|(?<!\\)\\(?=[\r\n])", r"\\par\\par", markup)
        return str(rtf_to_text(spaced, errors="replace"))  # type: ignore[no-untyped-call]

    hiding = [("v1?", "v0"), ("fs[1-4]", r"fs\d")]
    if not re.search(r"\\(highlight|cb|cbpat|chcbpat|clcbpat)[1-9]", markup):
        colours = markup.partition("\\colortbl")[2].partition("}")[0].split(";")
        hiding += [(f"cf{at}", r"cf\d") for at, colour in enumerate(colours[:256]) if colour.count("255") == 3]
    kept = re.sub(_RTF_RUN.format("deleted1?", "deleted0"), "", markup)
    hidden = "|".join(starmap(_RTF_RUN.format, hiding))
    return Extracted.of(
        [(text(re.sub(hidden, "", kept)), ""), *((text(run), HIDDEN_TEXT) for run in re.findall(hidden, kept))]
    )
