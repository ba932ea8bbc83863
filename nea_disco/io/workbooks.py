"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from nea_disco.errors import InputError, NeaDiscoError, argument
from nea_disco.io import limits
from nea_disco.io.grid import Grid, Row, as_text, under_header
from nea_disco.io.names import header_merit, key
from nea_disco.io.sources import Source, members

_ROWS_AT_ONCE = 256


def workbook_grid(source: Source, wanted: Sequence[str], sheet_name: str | None) -> Grid:
    def rows() -> Iterator[Row]:
        """The sheet's name comes first."""
        import openpyxl

        with members(source, limits.WORKBOOK_BYTES), source.seekable() as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheet = _chosen(book.worksheets, wanted, sheet_name, source.name)
            yield 0, [sheet.title]
            yield from _rows(sheet)

    found = _checked(rows(), source.name)
    title = next(found)[1][0]
    header, below = under_header(found, wanted)
    # A sheet stores no blank cells at a row's end, and a note beside the table is no part of it.
    fitted = ((number, (cells + [""] * len(header))[: len(header)]) for number, cells in below if any(cells))
    return Grid(f'Excel workbook, sheet "{title}"', header, fitted, drawn=True)


def _checked(rows: Iterator[Row], name: str) -> Iterator[Row]:
    """openpyxl warns of features that do not matter here, and meets a damaged file with errors of any class."""
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                some = list(islice(rows, _ROWS_AT_ONCE))
        except NeaDiscoError:
            raise
        except Exception as error:
            raise InputError(f"{name}: the workbook is damaged ({error!s:.100}). Save it again.") from None
        if not some:
            return
        yield from some


def _chosen(sheets: list[Any], wanted: Sequence[str], sheet_name: str | None, name: str) -> Any:
    """The sheet that was named, or else the only one that shows, and has a header that we know."""
    if sheet_name is not None and len(sheets) > 1:
        candidates = [sheet for sheet in sheets if key(sheet.title) == key(sheet_name)]
    else:
        headers = [(sheet, under_header(_rows(sheet), wanted)[0]) for sheet in sheets if sheet.sheet_state == "visible"]
        candidates = [sheet for sheet, header in headers if header_merit(header, wanted)[0]]
        candidates = candidates or [sheet for sheet, header in headers if header] or sheets[:1]
    if len(candidates) != 1:
        titles = ", ".join(f'"{sheet.title}"' for sheet in candidates or sheets)
        raise InputError(f"{name}: it is not clear which sheet to read, of {titles}. Name one by {argument('sheet')}.")
    return candidates[0]


def _rows(sheet: Any) -> Iterator[Row]:
    # Some programs record a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, list(map(_shown, cells))


def _shown(cell: Any) -> str:
    """With the characters that Excel writes as _x000D_, and the zeros that the format 000 puts before a number."""
    if isinstance(cell.value, str):
        return re.sub("_x(00[01][0-9A-F])_", lambda match: chr(int(match[1], 16)), cell.value)
    text = as_text(cell.value)
    return text.zfill(len(cell.number_format)) if text.isdecimal() and set(cell.number_format) == {"0"} else text
