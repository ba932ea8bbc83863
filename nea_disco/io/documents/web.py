"""HTML, as a browser shows it."""

import re
from contextlib import suppress
from typing import Any

import cssselect
import lxml.html
import tinycss2

from nea_disco.errors import InputError
from nea_disco.io.documents.rich_text import BLOCK, BOX, GONE, SHADED, Extracted, Style, pieces_of
from nea_disco.text.set_aside import PAGE_HEADING

_NO_TEXT = "head title script style template noscript nav svg button select iframe del"
_BLOCKS = "p div h1 h2 h3 h4 h5 h6 li dt dd td th blockquote section article header footer main center address hr"
_TAGS: dict[str, Style | None] = {**dict.fromkeys(_NO_TEXT.split()), **dict.fromkeys(_BLOCKS.split(), BLOCK)}
_TAGS |= {"br": {"before": "\n"}, "pre": {**BLOCK, "white-space": "pre"}, "figcaption": BOX}
_DECLARATION = re.compile(r"(?<![\w-])([\w-]+)\s*:\s*([^;!]*[^;!\s])")
_INHERITED = ("color", "background-color", "font-size", "visibility", "white-space")
_HIDING = re.compile(
    r"display:none|mso-hide:all|opacity:0*\.?0+|(left|top|margin-left|text-indent):-\d{3,}.*|clip:rect\(0.*|color:transparent"
)


def html_text(markup: str, place: str) -> Extracted:
    root = _parsed(markup, place)
    _inline_style_sheets(root)
    # Where no tag marks a line or a paragraph, the line breaks do.
    spacing = "normal" if root.xpath("//p|//div|//br") else "pre"
    try:
        return Extracted.of(pieces_of(root, _style, {"white-space": spacing}))
    except RecursionError:
        raise InputError(f"{place}the HTML is nested too deeply to be read") from None


def html_tables(markup: str, place: str) -> list[list[list[str]]]:
    """Each table's rows of cells, as text."""
    tables = (table.xpath("tr|*/tr") for table in _parsed(markup, place).xpath("//table[not(.//table)]"))
    return [[[Extracted.of(pieces_of(cell, _style, {})) for cell in row] for row in rows] for rows in tables]


def _parsed(markup: str, place: str) -> Any:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser would drop what follows a closing tag, where a browser shows it.
    opened = "<html>" + re.sub(r"</(html|body)\s*>", "", markup, flags=re.IGNORECASE)
    root = lxml.html.document_fromstring(opened.encode(errors="replace"), parser)
    errors = parser.error_log.filter_from_fatals()
    if errors:
        raise InputError(f"{place}the HTML cannot be read to its end ({errors[0].message:.100})")
    return root


def _inline_style_sheets(root: Any) -> None:
    """The strongest rule ends up last among each element's own declarations."""
    rules: list[tuple[object, int, str, str]] = []
    for rule in tinycss2.parse_stylesheet("".join(root.xpath("//style/text()"))):
        with suppress(cssselect.SelectorError):
            for selector in cssselect.parse(tinycss2.serialize(rule.prelude)) if rule.type == "qualified-rule" else ():
                path = cssselect.HTMLTranslator().selector_to_xpath(selector, translate_pseudo_elements=True)
                rules.append((selector.specificity(), len(rules), path, tinycss2.serialize(rule.content)))
    for *_, path, declarations in sorted(rules, reverse=True):
        with suppress(lxml.etree.XPathError):
            for element in root.xpath(path):
                element.set("style", f"{declarations};{element.get('style', '')}")


def _style(element: Any) -> Style | None:
    by_tag = _TAGS.get(element.tag, {})
    if by_tag is None:
        return None
    declared = {"color": element.get("color", ""), "background-color": element.get("bgcolor", "")}
    declared |= _DECLARATION.findall(element.get("style", "").lower())
    style = {**by_tag, **{name: declared[name] for name in _INHERITED if name in declared}}
    if element.tag == "footer" or element.get("title") in ("header", "footer"):
        style["part"] = PAGE_HEADING
    background = declared.get("background")
    if background:
        style["background-color"] = background
    if declared.get("background-image", "none") != "none":
        style |= SHADED
    is_clipped = declared.get("overflow") == "hidden" and declared.get("height") in ("0", "0px", "1px")
    if is_clipped or "hidden" in element.attrib or any(map(_HIDING.fullmatch, map(":".join, declared.items()))):
        style |= GONE
    return style
