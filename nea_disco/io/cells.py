"""From a cell or a file's text to a Document of the essay within it."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ftfy.fixes import fix_surrogates

from nea_disco.errors import InputError
from nea_disco.io import garbled, limits
from nea_disco.io.documents.rich_text import LINK_ONLY, Extracted, TooComplexError
from nea_disco.io.documents.typed import typed_text
from nea_disco.io.tables.grid import Unusable
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.document import Document, Markup
from nea_disco.text.edges import around_essay
from nea_disco.text.layout import paragraph_breaks

_JSON = re.compile(r"""\s*(\{\s*u?["']\w+["']\s*:|\[\s*[{"])""")
_STRING = re.compile(r"""u?(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")""")
# As Python prints a list or a tuple, or as NumPy prints an array, which has no commas.
_STRINGS = re.compile(rf"\s*(?:\[|\((?=.*,))\s*(?:{_STRING.pattern},?\s*)++[\])]\s*")
# How Excel writes a carriage return or another control character.
_EXCEL_ESCAPE = re.compile(r"_x00([01][0-9A-F])_", re.IGNORECASE)
_LINK = re.compile(r"\s*https?://\S+\s*")
# Python's parser calls deep nesting a lack of memory.
_NOT_PARSED = ValueError, SyntaxError, TypeError, RecursionError, MemoryError
_SPREADSHEET_ERROR = re.compile(r"\s*(#(NAME\?|N/A|SPILL!|[A-ZÄ¡¿/0]{3,10}[!?])|Err:\d+|#{4,})\s*")
_LONG = 2000
_FEWEST_LETTERS = 0.2


def fault_of(cell: str) -> str | None:
    """Why the cell cannot be read at all."""
    if isinstance(cell, Unusable):
        return f"no text can be read: {cell}"
    if len(cell) > limits.ESSAY_CHARACTERS:
        return f"{len(cell):,} characters, which is more than the limit of {limits.ESSAY_CHARACTERS:,} an essay"
    return None


def document_of(cell: str, markup: Sequence[Markup] = ()) -> Document:
    """Its raw text is the cell's, unless that is JSON, a list or HTML. One that holds no writing has a fault."""
    try:
        text = cell if isinstance(cell, Extracted) else _unwrapped(cell)
    except (InputError, RecursionError, TooComplexError) as error:
        fault = str(error) if isinstance(error, InputError) else "the cell's JSON or HTML is too complex to be read"
        return Document(cell, [Markup(0, len(cell))], fault)
    if isinstance(text, Extracted) and text.fault:
        whole = PARAGRAPH_BREAK.join([text, *text.set_aside.values()])
        return Document(whole or " ", [Markup(0, len(whole))], text.fault)
    if _LINK.fullmatch(text):
        return Document(str(text), [Markup(0, len(text))], LINK_ONLY)
    aside, start, end = around_essay(text)
    breaks, in_doubt = paragraph_breaks(text, start, end, not isinstance(text, Extracted))
    found = [*aside, *(markup if text is cell else ()), *breaks, *garbled.repairs(text)]
    raw = str(text)
    if isinstance(text, Extracted):
        in_doubt |= text.has_unclear_paragraphs
        for part, left_out in text.set_aside.items():
            start = len(raw)
            raw = f"{raw}{PARAGRAPH_BREAK}{left_out}"
            found.append(Markup(start, len(raw), part=part))
    return Document(raw, list(_apart(found)), None, in_doubt)


def _apart(markup: list[Markup]) -> Iterator[Markup]:
    done = 0
    for one in sorted(markup, key=lambda one: (one.start, -one.end)):
        if one.start >= done:
            done = one.end
            yield one


def _unwrapped(cell: str) -> str:
    if _SPREADSHEET_ERROR.fullmatch(cell):
        raise InputError(f"the cell holds a spreadsheet's error, {cell.strip()[:12]}, in place of the essay")
    if "_x00" in cell:
        # The padding keeps every later character at its offset.
        cell = _EXCEL_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)).rjust(len(escape[0])), cell)
    if _STRINGS.fullmatch(cell):
        cell = PARAGRAPH_BREAK.join(str(_parsed(string) or "") for string in _STRING.findall(cell))
    elif _JSON.match(cell) and (value := _parsed(cell)):
        texts = list(_texts_in(value))
        if not texts:
            raise InputError('the cell holds JSON, with no "text" in it')
        cell = "".join(texts)
    # JSON can spell half an emoji, which is no character.
    cell = typed_text(fix_surrogates(cell))
    # A sample spares real essays the full count.
    if len(cell) > _LONG and _has_few_letters(cell[::17]) and _has_few_letters(cell):
        raise InputError("the text is mostly marks or digits")
    return cell


def _has_few_letters(text: str) -> bool:
    return sum(map(str.isalpha, text)) < _FEWEST_LETTERS * len("".join(text.split()))


def _parsed(cell: str) -> object:
    """Open edX writes its answers as JSON, or as Python prints them."""
    for parse in (json.JSONDecoder(strict=False).decode, ast.literal_eval):
        with suppress(*_NOT_PARSED), warnings.catch_warnings(action="ignore"):
            return parse(cell.strip())
    return None


def _texts_in(value: object, key: object = "text") -> Iterator[str]:
    """Each "text" is a paragraph or more. In Quill's documents, the "insert"s run on."""
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else ((key, one) for one in value):
            yield from _texts_in(inner, name)
    elif isinstance(value, str) and key in ("text", "insert"):
        yield value + PARAGRAPH_BREAK * (key == "text")
