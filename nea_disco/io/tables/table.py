"""A table of any format, as text under a header."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

from nea_disco.config import PathLike
from nea_disco.errors import InputError, NeaDiscoError, argument
from nea_disco.io import limits
from nea_disco.io.encodings import Encodings
from nea_disco.io.tables.formats import grid_of
from nea_disco.io.tables.grid import Grid, Row
from nea_disco.io.tables.names import ID, PROMPT, TEXT, Names, header_merit, key
from nea_disco.io.tables.records import frame_grid
from nea_disco.progress import log
from nea_disco.text.layout import FINISHED

if TYPE_CHECKING:
    import pandas as pd

Readable: TypeAlias = "PathLike | pd.DataFrame | NamedFrame"

_PART_CHARACTERS = 4_000_000
_PART_ROWS = 4096
_SHOWN_LETTERS = 60
_LONGEST_LABEL = 50


@dataclass(frozen=True)
class NamedFrame:
    """A DataFrame with the name by which messages call it, as they call a file by its path."""

    name: str
    frame: "pd.DataFrame"

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Table:
    """The cells as typed. `numbers` are the rows as the user sees them, and `faults` says why some cannot be used."""

    path: str
    form: str
    unit: str
    header: list[str]
    index: str | None = None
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

    def titles(self, name: str) -> list[str]:
        """Those that this is the name of, in full or cut short as errors list it."""
        whole = [self.header[column] for column in self.named(name)]
        return whole or [title for title in self.header if key(_shown(title)) == key(name)]

    def find(self, name: str) -> int | None:
        """By its name, or by its number from 1."""
        titles = self.titles(name)
        columns = [column for column, title in enumerate(self.header) if title in titles]
        if not columns and name in map(str, range(1, len(self.header) + 1)):
            return int(name) - 1
        if len(columns) > 1:
            columns = [column for column in columns if self.header[column] == name]
            if len(columns) != 1:
                raise InputError(f'{self.path}: more than one column is named "{name}". Give its number, from 1.')
        return columns[0] if columns else None

    def column(self, name: str, advice: str) -> int:
        column = self.find(name)
        if column is None:
            raise self.lacks(name, advice)
        return column

    def lacks(self, name: str, advice: str, setting: str = "") -> InputError:
        return InputError(f'{self.path}: no column "{name}". The columns are {self.listed()}.', advice, setting)

    def unclear(self, columns: Sequence[int], flag: str | None) -> InputError:
        advice = f"Choose one with {flag}, or rename the others." if flag else "Rename all but one."
        return InputError(f"{self.path}: more than one column could be meant: {self.listed(columns)}.", advice)

    def role(self, names: Names, given: str | None = None, flag: str | None = None) -> int | None:
        """The column that was `given` by `flag`, or else the one with a usual name."""
        if given is not None:
            return self.column(given, f"Check {flag}.")
        columns = next(filter(None, (self.named(*group) for group in names)), [])
        if len(columns) > 1:
            raise self.unclear(columns, flag)
        return columns[0] if columns else None

    def id_column(self, given: str | None = None) -> int | None:
        column = self.role(ID, given, argument("id_column"))
        return self.header.index(self.index) if column is None and self.index and self.index in self.header else column

    def listed(self, columns: Sequence[int] | None = None) -> str:
        titles = self.header if columns is None else [self.header[column] for column in columns]
        return ", ".join(f'"{_shown(title)}"' for title in titles[:40] if title.strip())


def _shown(title: str) -> str:
    return " ".join(title.split())[:_SHOWN_LETTERS]


def header_of(path: PathLike, wanted: Sequence[str], sheet: str | None, encoding: str | None = None) -> Table:
    """A table without its rows. What there is to say of the file is left for when it is read."""
    header = []
    was_disabled = log.disabled
    log.disabled = True
    try:
        with suppress(NeaDiscoError):
            header = grid_of(path, wanted, sheet, True, Encodings(encoding)).header
    finally:
        log.disabled = was_disabled
    return Table(str(path), "", "", [title.strip() for title in header])


def table_parts(
    source: Readable,
    wanted: Sequence[str] = (),
    sheet: str | None = None,
    or_documents: bool = True,
    encoding: str | None = None,
) -> Iterator[Table]:
    """Some thousand rows at a time, so that a long file need not be held whole. `wanted` helps to find the header."""
    encodings = Encodings(encoding)
    if isinstance(source, str | os.PathLike):
        name = "standard input" if str(source) == "-" else str(source)
        grid = grid_of(source, wanted, sheet, or_documents, encodings)
    elif isinstance(source, NamedFrame):
        name = source.name
        grid = frame_grid(source.frame)
    else:
        name = "the DataFrame"
        grid = frame_grid(source)
    if len(grid.header) > limits.COLUMNS:
        raise InputError(f"{name}: more than the limit of {limits.COLUMNS:,} columns.")
    part = Table(name, grid.form, grid.unit, [title.strip() for title in grid.header], grid.index)
    size = 0
    width = len(part.header)
    short = list[int]()
    named_width = max((column + 1 for column, title in enumerate(part.header) if title), default=0)
    for number, cells in _records(grid, name):
        if size >= _PART_CHARACTERS or len(part.rows) >= _PART_ROWS:
            yield part
            part = replace(part, rows=[], numbers=[], faults={})
            size = 0
        if len(cells) < named_width and _leaves_off_unused_cells(part.header, cells, wanted):
            short.append(number)
        elif len(cells) < named_width or "".join(cells[width:]).strip():
            advice = "Put each essay in double quotes, and fill up the row."
            part.faults[len(part.rows)] = f"{len(cells)} cells under a header of {width}. {advice}"
            if part.rows and short[-1:] == part.numbers[-1:] and len(cells) < named_width:
                part.faults[len(part.rows) - 1] = f"this row seems to run on into the next. {advice}"
        part.rows.append(cells[:width] + [""] * (width - len(cells)))
        part.numbers.append(number)
        size += sum(map(len, cells)) + width
    if not part.rows and isinstance(source, str | os.PathLike):
        raise InputError(f"{name}: no essays found. A table needs a header row, and then one row an essay.")
    ends_in_prose = short[-1:] == part.numbers[-1:] != [] and _holds_prose(part.header[len(cells) - 1], wanted)
    if ends_in_prose and not FINISHED.search(cells[-1]):
        part.faults[len(part.rows) - 1] = f"{len(cells)} cells under a header of {width}. The file seems cut off."
    if short:
        log.warning(f"{name}, {grid.unit} {short[0]}: {len(short):,} rows lack their last cells, which count as empty.")
    encodings.warn()
    yield part


def _leaves_off_unused_cells(header: list[str], cells: list[str], wanted: Sequence[str]) -> bool:
    """If not, it may be a piece of an unquoted essay, or its cells may have slipped into other columns."""
    if len(cells) < 2 or header_merit(header[len(cells) :], wanted)[0]:
        return False
    longest = max(range(len(cells)), key=lambda column: len(cells[column]))
    is_label = len(cells[longest]) <= _LONGEST_LABEL and not FINISHED.search(cells[longest])
    return is_label or _holds_prose(header[longest], wanted)


def _holds_prose(title: str, wanted: Sequence[str]) -> bool:
    return key(title) in map(key, chain(*TEXT, *PROMPT, wanted))


def read_table(
    source: Readable,
    wanted: Sequence[str] = (),
    sheet: str | None = None,
    or_documents: bool = True,
    encoding: str | None = None,
) -> Table:
    return whole_of(table_parts(source, wanted, sheet, or_documents, encoding))


def whole_of(parts: Iterable[Table]) -> Table:
    whole, *others = parts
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
