"""HTML, as a browser shows it."""

import re
from collections import ChainMap
from collections.abc import Iterator
from typing import Any

import css_inline
import lxml.html

from nea_disco.errors import InputError
from nea_disco.io.documents.rich_text import (
    BLOCK,
    BOX,
    CELL,
    GONE,
    LINK_ONLY,
    MOST_ELEMENTS,
    PAGE_BREAK,
    UNKNOWN,
    Extracted,
    Style,
    TooComplexError,
    pieces_of,
)
from nea_disco.io.documents.visibility import colour_of
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.set_aside import COMMENTS, FOOTNOTES, HEADING, PAGE_HEADING

_NO_TEXT = "head title script style template noscript nav svg button select iframe del rt rp"
_BLOCKS = "p div h1 h2 h3 h4 h5 h6 li dt dd blockquote section article header main center address hr"
_TAGS: dict[str, Style | None] = {
    **dict.fromkeys(_NO_TEXT.split()),
    **dict.fromkeys(_BLOCKS.split(), BLOCK),
    **dict.fromkeys(("td", "th"), CELL),
    **dict.fromkeys(("figcaption", "caption"), BOX),
    "s": {"text-decoration": "line-through"},
    "strike": {"text-decoration": "line-through"},
    "br": {"before": "\n"},
    "pre": {**BLOCK, "white-space": "pre"},
    "small": {"font-size": "83%"},
    "footer": {**BLOCK, "part": PAGE_HEADING},
}
_HTML_TAG = re.compile(r"""<html(\s+[\w:-]+="[^"]*+"|\s+[\w:-]+='[^']*+')+\s*>""", re.IGNORECASE)
_DECLARATION = re.compile(r"(?<![\w-])([\w-]+)\s*:([^;!]*)(!\s*important)?")
# Only a short value can be a colour or a size.
_DEFINITION = re.compile(r"(?<![\w-])(--[\w-]+)\s*:([^;!]{1,60})(?![^;!])")
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,([^()]*))?\)")
_PASSED_ON = "color background-color font-size letter-spacing opacity visibility white-space text-decoration"
_SYNONYMS = {"text-decoration-line": "text-decoration", "-webkit-text-fill-color": "color"}
_SYNONYMS |= {"page-break-before": "break-before", "page-break-after": "break-after"}
# Ways to draw an element off the page, or in no space.
_OUT_OF_SIGHT = re.compile(
    r"""display:none | mso-hide:all | (left|top|right|margin-left|margin-top|text-indent):-\d{3,}.*
    | content-visibility:hidden | transform:.*translate[xy]?\(-\d{3,}.*
    | clip:rect\([01]\D.* | clip-path:inset\((50|100)%.*
    | (transform:.*scale[xy]?\(|filter:.*opacity\(|zoom:|scale:)(0?\.[0-2]|0(?!\.)).*
    | transform:matrix\((0?\.[0-2]\d*|0),\ ?0,.*""",
    re.VERBOSE,
)
_NO_ROOM = re.compile(r"(max-)?(height|width):(0[a-z%]*|[12](p[xt]|%))")
_FONT_SIZE = re.compile(r"(?<![\w./])(?:0(?![\d.])|[\d.]+[a-z%]+)")
# By CSS's keywords, and by the numbers of a font tag.
_SMALL_SIZES = {"xx-small": "9px", "x-small": "10px", "small": "13px", "1": "10px", "2": "13px"}
_NOTE_MARK = re.compile(r"\[?(\d{1,3}|[a-z]{1,3}|[*\u2020\u2021]+)(:\d+)?\]?|\[\w{1,5}\d\]", re.IGNORECASE)
_LONGEST_REDIRECT = 500
_LONGEST_PREAMBLE = 300
# The library takes a few seconds over this much.
_MOST_WORK = 200_000_000
_WORK_OF_AN_ELEMENT = 200
_MOST_INLINED_STYLE = 5_000_000
_INLINER = css_inline.CSSInliner(link_tags="remove", keep_uninlined_css="none", media_type="screen")
_DEEPEST = 500


def html_text(markup: str, place: str, has_heading: bool = False) -> Extracted:
    """If the page `has_heading`, its first `h1` is a platform's and not the writer's."""
    if markup.count("<") > MOST_ELEMENTS:
        raise TooComplexError
    root = _with_styles_inlined(_parsed(markup, place), place)
    if "var(" in markup.lower():
        _resolve_variables(root, ChainMap())
    for closed in root.xpath("//dialog[not(@open)]|//details[not(@open)]|//datalist"):
        closed.set("hidden")
    parts = dict(_notes(root))
    if has_heading:
        parts |= dict.fromkeys(root.xpath("(//h1)[1]"), HEADING)

    def style_of(element: Any) -> Style | None:
        style = _style(element)
        if style is None or element not in parts:
            return style
        return {**style, "part": parts[element]} if parts[element] else None

    # Where no tag marks a line or a paragraph, the line breaks do.
    spacing = "normal" if root.xpath("//p|//div|//br") else "pre"
    found = Extracted.of(pieces_of(root, style_of, {"white-space": spacing, "color": "black"}))
    redirects = (meta.get("http-equiv", "").lower() == "refresh" for meta in root.iter("meta"))
    if len(found) < _LONGEST_REDIRECT and any(redirects):
        found.fault = LINK_ONLY
    return found


def html_tables(markup: str, place: str) -> list[list[list[str]]]:
    """Each table's rows of cells, as text. An essay's page, with most of its text outside its tables, gives none."""

    def text_of(cell: Any) -> str:
        return Extracted.of(pieces_of(cell, lambda element: {} if element is cell else _style(element), {}))

    root = _parsed(markup, place)
    around = pieces_of(root, lambda element: None if element.tag == "table" else _style(element), {})
    outside = "".join(text for text, _ in around)
    outermost = root.xpath("//table[not(ancestor::table)]")
    inside = sum(table.xpath("string-length(normalize-space())") for table in outermost)
    if len(outside.strip()) > max(inside, _LONGEST_PREAMBLE):
        return []
    tables = (table.xpath("tr|*/tr") for table in root.xpath("//table[not(.//table)]"))
    return [[list(map(text_of, row)) for row in rows] for rows in tables]


def _parsed(markup: str, place: str) -> Any:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser would drop what follows a closing tag, where a browser shows it.
    opened = re.sub(r"</(html|body)\s*>", "", markup, flags=re.IGNORECASE)
    # It refuses a page with no element, and keeps the attributes of only the first html tag.
    opening = _HTML_TAG.search(markup)
    whole = (opening[0] if opening else "<html>") + opened
    root = lxml.html.document_fromstring(whole.encode(errors="replace"), parser)
    if root.xpath("/*" * _DEEPEST):
        raise InputError(f"{place}the HTML is nested too deeply to be read. Save the text in another format.")
    errors = parser.error_log.filter_from_fatals()
    if errors:
        raise InputError(f"{place}the HTML cannot be read to its end ({errors[0].message:.100})")
    return root


def _notes(root: Any) -> Iterator[tuple[Any, str]]:
    """Footnotes and comments with their parts, and their marks with none.

    A mark is a short link to a later place, which links back to it unless the mark is raised.
    """
    order = {element: at for at, element in enumerate(root.iter())}
    places = {element.get(name): element for element in order for name in ("name", "id") if element.get(name)}
    links = root.xpath("//a[starts-with(@href, '#')]")
    linked = {places.get(link.get("href")[1:]) for link in links}
    marks = set[Any]()
    for mark in links:
        note = places.get(mark.get("href")[1:])
        if note in marks:
            # The link back.
            yield mark, ""
        if note is None or order[note] <= order[mark] or not _NOTE_MARK.fullmatch(mark.text_content().strip()):
            continue
        if mark in linked or mark.xpath("parent::sup|.//sup"):
            yield mark, ""
            marks.add(mark)
            # The note is the largest element that starts with that place.
            for parent in note.iterancestors():
                if order[parent] <= order[mark] or parent[0] is not note or (parent.text or "").strip():
                    break
                note = parent
            yield note, COMMENTS if re.search("cmnt|com", mark.get("href")) else FOOTNOTES


def _with_styles_inlined(root: Any, place: str) -> Any:
    """Those of the page's own style sheets. Nothing that it links to is loaded."""
    sheets = "".join(root.xpath("//style/text()"))
    if not sheets:
        return root
    if _inlining_work(root, sheets) > _MOST_WORK:
        raise TooComplexError
    # A page could tell the library to pass over an element that a browser would hide.
    lxml.etree.strip_attributes(root, "data-css-inline")
    markup = lxml.html.tostring(root, encoding="unicode")
    inlined = _INLINER.inline(markup)
    if len(inlined) > len(markup) + _MOST_INLINED_STYLE:
        raise TooComplexError
    return _parsed(inlined, place)


def _resolve_variables(element: Any, inherited: ChainMap[str, str]) -> None:
    """Put in place of each `var(--name)` the value that the element or its nearest ancestor gives that name."""
    style = element.get("style", "").lower()
    own = dict(_DEFINITION.findall(style))
    values = inherited.new_child(own) if own else inherited

    def value_of(variable: re.Match[str]) -> str:
        name, fallback = variable.groups()
        return values.get(name) or fallback or variable[0]

    if "var(" in style:
        element.set("style", _VARIABLE.sub(value_of, style))
    for child in element:
        _resolve_variables(child, values)


def _inlining_work(root: Any, sheets: str) -> int:
    """At worst, each element gets all the sheets, has its properties compared in pairs, and reopens its ancestors."""
    properties = len(set(re.findall(r"(?<![^\s;{}:])[^\s;{}:]++(?=\s*:)", sheets)))
    depths = {None: 0}
    for element in root.iter():
        depths[element] = depths[element.getparent()] + 1
    return len(depths) * (len(sheets) + properties**2 // 10) + _WORK_OF_AN_ELEMENT * sum(depths.values())


def _style(element: Any) -> Style | None:
    by_tag = _TAGS.get(element.tag, {})
    if by_tag is None or not element.attrib:
        return by_tag
    attributes = {"color": element.get("color") or element.get("text"), "background-color": element.get("bgcolor")}
    style = {**by_tag, **{name: _legacy_colour(value) for name, value in attributes.items() if value}}
    if element.tag == "font" and element.get("size") in _SMALL_SIZES:
        style["font-size"] = _SMALL_SIZES[element.get("size")]
    style |= _css_style(_declared(element.get("style", "")))
    if element.get("title") in ("header", "footer"):
        style["part"] = PAGE_HEADING
    return {**style, **GONE} if "hidden" in element.attrib else style


def _legacy_colour(value: str) -> str:
    return value if colour_of(value) else f"#{value}"


def _declared(style: str) -> dict[str, str]:
    """A later declaration wins, unless an earlier one is important."""
    declarations = _DECLARATION.findall(style.lower())
    declared = {}
    for name, value, _ in sorted(declarations, key=lambda found: bool(found[2])):
        if name == "font" and (size := _FONT_SIZE.search(value)):
            declared["font-size"] = size[0]
        elif name == "background":
            declared["background-color"] = _background(value)
        else:
            declared[_SYNONYMS.get(name, name)] = value.strip()
    return declared


def _background(value: str) -> str:
    if "url(" in value or "gradient(" in value or "var(" in value:
        return UNKNOWN
    return next(filter(colour_of, re.findall(r"[#\w]+(?:\([^()]*\))?", value)), "none")


def _css_style(declared: dict[str, str]) -> dict[str, str]:
    style = {name: declared[name] for name in _PASSED_ON.split() if name in declared}
    if "small" in style.get("font-size", ""):
        style["font-size"] = _SMALL_SIZES.get(style["font-size"], "83%")
    if declared.get("background-image", "none") != "none":
        style["background-color"] = UNKNOWN
    for side in ("before", "after"):
        if declared.get(f"break-{side}") in ("always", "page"):
            style[side] = PARAGRAPH_BREAK + PAGE_BREAK
    settings = list(map(":".join, declared.items()))
    is_clipped = declared.get("overflow") == "hidden" and any(map(_NO_ROOM.fullmatch, settings))
    if is_clipped or any(map(_OUT_OF_SIGHT.fullmatch, settings)):
        style |= GONE
    return style
