"""Workbooks. openpyxl reads .xlsx, as it alone shows formats, errors and formulas. Calamine reads the other kinds."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache, partial
from io import BytesIO
from itertools import islice
from typing import IO, Any, NamedTuple

from nea_disco.errors import InputError, NeaDiscoError, Notice, argument
from nea_disco.io import limits
from nea_disco.io.sources import Source, is_zip, members
from nea_disco.io.tables.grid import Grid, Row, Unusable, as_text, under_header
from nea_disco.io.tables.names import header_merit, key
from nea_disco.progress import log, printable

_ROWS_AT_ONCE = 256
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_UNSAVED = Unusable("a formula with no saved value. Open the workbook in a spreadsheet, and save it again")


class _Sheet(NamedTuple):
    title: str
    is_visible: bool
    rows: Callable[[], Iterator[Row]]


def workbook_grid(source: Source, wanted: Sequence[str], sheet_name: str | None, is_xlsx: bool) -> Grid:
    def rows() -> Iterator[Row]:
        """The sheet's name comes first."""
        with ExitStack() as stack:
            parts = stack.enter_context(members(source, limits.WORKBOOK_BYTES)) if is_zip(source) else {}
            is_strict = is_xlsx and _STRICT.search(parts["xl/workbook.xml"].content())
            file = _transitional(parts) if is_strict else stack.enter_context(source.seekable())
            sheet = _chosen(_xlsx_sheets(file) if is_xlsx else _other_sheets(file), wanted, sheet_name, source.name)
            yield 0, [sheet.title]
            yield from sheet.rows()

    found = _checked(rows(), source.name)
    title = next(found)[1][0]
    header, below = under_header(found, wanted)
    # A sheet stores no blank cells at a row's end, and a note beside the table is no part of it.
    fitted = ((number, (cells + [""] * len(header))[: len(header)]) for number, cells in below if any(cells))
    kind = "Excel workbook" if is_xlsx else "workbook"
    return Grid(f'{kind}, sheet "{title}"', header, fitted, drawn=True)


def _checked(rows: Iterator[Row], name: str) -> Iterator[Row]:
    """The libraries warn of features that do not matter here, and meet a damaged file with errors of any class."""
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                some = list(islice(rows, _ROWS_AT_ONCE))
        except NeaDiscoError:
            raise
        except Exception as error:
            fault = f"the workbook is damaged, has a password, or is an old office file ({error!s:.100})"
            raise InputError(f"{name}: {fault}. Save it again as .xlsx.") from None
        if not some:
            return
        yield from some


def _chosen(sheets: list[_Sheet], wanted: Sequence[str], sheet_name: str | None, name: str) -> _Sheet:
    """The sheet that was named, or else the only one that shows, and has a header that we know."""
    filled = []
    if sheet_name is not None and len(sheets) > 1:
        candidates = [sheet for sheet in sheets if key(sheet.title) == key(sheet_name)]
    else:
        headers = [(sheet, under_header(sheet.rows(), wanted)[0]) for sheet in sheets if sheet.is_visible]
        filled = [sheet for sheet, header in headers if header]
        candidates = [sheet for sheet, header in headers if header_merit(header, wanted)[0]] or filled or sheets[:1]
    if len(candidates) != 1:
        titles = ", ".join(f'"{sheet.title}"' for sheet in candidates or sheets)
        cause = f"{name}: it is not clear which sheet to read, of {titles}."
        raise InputError(cause, f"Name one by {argument('sheet')}.", "sheet")
    others = ", ".join(f'"{sheet.title}"' for sheet in filled if sheet is not candidates[0])
    if others:
        choice = f'reading the sheet "{candidates[0].title}", and leaving out {others}'
        log.warning(Notice(printable(f"{name}: {choice}."), f"Choose with {argument('sheet')}.", "sheet"))
    return candidates[0]


def _transitional(parts: dict[str, Source]) -> IO[bytes]:
    """A Strict workbook under the usual namespaces, which are all that openpyxl knows."""
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, part in parts.items():
            content = part.content(limits.WORKBOOK_BYTES)
            archive.writestr(name, _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", content))
    return file


def _xlsx_sheets(file: IO[bytes]) -> list[_Sheet]:
    import openpyxl

    def cells(sheet: Any) -> Any:
        # Some programs record a wrong size, which would cut the table short.
        sheet.reset_dimensions()
        return sheet.iter_rows()

    @cache
    def formulas(title: str) -> set[str]:
        sheet = openpyxl.load_workbook(file, read_only=True, keep_links=False)[title]
        return {cell.coordinate for row in cells(sheet) for cell in row if cell.data_type == "f"}

    def shown(cell: Any) -> str:
        """With the characters that Excel writes as _x000D_, and the zeros that the format 000 puts before a number."""
        if isinstance(cell.value, str):
            return re.sub("_x(00[01][0-9A-F])_", lambda match: chr(int(match[1], 16)), cell.value)
        if cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate"):
            return _UNSAVED if cell.coordinate in formulas(cell.parent.title) else ""
        text = as_text(cell.value)
        return text.zfill(len(cell.number_format)) if text.isdecimal() and set(cell.number_format) == {"0"} else text

    def rows(sheet: Any) -> Iterator[Row]:
        return enumerate((list(map(shown, row)) for row in cells(sheet)), 1)

    book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    return [_Sheet(sheet.title, sheet.sheet_state == "visible", partial(rows, sheet)) for sheet in book.worksheets]


def _other_sheets(file: IO[bytes]) -> list[_Sheet]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    def rows(title: str) -> Iterator[Row]:
        return enumerate((list(map(as_text, row)) for row in book.get_sheet_by_name(title).to_python(False)), 1)

    book = CalamineWorkbook.from_filelike(file)
    sheets = book.sheets_metadata
    return [_Sheet(one.name, one.visible == SheetVisibleEnum.Visible, partial(rows, one.name)) for one in sheets]
