"""RTF, with tracked changes accepted. striprtf supplies the format's tables; its own reader drops all formatting."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ftfy.fixes import fix_surrogates
from striprtf.striprtf import charset_map, destinations, specialchars

from nea_disco.io.documents.rich_text import (
    MOST_ELEMENTS,
    PAGE_BREAK,
    UNKNOWN,
    Extracted,
    Piece,
    Setting,
    TooComplexError,
    runs,
)
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.set_aside import COMMENTS, FOOTNOTES, TABLE, TEXT_BOX


class _Word(NamedTuple):
    """A control word or symbol."""

    name: str
    number: int | None = None


# Text is a string, or bytes in the font's code page.
_Group = list["_Word | str | bytes | _Group"]
# The control words in force, each with its number.
_State = dict[str, int]

_TOKEN = re.compile(
    r"""\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})?\ ?
    | (?P<bytes>(?:\\'[0-9a-fA-F]{2})++) | \\(?P<symbol>.) | (?P<brace>[{}]) | (?P<text>[^\\{}]+)""",
    re.VERBOSE | re.DOTALL,
)
_CHARACTERS = {
    **specialchars,
    **dict.fromkeys(("par", "\n", "\r", "nestcell"), PARAGRAPH_BREAK),
    **dict.fromkeys(("page", "sect"), PARAGRAPH_BREAK + PAGE_BREAK),
    "pagebb": PAGE_BREAK,
}
_PARTS = {"footnote": FOOTNOTES, "annotation": COMMENTS, "shptxt": TEXT_BOX}
_SKIPPED = {*destinations, "listtext"} - {*_PARTS, "shp", "shpinst"}
_OF_LETTERS = (
    "v",
    "deleted",
    "strike",
    "striked",
    "f",
    "fs",
    "charscalex",
    "expndtw",
    "cf",
    "cb",
    "chcbpat",
    "highlight",
)
_OF_PARAGRAPHS = ("cbpat", "intbl", "dropcapli")
# From the uppermost down.
_BACKGROUNDS = ("highlight", "chcbpat", "cb", "cbpat")
# A word with a reading aid above it is kept only in a field's instruction.
_RUBY = re.compile(r"\s*EQ .{0,200}?\\o.{0,20}?\(\\s\\up ?\d+\([^()]*\)[,;](.*)\)")
_FILL = re.compile(r"fillColor(\d{1,8})")


def rtf_text(content: bytes) -> Extracted:
    reader = _Reader()
    reader.read(_parsed(content.decode("latin-1")), {}, Setting())
    # A character beyond 16 bits is written as two halves.
    return Extracted.of((fix_surrogates(text), part) for text, part in runs(reader.pieces))


def _parsed(markup: str) -> _Group:
    """The outermost group."""
    groups: list[_Group] = [[]]
    at = 1
    for _ in range(MOST_ELEMENTS):
        token = _TOKEN.search(markup, at)
        if token is None or (token["brace"] == "}" and len(groups) == 1):
            return groups[0]
        at = token.end()
        number = int(token["number"]) if token["number"] else None
        if token["brace"] == "{":
            inner: _Group = []
            groups[-1].append(inner)
            groups.append(inner)
        elif token["brace"]:
            groups.pop()
        elif token["word"] == "bin":
            at += max(number or 0, 0)
        elif token["bytes"]:
            groups[-1].append(bytes.fromhex(token["bytes"].replace("\\'", "")))
        elif token["word"] or token["symbol"]:
            groups[-1].append(_Word(token["word"] or token["symbol"], number))
        elif text := token["text"].replace("\r", "").replace("\n", ""):
            groups[-1].append(text)
    raise TooComplexError


class _Reader:
    def __init__(self) -> None:
        self.pieces = list[Piece]()
        self._colours = list[str]()
        self._code_page = "cp1252"
        self._code_pages_by_font = dict[int, str]()
        self._page = "white"
        # The shading of each of the row's cells, and which of them the text is in.
        self._cells = [0]
        self._cell = 0

    def read(self, group: _Group, inherited: _State, around: Setting) -> None:
        opening = [word.name for word in group[:2] if isinstance(word, _Word)] or [""]
        kind = opening[-1] if opening[0] == "*" else opening[0]
        if kind in _SKIPPED or (opening[0] == "*" and kind not in destinations):
            self._consult(kind, group, inherited, around)
            return
        if kind == "shpinst":
            around = around.under({"background-color": _fill(group)})
        state = dict(inherited)
        if kind in _PARTS:
            around = around.under({"part": _PARTS[kind]})
        # A Unicode character is followed by a stand-in, for programs that know none.
        stand_in = 0
        for token in group:
            if isinstance(token, list):
                self.read(token, state, around)
            elif isinstance(token, _Word):
                self._obey(token, state, around)
            else:
                text = token[stand_in:]
                code_page = self._code_pages_by_font.get(state.get("f", 0), self._code_page)
                self._write(text if isinstance(text, str) else text.decode(code_page, "replace"), state, around)
            stand_in = state.get("uc", 1) if isinstance(token, _Word) and token.name == "u" else 0

    def _consult(self, kind: str, group: _Group, state: _State, around: Setting) -> None:
        """Take what is needed from a group that is not shown as text."""
        if kind == "colortbl":
            self._colours = list(_colours(group))
        elif kind == "fonttbl":
            font = 0
            for word in (token for token in _flat(group) if isinstance(token, _Word) and token.number is not None):
                font = (word.number or 0) if word.name == "f" else font
                if word.name == "fcharset" and word.number and _is_codec(charset_map.get(word.number, "")):
                    self._code_pages_by_font[font] = charset_map[word.number]
        elif kind == "background":
            self._page = _fill(group)
        elif kind == "fldinst" and (ruby := _RUBY.match(_plain(group))):
            self._write(ruby[1], state, around)

    def _obey(self, word: _Word, state: _State, around: Setting) -> None:
        name = word.name
        number = 1 if word.number is None else word.number
        if name in (*_OF_LETTERS, *_OF_PARAGRAPHS, "uc"):
            state[name] = number
        elif name in ("plain", "pard"):
            for setting in _OF_LETTERS if name == "plain" else _OF_PARAGRAPHS:
                state.pop(setting, None)
        elif name == "u":
            self._write(chr(number % 0x10000), state, around)
        elif name == "ansicpg" and _is_codec(f"cp{number}"):
            self._code_page = f"cp{number}"
        elif name == "trowd":
            self._cells = [0]
        elif name == "clcbpat":
            self._cells[-1] = number
        elif name == "cellx":
            self._cells.append(0)
        elif name in ("cell", "row"):
            self._cell = self._cell + 1 if name == "cell" else 0
            self.pieces.append((PARAGRAPH_BREAK, around.part))
        elif name in _CHARACTERS and not (name == "par" and state.get("dropcapli")):
            self._write(_CHARACTERS[name], state, around)

    def _write(self, text: str, state: _State, around: Setting) -> None:
        if state.get("deleted") or not text:
            return
        in_table = state.get("intbl")
        shadings = [state.get(name, 0) for name in _BACKGROUNDS]
        shadings += self._cells[self._cell : self._cell + 1] if in_table else []
        behind = "none" if around.part else self._page
        style = {
            "color": self._colour(state.get("cf", 0)) or UNKNOWN,
            "background-color": next(filter(None, map(self._colour, shadings)), behind),
            "font-size": f"{state.get('fs', 24) / 2}pt",
            "font-stretch": f"{state.get('charscalex', 100)}%",
            "letter-spacing": f"{state.get('expndtw', 0) / 20}pt",
            "visibility": "hidden" if state.get("v") else "visible",
            "text-decoration": "line-through" if state.get("strike") or state.get("striked") else "none",
            "part": TABLE if in_table else "",
        }
        self.pieces.append(around.under(style).piece(text))

    def _colour(self, number: int) -> str:
        """It is empty for the automatic one."""
        return self._colours[number] if 0 < number < len(self._colours) else ""


def _flat(group: _Group) -> Iterator[_Word | str | bytes]:
    for token in group:
        yield from _flat(token) if isinstance(token, list) else [token]


def _plain(group: _Group) -> str:
    """The group's text, with its escaped backslashes and without any other control word."""
    tokens = ("\\" if token == _Word("\\") else token for token in _flat(group))
    return "".join(token for token in tokens if isinstance(token, str))


def _colours(table: _Group) -> Iterator[str]:
    channels = dict[str, int | None]()
    for token in _flat(table):
        if isinstance(token, _Word):
            channels[token.name] = token.number
        elif isinstance(token, str):
            for _ in range(token.count(";")):
                red, green, blue = (channels.get(name) or 0 for name in ("red", "green", "blue"))
                yield f"rgb({red},{green},{blue})" if channels else ""
                channels.clear()


def _fill(shape: _Group) -> str:
    found = _FILL.search(_plain(shape))
    return f"#{int(found[1]).to_bytes(4, 'little')[:3].hex()}" if found else "white"


def _is_codec(name: str) -> bool:
    with suppress(LookupError):
        return bool(codecs.lookup(name))
    return False
