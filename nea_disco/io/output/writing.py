"""Tables and vectors out, a row at a time. Users' text stays text in a spreadsheet."""

import csv
import io
import json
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
from nea_disco.io.output.files import whole_file

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl")

_NOT_WRITTEN = re.compile(r"\.(xls[mb]?|od[st]|numbers|x?html?|xml|md|pdf|docx?|rtf|parquet|gz|zip)")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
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


def print_table(stream: IO[str], header: Sequence[str], rows: Rows, separator: str = ",") -> None:
    """Write CSV in which no text can be taken for a formula."""
    csv.writer(stream, delimiter=separator).writerows(map(_inert, map(_plain, row)) for row in chain([header], rows))


def table_suffix(path: PathLike) -> str:
    """The name's suffix, unless it is that of a format that we do not write."""
    suffix = Path(path).suffix.lower()
    if _NOT_WRITTEN.fullmatch(suffix):
        raise OutputError(f"{path}: a table is not written as {suffix}. End the name in {', '.join(TABLE_SUFFIXES)}.")
    return suffix


def write_table(path: PathLike, header: Sequence[str], rows: Rows, bom: bool = False) -> None:
    """In the format that the name says, and else as CSV."""
    suffix = table_suffix(path)
    with whole_file(path) as content:
        if suffix == ".xlsx":
            content.write(_workbook(str(path), chain([header], rows)))
            return
        stream = io.TextIOWrapper(content, encoding="utf-8", newline="")
        if suffix in (".json", ".jsonl", ".ndjson"):
            _print_json(stream, header, rows, as_list=suffix == ".json")
        else:
            stream.write("\ufeff" if bom else "")
            print_table(stream, header, rows, "\t" if suffix == ".tsv" else ",")
        stream.detach()


def table_bytes(suffix: str, header: Sequence[str], rows: Rows) -> bytes:
    """A workbook, or CSV that Excel opens rightly."""
    if suffix == ".xlsx":
        return _workbook("the workbook", chain([header], rows))
    text = io.StringIO()
    print_table(text, header, rows)
    return text.getvalue().encode("utf-8-sig")


def _print_json(stream: IO[str], header: Sequence[str], rows: Rows, as_list: bool) -> None:
    stream.write("[" if as_list else "")
    for number, row in enumerate(rows):
        record = json.dumps(dict(zip(header, map(_plain, row), strict=True)), default=np.generic.item)
        separator = "," if number else ""
        stream.write(f"{separator}\n{record}" if as_list else f"{record}\n")
    stream.write("\n]\n" if as_list else "")


def write_or_print(path: PathLike | None, header: Sequence[str], rows: Rows, bom: bool = False) -> None:
    """Without a path, to standard output: all at the end, so that a fault late in a file leaves no half of a table."""
    if path:
        write_table(path, header, rows, bom)
        return
    with SpooledTemporaryFile(_MOST_IN_MEMORY, "w+", encoding="utf-8", newline="") as table:
        table.write("\ufeff" if bom else "")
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


def unguarded(cell: str) -> str:
    """A cell of one of our own CSV files, without the apostrophe that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _workbook(name: str, rows: Rows) -> bytes:
    """It is made in memory, so that a full disk meets one plain write."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet("essays")
        as_text = book.add_format({"num_format": "@"})
        for number, row in enumerate(rows):
            for column, value in enumerate(map(_plain, row)):
                if not isinstance(value, str):
                    failed = sheet.write(number, column, value)
                elif value.startswith("<r>") and value.endswith("</r>"):
                    # In one piece, XlsxWriter would take this for its own markup.
                    failed = sheet.write_rich_string(number, column, value[0], value[1], value[2:], as_text)
                else:
                    failed = sheet.write_string(number, column, value, as_text)
                if failed:
                    fault = "a text is too long for a spreadsheet's cell, or the sheet is full"
                    raise OutputError(f"{name}, row {number + 1}: {fault}. Write .csv.")
    return content.getvalue()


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
    with whole_file(path) as stream:
        # NumPy leaves room in the header for the number of rows to grow.
        layout = {"descr": "<f4", "fortran_order": False}
        write_array_header_1_0(stream, layout | {"shape": (0, size)})
        stream.writelines(vector.astype("<f4").tobytes() for _, vector in counted())
        stream.seek(0)
        write_array_header_1_0(stream, layout | {"shape": (count, size)})
    return count
