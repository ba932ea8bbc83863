"""Workbooks of Excel and LibreOffice. Calamine reads them all, in a worker."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from nea_disco.errors import InputError, NeaDiscoError, Notice, argument
from nea_disco.io import limits
from nea_disco.io.sources import Source, is_zip, members
from nea_disco.io.tables.grid import Grid, Row, as_text, under_header
from nea_disco.io.tables.names import header_merit, key
from nea_disco.io.worker import confined
from nea_disco.progress import log, printable

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_EXCEL_PART = re.compile(r"(.*/)?workbook\d*\.(xml|bin)", re.IGNORECASE)


class _Sheet(NamedTuple):
    title: str
    rows: list[Row]


def is_workbook(parts: dict[str, Source]) -> bool:
    """Whether a zip with these parts is one."""
    if "mimetype" in parts:
        return b"spreadsheet" in parts["mimetype"].head(100)
    return "[Content_Types].xml" in parts and any(map(_EXCEL_PART.fullmatch, parts))


def workbook_grid(source: Source, wanted: Sequence[str], sheet_name: str | None) -> Grid:
    sheets = list(confined(partial(_sheets, sheet_name), source, limits.WORKBOOK_BYTES))
    sheet = _chosen(sheets, wanted, source.name)
    header, below = under_header(sheet.rows, wanted)
    # A row has no blank cells at its end, and a note beside the table is no part of it.
    fitted = ((number, (cells + [""] * len(header))[: len(header)]) for number, cells in below)
    return Grid(f'workbook, sheet "{sheet.title}"', header, fitted, drawn=True)


def _chosen(sheets: list[_Sheet], wanted: Sequence[str], name: str) -> _Sheet:
    """The only sheet that has a header that we know, or else the only one that has any."""
    headers = [(sheet, under_header(sheet.rows, wanted)[0]) for sheet in sheets]
    filled = [sheet for sheet, header in headers if header]
    candidates = [sheet for sheet, header in headers if header_merit(header, wanted)[0]] or filled or sheets[:1]
    if len(candidates) != 1:
        raise _unclear(name, [sheet.title for sheet in candidates])
    others = ", ".join(f'"{sheet.title}"' for sheet in filled if sheet is not candidates[0])
    if others:
        choice = f'reading the sheet "{candidates[0].title}", and leaving out {others}'
        log.warning(Notice(printable(f"{name}: {choice}."), f"Choose with {argument('sheet')}.", "sheet"))
    return candidates[0]


def _unclear(name: str, titles: Sequence[str]) -> InputError:
    listed = ", ".join(f'"{title}"' for title in titles)
    cause = f"{name}: it is not clear which sheet to read, of {listed}."
    return InputError(cause, f"Name one by {argument('sheet')}.", "sheet")


def _sheets(sheet_name: str | None, source: Source) -> Iterator[_Sheet]:
    """The sheet that was named, or else all that are not hidden."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    try:
        with source.seekable() as file:
            book = CalamineWorkbook.from_filelike(file)
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if sheet_name is not None and len(book.sheet_names) > 1:
            titles = [title for title in book.sheet_names if key(title) == key(sheet_name)]
        if not titles:
            raise _unclear(source.name, book.sheet_names)
        for title in titles:
            yield _Sheet(title, list(_rows(book.get_sheet_by_name(title, load_merged_cells=False), source)))
    except (NeaDiscoError, MemoryError):
        raise
    except Exception as error:
        if "Cell limit" in str(error):
            advice = "Delete the stray cells, or copy the table into a new workbook."
            raise InputError(f"{source.name}: a sheet has cells far outside its table. {advice}") from None
        fault = f"the workbook is damaged, has a password, or is an old office file ({error!s:.100})"
        raise InputError(f"{source.name}: {fault}. Save it again as .xlsx.") from None


def _rows(sheet: "CalamineSheet", source: Source) -> Iterator[Row]:
    """Those that are not blank."""
    from python_calamine import CellError

    from nea_disco.io.tables.excel_cells import corrected_cells

    if sheet.start is None:
        return
    corrections = {}
    if is_zip(source):
        with members(source, limits.WORKBOOK_BYTES) as parts:
            corrections = corrected_cells(parts, sheet.name)
    margin = [""] * sheet.start[1]
    rows = cast(Iterator[list[object]], sheet.iter_rows(preserve_errors=True))
    for row, values in enumerate(rows):
        if row not in corrections and values.count("") == len(values):
            continue
        cells = margin + [value.value if isinstance(value, CellError) else as_text(value) for value in values]
        for column, text in corrections.get(row, {}).items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = text
        while cells and not cells[-1]:
            cells.pop()
        yield row + 1, cells
