"""CSV and TSV, whatever the separator, and with or without quoting."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import count, islice
from types import ModuleType

from nea_disco.errors import InputError, NeaDiscoError
from nea_disco.io import limits
from nea_disco.io.sources import Source
from nea_disco.io.tables.grid import ROWS_ABOVE_HEADER, Grid, Row, under_header
from nea_disco.io.tables.names import header_merit

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SAMPLE_LINES = 2000
_SAMPLE_CHARACTERS = 2_000_000
_DECLARED = re.compile(r'"?sep=([,;\t|])"?\s*', re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def _own_csv_module() -> ModuleType:
    """A second instance of the parser behind `csv`.

    An essay can be longer than `csv.field_size_limit`, which all threads and our host's code share. Each instance of
    the module has a limit of its own.
    """
    spec = find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.LINE_CHARACTERS)
    return module


_csv = _own_csv_module()


def delimited_grid(source: Source, wanted: Sequence[str]) -> Grid:
    sample = _sample(source.lines())
    declared = _DECLARED.fullmatch(sample[0]) if sample else None
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda one: _merit(sample, one, wanted))
    form = f"{source.encoding} text, separated by {_SEPARATORS[separator]}"
    if separator == "\t" and (unquotes := _line_by_line(source.lines(), wanted)) is not None:
        rows = _split_lines(source.lines(), unquotes)
    else:
        rows = _parsed(source.lines(), separator, source.name)
    return Grid(form, *under_header(islice(rows, bool(declared), None), wanted), drawn=True)


def starts_a_table(source: Source, wanted: Sequence[str]) -> bool:
    """Whether one of the first lines is a row of short names, a usual one among them, and no essay's heading."""
    sample = _sample(source.lines())
    for at, line in enumerate(sample[:10]):
        for separator in "\t,;":
            cells = line.strip().split(separator)
            known, several = header_merit(cells, wanted)
            if several and known > (separator != "\t") and all(len(cell.split()) <= 4 for cell in cells):
                rows = [cells for _, cells in _parsed(sample[at:], separator, source.name, strict=False)]
                return sum(map(bool, max(rows, key=lambda cells: sum(map(len, cells))))) > 1
    return False


def _sample(lines: Iterable[str]) -> list[str]:
    sample = []
    size = 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size = size + len(line)
        if size > _SAMPLE_CHARACTERS:
            break
    return sample


def _merit(sample: list[str], separator: str, wanted: Sequence[str]) -> tuple[float, ...]:
    """The right separator shows known names in the header, and makes the rows as wide as it."""
    top: list[Row] = []
    with suppress(NeaDiscoError):
        top.extend(islice(_parsed(sample, separator, "", strict=False), 2 * ROWS_ABOVE_HEADER))
    header, rows = under_header(top, wanted)
    fits = [len(cells) == len(header) for _, cells in rows if cells]
    fit = sum(fits) / max(len(fits), 1)
    return header_merit(header, wanted)[0], len(header) > 1 and fit > 0.5, fit, len(header)


def _parsed(lines: Iterable[str], separator: str, name: str, strict: bool = True) -> Iterator[Row]:
    reader = _csv.reader(lines, delimiter=separator, strict=strict)
    for number in count(1):
        try:
            row = next(reader, None)
        except _csv.Error as error:
            raise InputError(
                f"{name}, row {number}: this is not valid CSV ({error}). "
                "Put each essay in double quotes, and double the quotes inside it."
            ) from None
        if row is None:
            return
        yield number, row


def _line_by_line(lines: Iterable[str], wanted: Sequence[str]) -> bool | None:
    """None unless every line has the header's tabs, and so is a row. If so, whether its quotes wrap cells.

    In a file with no quoting, such as ASAP's, a CSV parser would join rows from one stray quote to the next.
    """
    header, rows = under_header(_split_lines(lines, unquotes=False), wanted)
    balance = 0
    for _, cells in islice(rows, limits.ROWS):
        if len(cells) != len(header) and "".join(cells).strip():
            return None
        balance += sum(1 if _QUOTED.fullmatch(cell) else -1 for cell in cells if cell.startswith('"'))
    return balance > 0 if len(header) > 1 else None


def _split_lines(lines: Iterable[str], unquotes: bool) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        cells = line.rstrip("\r\n").split("\t")
        if unquotes:
            cells = [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]
        yield number, cells
