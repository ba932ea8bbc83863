"""CSV in and out."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import IO

from nea_disco.errors import NeaDiscoError
from nea_disco.files import PathLike, text_lines, whole_file

_LONGEST_CELL = 2**31 - 1
_PART_CHARACTERS, _PART_ROWS = 4_000_000, 4096
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


@dataclass(frozen=True)
class Table:
    """The cells of a file, as typed. `numbers` are the rows as a spreadsheet shows them: the header is row 1."""

    path: str
    header: list[str]
    rows: list[list[str]]
    numbers: list[int]

    def place(self, row: int) -> str:
        return f"{self.path}, row {self.numbers[row]}"

    def find(self, *names: str) -> list[str] | None:
        """The cells under the first of these names that the header holds, whatever its case and spacing."""
        header = list(map(_key, self.header))
        for name in map(_key, names):
            if header.count(name) > 1:
                raise NeaDiscoError(f'{self.path}: more than one column is named "{name}". Rename all but one.')
            if name in header:
                position = header.index(name)
                return [row[position] for row in self.rows]
        return None

    def column(self, *names: str, advice: str = "Check the name.") -> list[str]:
        cells = self.find(*names)
        if cells is None:
            found = ", ".join(f'"{title[:60]}"' for title in self.header[:30])
            raise NeaDiscoError(f'{self.path}: no column "{names[0]}". The columns are {found}. {advice}')
        return cells


def table_parts(path: PathLike) -> Iterator[Table]:
    """A comma-separated file with a header, some thousand essays at a time, so that any size fits in memory."""
    records = _records(path)
    _, header = next(records, (0, []))
    part, size = Table(str(path), header, [], []), 0
    for number, row in records:
        if size >= _PART_CHARACTERS or len(part.rows) >= _PART_ROWS:
            yield part
            part, size = Table(str(path), header, [], []), 0
        part.rows.append(row)
        part.numbers.append(number)
        size += sum(map(len, row))
        if len(row) != len(header):
            raise NeaDiscoError(
                f"{part.place(-1)}: {len(row)} cells under a header of {len(header)}. "
                "Separate cells by commas, and put each essay in double quotes."
            )
    if not part.rows:
        raise NeaDiscoError(f"{path}: no essays found. The file needs a header row, then one row an essay.")
    yield part


def read_table(path: PathLike) -> Table:
    """All the parts as one."""
    whole, *others = table_parts(path)
    for part in others:
        whole.rows.extend(part.rows)
        whole.numbers.extend(part.numbers)
    return whole


def _records(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows. Blank lines are passed over, unless they are cells of the only column with a row below."""
    reader, width, last = csv.reader(text_lines(path), strict=True), 0, 0
    for number in count(1):
        # The limit belongs to the whole process, so it is lifted only while a row is read.
        limit = csv.field_size_limit(_LONGEST_CELL)
        try:
            row = next(reader, None)
        except csv.Error as error:
            raise NeaDiscoError(
                f"{path}, row {number}: this is not valid CSV ({error}). "
                "Separate cells by commas, put each essay in double quotes, and double the quotes inside it."
            ) from None
        finally:
            csv.field_size_limit(limit)
        if row is None:
            return
        if not width and len(row) == 1 and (other := re.search("[;\t]", row[0])):
            separator = "semicolons" if other[0] == ";" else "tabs"
            raise NeaDiscoError(f"{path}: the header is separated by {separator}. Save the file with commas.")
        if len(row) > 1 or "".join(row).strip() or (row and width == 1):
            if width == 1:
                yield from ((blank, [""]) for blank in range(last + 1, number))
            width, last = width or len(row), number
            yield number, row


def print_table(stream: IO[str], header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV in which no text can be taken for a formula."""
    writer = csv.writer(stream)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with whole_file(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        print_table(stream, header, rows)


def _key(title: str) -> str:
    return "_".join(title.casefold().split())


def _inert(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
