"""Word's .docx, with tracked changes accepted. Headers and footers are not read."""

from collections.abc import Iterable, Mapping
from itertools import chain
from xml.etree.ElementTree import Element

from nea_disco.errors import InputError
from nea_disco.io.documents.office import tree_of, with_parents
from nea_disco.io.documents.rich_text import BOX, CELL, GONE, PAGE_BREAK, UNKNOWN, Extracted, Style, pieces_of
from nea_disco.io.sources import Source
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.set_aside import COMMENTS, FOOTNOTES, INSTRUCTIONS

# A Fallback is the second copy of a text box, and rt is a reading aid above a word.
_NO_TEXT = ("del", "moveFrom", "Fallback", "rt", "pPr", "rPr", "tblPr", "tcPr", "sdtPr")
_TAGS: dict[str, Style | None] = {
    **dict.fromkeys(_NO_TEXT),
    "t": {"white-space": "pre"},
    "tab": {"before": "\t"},
    "cr": {"before": "\n"},
    "noBreakHyphen": {"before": "-"},
    "txbxContent": BOX,
    "footnotes": {"part": FOOTNOTES},
    "endnotes": {"part": FOOTNOTES},
    "comments": {"part": COMMENTS},
}
_WHITE_IN_THEMES = ("background1", "light1", "bg1", "lt1")
# DrawingML's whole, for transparency.
_CLEAR = 100_000


def word_text(parts: Mapping[str, Source], main: str, name: str) -> Extracted:
    root = tree_of(parts[main])
    if root.find(".//altChunk") is not None:
        fault = "it has embedded content (an altChunk), which is not read"
        raise InputError(f"{name}: {fault}. Open it in Word and save it again.")
    sheet = tree_of(parts.get("word/styles.xml"))
    page = {"white-space": "ignored", **_formatting(sheet.findall("docDefaults/*/*/*"))}
    if (background := root.find("background")) is not None:
        page["background-color"] = _colour(background.get("color"), "none")
    trees = [root, *(tree_of(parts.get(f"word/{kind}.xml")) for kind in ("footnotes", "endnotes", "comments"))]
    styles = _Styles(sheet)
    return Extracted.of(chain.from_iterable(pieces_of(tree, styles.of, page) for tree in trees))


class _Styles:
    def __init__(self, sheet: Element) -> None:
        styles = {style.get("styleId", ""): style for style in sheet.findall("style")}
        defaults = sheet.findall("style[@type='paragraph'][@default='1']")
        self._default = defaults[0].get("styleId", "") if defaults else ""
        # A table's style may format its first row and its first column apart.
        for name, style in list(styles.items()):
            styles |= {f"{name} {region.get('type')}": region for region in style.findall("tblStylePr")}
        self._named = with_parents(
            styles, lambda style: _value(style, "basedOn"), lambda style: _formatting(style.findall("*/*"))
        )
        self._regions = dict[Element, Style]()

    def of(self, element: Element) -> Style | None:
        match element.tag:
            case "r":
                return {**self._named(_value(element, "rPr/rStyle")), **_formatting(element.findall("rPr/*"))}
            case "p":
                return self._paragraph(element.find("pPr"))
            case "tbl":
                return self._table(element)
            case "tc":
                return {**CELL, **self._regions.get(element, {}), **_formatting(element.findall("tcPr/shd"))}
            case "br":
                return {"before": "\n" + PAGE_BREAK * (element.get("type") == "page")}
            case "sdt" if _has(element, "sdtPr/showingPlcHdr"):
                return {"part": INSTRUCTIONS}
            case "wsp" | "shape" | "rect" | "roundrect":
                return {"background-color": _fill(element), "color": UNKNOWN}
        return _TAGS.get(element.tag, {})

    def _paragraph(self, settings: Element | None) -> Style:
        if settings is None:
            return {**self._named(self._default), "after": PARAGRAPH_BREAK}
        style = {**self._named(_value(settings, "pStyle") or self._default), **_formatting(settings.findall("shd"))}
        if _has(settings, "pageBreakBefore"):
            style["before"] = PAGE_BREAK
        is_drop_cap = any(frame.get("dropCap", "none") != "none" for frame in settings.findall("framePr"))
        # The mark that ends a paragraph may itself be deleted or hidden, which joins it to the next.
        if not is_drop_cap and not any(_has(settings, f"rPr/{mark}") for mark in ("del", "moveFrom", "vanish")):
            style["after"] = PARAGRAPH_BREAK + PAGE_BREAK * _has(settings, "sectPr")
        return style

    def _table(self, table: Element) -> Style:
        name = _value(table, "tblPr/tblStyle")
        for region, path in (("firstCol", "tr/tc[1]"), ("firstRow", "tr[1]/tc")):
            if style := self._named(f"{name} {region}"):
                self._regions |= dict.fromkeys(table.findall(path), style)
        return {**self._named(name), **_formatting(table.findall("tblPr/shd"))}


def _formatting(settings: Iterable[Element]) -> dict[str, str]:
    style = {}
    highlight = {}
    for setting in settings:
        value = setting.get("val", "")
        match setting.tag:
            case "vanish":
                style["visibility"] = "hidden" if _is_on(setting) else "visible"
            case "strike" | "dstrike" if _is_on(setting) or "text-decoration" not in style:
                style["text-decoration"] = "line-through" if _is_on(setting) else "none"
            case "sz":
                style["font-size"] = f"{int(value) / 2}pt" if value.isdecimal() else value
            case "spacing" if value.removeprefix("-").isdecimal():
                style["letter-spacing"] = f"{int(value) / 20}pt"
            case "w":
                style["font-stretch"] = f"{value.removesuffix('%')}%"
            case "color":
                is_white = setting.get("themeColor") in _WHITE_IN_THEMES and not setting.get("themeShade")
                style["color"] = "white" if is_white else _colour(value, UNKNOWN)
            case "shd" if value != "nil":
                style["background-color"] = _colour(setting.get("color" if value == "solid" else "fill"), "none")
            case "highlight" if value != "none":
                highlight["background-color"] = {"darkYellow": "olive"}.get(value, value)
            case "textFill" if _has(setting, "noFill"):
                style |= GONE
            case "textFill" if (transparency := _value(setting, "*/*/alpha")).isdecimal():
                style["opacity"] = f"{1 - int(transparency) / _CLEAR:f}"
    # Word draws automatic letters white on dark shading, but not on a dark highlight.
    if highlight.get("background-color") == "black":
        style.setdefault("color", "black")
    return style | highlight


def _fill(shape: Element) -> str:
    """The colour of a text box, in DrawingML or in the older VML."""
    if _has(shape, "spPr/noFill") or shape.get("filled") in ("f", "false"):
        return "none"
    if shape.tag != "wsp":
        return shape.get("fillcolor", "white").partition(" ")[0]
    if _value(shape, "spPr/solidFill/*") in (*_WHITE_IN_THEMES, "white") and not _has(shape, "spPr/solidFill/*/*"):
        return "white"
    return _colour(_value(shape, "spPr/solidFill/srgbClr"), UNKNOWN)


def _colour(value: str | None, automatic: str) -> str:
    return automatic if not value or value == "auto" else f"#{value}"


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get("val", "")


def _has(element: Element, path: str) -> bool:
    return any(map(_is_on, element.iterfind(path)))


def _is_on(setting: Element) -> bool:
    return setting.get("val") not in ("0", "false", "off")
