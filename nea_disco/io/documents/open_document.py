"""OpenDocument's .odt, with tracked changes accepted. Headers and footers are not read."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

from nea_disco.io.documents.office import tree_of, with_parents
from nea_disco.io.documents.rich_text import BLOCK, BOX, CELL, GONE, PAGE_BREAK, UNKNOWN, Extracted, Style, pieces_of
from nea_disco.io.sources import Source
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.set_aside import COMMENTS, FOOTNOTES, INSTRUCTIONS

_NO_TEXT = "tracked-changes note-citation creator creator-initials date title desc image ruby-text number"
_TAGS: dict[str, Style | None] = {
    **dict.fromkeys(_NO_TEXT.split()),
    "p": BLOCK,
    "h": BLOCK,
    "tab": {"before": "\t"},
    "line-break": {"before": "\n"},
    "s": {"before": "\u00a0"},
    "text-box": BOX,
    "custom-shape": BOX,
    "table-cell": CELL,
    "hidden-text": GONE,
    "note": {"part": FOOTNOTES},
    "annotation": {"part": COMMENTS},
    "placeholder": {"part": INSTRUCTIONS},
}
# Styles of different families may share a name.
_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text", "frame": "graphic"}
_FAMILIES |= {"custom-shape": "graphic"}
_AS_IN_CSS = ("color", "background-color", "font-size", "letter-spacing")


def open_document_text(parts: Mapping[str, Source]) -> Extracted:
    sheet, root = (tree_of(parts.get(name)) for name in ("styles.xml", "content.xml"))
    styles = {(one.get("family"), one.get("name")): one for tree in (sheet, root) for one in tree.iter("style")}
    named = with_parents(styles, lambda style: (style.get("family"), style.get("parent-style-name")), _formatting)

    def style_of(element: Element) -> Style | None:
        by_tag = _TAGS.get(element.tag, {})
        if by_tag is None:
            return None
        if element.get("showing-place-holder") == "true":
            return {"part": INSTRUCTIONS}
        by_name = named((_FAMILIES.get(element.tag, element.tag), element.get("style-name")))
        return {**by_tag, **by_name, **(GONE if element.get("display") == "none" else {})}

    page = dict[str, str]()
    for default in (*sheet.findall("*/default-style[@family='paragraph']"), *sheet.findall("*/page-layout[1]")):
        page |= _formatting(default)
    return Extracted.of(pieces_of(root.findall("body/text")[0], style_of, page))


def _formatting(definition: Element) -> Style:
    settings = dict[str, str]()
    for group in definition:
        settings |= {name: value for name, value in group.items() if value != "transparent" or name not in settings}
    style = {name: settings[name] for name in _AS_IN_CSS if name in settings}
    if settings.get("use-window-font-color") == "true":
        style["color"] = UNKNOWN
    if settings.get("fill", "none") != "none":
        style["background-color"] = settings.get("fill-color", UNKNOWN) if settings["fill"] == "solid" else UNKNOWN
    if "text-scale" in settings:
        style["font-stretch"] = settings["text-scale"]
    if "text-line-through-style" in settings:
        style["text-decoration"] = "none" if settings["text-line-through-style"] == "none" else "line-through"
    if "display" in settings:
        style["visibility"] = "hidden" if settings["display"] == "none" else "visible"
    # A shape's opacity is that of its fill, and not of its letters.
    for letters in definition.findall("text-properties[@opacity]"):
        # LibreOffice writes 0% beside the automatic colour.
        if style.get("color") != UNKNOWN:
            style["opacity"] = letters.attrib["opacity"]
    if settings.get("break-before") == "page":
        style["before"] = PARAGRAPH_BREAK + PAGE_BREAK
    if settings.get("break-after") == "page":
        style["after"] = PARAGRAPH_BREAK + PAGE_BREAK
    return style
