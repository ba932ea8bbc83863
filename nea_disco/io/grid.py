"""What every format of table is read into: numbered rows of text."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from nea_disco.io.names import header_merit

Row = tuple[int, list[str]]

ROWS_ABOVE_HEADER = 50


class Unusable(str):
    """A cell that holds neither text nor a number, such as a list. As a string it says why."""


@dataclass(frozen=True)
class Grid:
    """`form` describes the file to the user, and `unit` is what its rows are numbered in.

    In a `drawn` grid, rows may be left blank for the look of it. In any other, every row is a record.
    """

    form: str
    header: list[str]
    rows: Iterator[Row]
    unit: str = "row"
    drawn: bool = False


def under_header(rows: Iterable[Row], wanted: Sequence[str]) -> tuple[list[str], Iterator[Row]]:
    """The header, and the rows below it. Titles and blank rows may stand above it."""
    rows = iter(rows)
    top = list(islice(rows, ROWS_ABOVE_HEADER))
    filled = [place for place, (_, cells) in enumerate(top) if "".join(cells).strip()]
    if not filled:
        return [], iter(())
    place = max(filled, key=lambda place: header_merit(top[place][1], wanted))
    return top[place][1], chain(top[place + 1 :], rows)


def as_text(value: object) -> str:
    """A typed cell as a person would have typed it. A missing one is empty."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return Unusable("bytes that are not UTF-8 text")
    if isinstance(value, list | tuple | dict | set | np.ndarray):
        return Unusable(f"a list or object, {value!s:.60}")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
