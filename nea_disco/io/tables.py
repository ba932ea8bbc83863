"""A table of any format, as text under a header."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeAlias

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io import limits
from nea_disco.io.formats import grid_of
from nea_disco.io.grid import Grid, Row
from nea_disco.io.names import Names, key
from nea_disco.io.records import frame_grid

if TYPE_CHECKING:
    import pandas as pd

Readable: TypeAlias = "PathLike | pd.DataFrame"

_PART_CHARACTERS, _PART_ROWS = 4_000_000, 4096


@dataclass(frozen=True)
class Table:
    """The cells as typed. `numbers` are the rows as the user sees them, and `faults` says why some cannot be used."""

    path: str
    form: str
    unit: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)

    def place(self, row: int, column: int | None = None) -> str:
        if self.unit == "file":
            return "/".join(filter(None, (self.path, self.rows[row][-1])))
        place = f"{self.path}, {self.unit} {self.numbers[row]}"
        return place if column is None else f'{place}, column "{self.header[column]}"'

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def named(self, *names: str) -> list[int]:
        """The columns with any of these names, whatever their case and spacing."""
        keys = set(map(key, names))
        return [column for column, title in enumerate(self.header) if key(title) in keys]

    def find(self, name: str) -> int | None:
        columns = self.named(name)
        if len(columns) > 1:
            columns = [column for column in columns if self.header[column] == name]
            if len(columns) != 1:
                raise InputError(f'{self.path}: more than one column is named "{name}". Rename all but one.')
        return columns[0] if columns else None

    def column(self, name: str, advice: str) -> int:
        if (column := self.find(name)) is None:
            raise self.lacks(name, advice)
        return column

    def lacks(self, name: str, advice: str) -> InputError:
        return InputError(f'{self.path}: no column "{name}". The columns are {self.listed()}. {advice}')

    def role(self, names: Names, given: str | None = None, flag: str | None = None) -> int | None:
        """The column that was `given` by `flag`, or else the one with a usual name."""
        if given is not None:
            return self.column(given, f"Check {flag}.")
        columns = next(filter(None, (self.named(*group) for group in names)), [])
        if len(columns) > 1:
            advice = f"Choose one with {flag}, or rename the others." if flag else "Rename all but one."
            raise InputError(f"{self.path}: more than one column could be meant: {self.listed(columns)}. {advice}")
        return columns[0] if columns else None

    def listed(self, columns: Sequence[int] | None = None) -> str:
        titles = self.header if columns is None else [self.header[column] for column in columns]
        return ", ".join(f'"{title[:60]}"' for title in titles[:40] if title.strip())


def table_parts(
    source: Readable, wanted: Sequence[str] = (), sheet: str | None = None, or_documents: bool = True
) -> Iterator[Table]:
    """Some thousand rows at a time, so that a file of any size fits in memory. `wanted` helps to find the header."""
    if isinstance(source, str | os.PathLike):
        name = "standard input" if str(source) == "-" else str(source)
        grid = grid_of(source, wanted, sheet, or_documents)
    else:
        name, grid = "the DataFrame", frame_grid(source)
    if len(grid.header) > limits.COLUMNS:
        raise InputError(f"{name}: more than the limit of {limits.COLUMNS:,} columns.")
    part, size = Table(name, grid.form, grid.unit, [title.strip() for title in grid.header]), 0
    width = len(part.header)
    named_width = max((column + 1 for column, title in enumerate(part.header) if title), default=0)
    for number, cells in _records(grid, name):
        if size >= _PART_CHARACTERS or len(part.rows) >= _PART_ROWS:
            yield part
            part, size = replace(part, rows=[], numbers=[], faults={}), 0
        if len(cells) < named_width or "".join(cells[width:]).strip():
            advice = "Put each essay in double quotes, and fill up the row."
            part.faults[len(part.rows)] = f"{len(cells)} cells under a header of {width}. {advice}"
        part.rows.append(cells[:width] + [""] * (width - len(cells)))
        part.numbers.append(number)
        size += sum(map(len, cells)) + width
    if not part.rows and isinstance(source, str | os.PathLike):
        raise InputError(f"{name}: no essays found. A table needs a header row, and then one row an essay.")
    yield part


def read_table(
    source: Readable, wanted: Sequence[str] = (), sheet: str | None = None, or_documents: bool = True
) -> Table:
    """All the parts as one."""
    whole, *others = table_parts(source, wanted, sheet, or_documents)
    for part in others:
        whole.faults.update({len(whole.rows) + row: fault for row, fault in part.faults.items()})
        whole.rows.extend(part.rows)
        whole.numbers.extend(part.numbers)
    return whole


def _records(grid: Grid, name: str) -> Iterator[Row]:
    """Without blank rows and repeats of the header. But a gap within the only column is an empty essay."""
    last = None
    for number, cells in grid.rows:
        if number > limits.ROWS:
            raise InputError(f"{name}: more than the limit of {limits.ROWS:,} rows. Split the file.")
        if len(grid.header) == 1 and grid.drawn:
            if cells:
                yield from ((blank, [""]) for blank in range((last or number) + 1, number))
                last = number
                yield number, cells
        elif not grid.drawn or (cells != grid.header and "".join(cells).strip()):
            yield number, cells
