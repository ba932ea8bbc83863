"""The cells of an .xlsx file whose value alone would mislead.

Calamine gives the id 007 as 7 where its zeros come from the cell's format, rounds an id of 16 digits or more, and
gives a formula that was never calculated as an empty cell.
"""

import posixpath
import re
from collections import defaultdict
from functools import reduce
from typing import Any

from lxml import etree

from nea_disco.io.sources import Source
from nea_disco.io.tables.grid import Unusable

_UNSAVED = Unusable("a formula with no saved value. Open the workbook in a spreadsheet, and save it again")
_REFERENCE = re.compile(r"([A-Z]{1,3})(\d+)")
_EXACT_DIGITS = 15


def corrected_cells(parts: dict[str, Source], title: str) -> dict[int, dict[int, str]]:
    """The texts of such cells of a sheet, by row and column from 0. Other kinds of workbook have none."""
    book = _related(parts, "").get("officeDocument", "")
    if not book.endswith(".xml"):
        return {}
    related = _related(parts, book)
    (sheet,) = (sheet for sheet in _tree(parts[book]).iter("{*}sheet") if sheet.get("name") == title)
    link = next(value for name, value in sheet.items() if name.endswith("}id"))
    padded = _padded_styles(parts[related["styles"]]) if related.get("styles") in parts else {}
    found = defaultdict[int, dict[int, str]](dict)
    with parts[related[link]].stream() as stream:
        for _, row in etree.iterparse(stream, tag="{*}row", resolve_entities=False):
            for cell in row:
                place = _REFERENCE.fullmatch(cell.get("r", ""))
                if place and (text := _corrected(cell, padded)):
                    column = reduce(lambda number, letter: 26 * number + ord(letter) - ord("@"), place[1], 0)
                    found[int(place[2]) - 1][column - 1] = text
            row.clear()
    return found


def _corrected(cell: Any, padded: dict[str, int]) -> str | None:
    if cell.get("t", "n") != "n":
        return None
    value: str = cell.findtext("{*}v") or ""
    if not value:
        return None if cell.find("{*}f") is None else _UNSAVED
    digits = padded.get(cell.get("s"), 0)
    return value.zfill(digits) if value.isdecimal() and (digits or len(value) > _EXACT_DIGITS) else None


def _padded_styles(styles: Source) -> dict[str, int]:
    """The number of digits that each style shows, of those with a format such as 000."""
    tree = _tree(styles)
    codes = {one.get("numFmtId"): one.get("formatCode", "") for one in tree.iterfind("{*}numFmts/{*}numFmt")}
    by_style = (codes.get(style.get("numFmtId"), "") for style in tree.iterfind("{*}cellXfs/{*}xf"))
    return {str(style): len(code) for style, code in enumerate(by_style) if set(code) == {"0"}}


def _related(parts: dict[str, Source], part: str) -> dict[str, str]:
    """The names of the parts that this one links to, by each link's id and by its type."""
    folder, name = posixpath.split(part)
    links = parts.get(posixpath.join(folder, "_rels", f"{name}.rels"))
    spelled = {name.lower(): name for name in parts}
    found = {}
    for link in _tree(links) if links else ():
        target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
        found[link.get("Id")] = found[posixpath.basename(link.get("Type", ""))] = spelled.get(target.lower(), target)
    return found


def _tree(part: Source) -> Any:
    return etree.fromstring(part.content(), etree.XMLParser(resolve_entities=False))
