"""Tables and vectors out, a row at a time. Users' text stays text in a spreadsheet."""

import csv
import io
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from numpy.lib.format import write_array_header_1_0

from nea_disco.config import PathLike
from nea_disco.errors import OutputError
from nea_disco.io.files import whole_file

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767
_MOST_IN_MEMORY = 2**24

Rows = Iterable[Iterable[object]]


def distinct_names(names: Iterable[str]) -> list[str]:
    """A header in which a name that is taken has "_input" after it."""
    header: list[str] = []
    for name in names:
        while name.casefold() in map(str.casefold, header):
            name += "_input"
        header.append(name)
    return header


def print_table(stream: IO[str], header: Sequence[str], rows: Rows) -> None:
    """Write CSV in which no text can be taken for a formula."""
    csv.writer(stream).writerows(map(_inert, map(_plain, row)) for row in chain([header], rows))


def write_table(path: PathLike, header: Sequence[str], rows: Rows) -> None:
    """A workbook if the name ends in .xlsx, and else CSV."""
    with whole_file(path) as partial:
        if Path(path).suffix.lower() == ".xlsx":
            _write_workbook(partial, str(path), chain([header], rows))
        else:
            with partial.open("w", encoding="utf-8", newline="") as stream:
                print_table(stream, header, rows)


def write_or_print(path: PathLike | None, header: Sequence[str], rows: Rows) -> None:
    """Without a path, to standard output: all at the end, so that a fault late in a file leaves no half of a table."""
    if path:
        write_table(path, header, rows)
        return
    with SpooledTemporaryFile(_MOST_IN_MEMORY, "w+", encoding="utf-8", newline="") as table:
        print_table(table, header, rows)
        table.seek(0)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        shutil.copyfileobj(table, sys.stdout)


def _plain(cell: object) -> object:
    """NaN is an empty cell. Half a character, which JSON can hold, cannot be written."""
    if isinstance(cell, str):
        return _SURROGATE.sub("\ufffd", cell)
    return None if isinstance(cell, float | np.floating) and np.isnan(cell) else cell


def _inert(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def _write_workbook(path: Path, name: str, rows: Rows) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("essays")

    def typed(value: object, number: int) -> object:
        if not isinstance(value, str):
            return value.item() if isinstance(value, np.generic) else value
        text = _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(text) > _CELL_CHARACTERS:
            raise OutputError(f"{name}, row {number}: a text is too long for a spreadsheet's cell. Write .csv.")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type, cell.number_format = "s", "@"
        return cell

    try:
        for number, row in enumerate(rows, 1):
            if number > _SHEET_ROWS:
                raise OutputError(f"{name}: more rows than a sheet can hold. Write .csv.")
            sheet.append([typed(_plain(value), number) for value in row])
    finally:
        sheet.close()
    book.save(path)


def write_vectors(path: PathLike, size: int, rows: Iterable[tuple[str, np.ndarray]]) -> int:
    """Write a float32 `.npy`, or else a table with the ids. Gives the number of rows."""
    count = 0

    def counted() -> Iterator[tuple[str, np.ndarray]]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    if Path(path).suffix.lower() != ".npy":
        header = ["essay_id", *(f"v{number}" for number in range(size))]
        write_table(path, header, ([name, *vector] for name, vector in counted()))
        return count
    with whole_file(path) as partial, partial.open("wb") as stream:
        if not stream.seekable():
            raise OutputError(f"{path}: a .npy array cannot be written to a pipe. Give a file, or write .csv.")
        # NumPy leaves room in the header for the number of rows to grow.
        layout = {"descr": "<f4", "fortran_order": False}
        write_array_header_1_0(stream, layout | {"shape": (0, size)})
        stream.writelines(vector.astype("<f4").tobytes() for _, vector in counted())
        stream.seek(0)
        write_array_header_1_0(stream, layout | {"shape": (count, size)})
    return count
