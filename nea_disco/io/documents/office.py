"""Word and OpenDocument files, with tracked changes accepted. Headers, footnotes and comments are not read."""

from collections.abc import Iterable
from functools import partial
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from nea_disco.errors import InputError
from nea_disco.io.documents.rich_text import BLOCK, BOX, GONE, SHADED, Extracted, Style, pieces_of
from nea_disco.io.sources import Source, members, word_part
from nea_disco.text.cleaning import PARAGRAPH_BREAK

Styles = dict[str, Element]

# Among them is the second copy of a text box.
_WORD: dict[str, Style | None] = dict.fromkeys(("del", "moveFrom", "Fallback", "pPr", "rPr"))
_WORD |= {"t": {"white-space": "pre"}, "txbxContent": BOX, "tbl": SHADED, "noBreakHyphen": {"before": "-"}}
_WORD |= {"tab": {"before": "\t"}, "br": {"before": "\n"}, "cr": {"before": "\n"}}
_OPEN: dict[str, Style | None] = dict.fromkeys(("tracked-changes", "annotation", "note", "title", "desc", "image"))
_OPEN |= {"p": BLOCK, "h": BLOCK, "text-box": BOX, "custom-shape": BOX, "table": SHADED, "hidden-text": GONE}
_OPEN |= {"tab": {"before": "\t"}, "line-break": {"before": "\n"}, "s": {"before": "\u00a0"}}
# Styles may be based on each other in a ring.
_MOST_PARENTS = 20


def office_text(source: Source) -> Extracted:
    with members(source) as parts:
        main = word_part(parts) or "content.xml"
        if main not in parts:
            raise InputError(f"{source.name}: this is not a Word or OpenDocument text. Save it as .docx.")
        names = [name for name in ("word/styles.xml", "styles.xml", main) if name in parts]
        trees = [_without_namespaces(fromstring(parts[name].content())) for name in names]
    root = trees[-1]
    if root.find(".//altChunk") is not None:
        fault = "it has embedded content (an altChunk), which is not read"
        raise InputError(f"{source.name}: {fault}. Open it in Word and save it again.")
    styles = {one.get("styleId") or one.get("name", ""): one for tree in trees for one in tree.iter("style")}
    if main == "content.xml":
        return Extracted.of(pieces_of(root.findall("body/text")[0], partial(_open_style, styles), {}))
    page = next((f"#{page.get('color')}" for page in root.findall("background")), "white")
    style = {"white-space": "ignored", "background-color": page}
    return Extracted.of(pieces_of(root, partial(_word_style, styles), style))


def _without_namespaces(root: Element) -> Element:
    """They differ between the Strict and the Transitional forms of Word's files."""
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
    return root


def _word_style(styles: Styles, element: Element) -> Style | None:
    if element.tag not in ("p", "r"):
        return _WORD.get(element.tag, {})
    style = _word_formatting(styles, element.findall(f"{element.tag}Pr/*"))
    # The mark that ends a paragraph may itself be deleted or hidden, which joins it to the next.
    is_joined = any(mark.tag in ("del", "moveFrom", "vanish") and _is_on(mark) for mark in element.findall("pPr/rPr/*"))
    return style if element.tag == "r" or is_joined else {**style, "after": PARAGRAPH_BREAK}


def _word_formatting(styles: Styles, settings: Iterable[Element], depth: int = 0) -> Style:
    named: Style = {}
    own = {}
    for setting in settings:
        value = setting.get("fill" if setting.tag == "shd" else "val", "auto")
        if setting.tag in ("pStyle", "rStyle", "basedOn") and value in styles and depth < _MOST_PARENTS:
            named = _word_formatting(styles, styles[value].iter(), depth + 1)
        elif setting.tag == "vanish":
            own["visibility"] = "hidden" if _is_on(setting) else "visible"
        elif setting.tag == "sz" and value.isdecimal():
            own["font-size"] = f"{int(value) / 2}pt"
        elif setting.tag == "color":
            own["color"] = f"#{value}"
        elif setting.tag in ("shd", "highlight") and value not in ("auto", "none"):
            own["background-color"] = f"#{value}" if setting.tag == "shd" else value
    return {**named, **own}


def _is_on(setting: Element) -> bool:
    return setting.get("val") not in ("0", "false", "off")


def _open_style(styles: Styles, element: Element) -> Style | None:
    by_tag = _OPEN.get(element.tag, {})
    if by_tag is None:
        return None
    settings = dict(element.attrib)
    name = element.get("style-name")
    for _ in range(_MOST_PARENTS):
        if name not in styles:
            break
        settings = {key: value for group in styles[name] for key, value in group.items()} | settings
        name = styles[name].get("parent-style-name")
    style: Style = {key: settings[key] for key in ("color", "background-color", "font-size") if key in settings}
    shaded = SHADED if settings.get("fill", "none") != "none" else {}
    return {**style, **shaded, **by_tag, **(GONE if settings.get("display") == "none" else {})}
