"""A table of discourse elements, joined to the essays by id."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from nea_disco.errors import InputError
from nea_disco.io.labels.scales import number
from nea_disco.io.output.writing import unguarded
from nea_disco.io.problems import STRICT, Problems
from nea_disco.io.tables import names
from nea_disco.io.tables.joins import id_key
from nea_disco.io.tables.table import Readable, Table, read_table
from nea_disco.text.elements import DISCOURSE_TYPES, EFFECTIVENESS, Element, types_of

# Each has our name, and then that of Kaggle's copy of PERSUADE.
_COLUMNS: dict[str, names.Names] = {
    "essay_id": names.ID,
    "discourse_type": [["discourse_type"], ["type", "label"]],
    "start": [["start"], ["discourse_start"]],
    "end": [["end"], ["discourse_end"]],
    "text": [["discourse_text"]],
    "effectiveness": [["effectiveness"], ["discourse_effectiveness"]],
    **{level: [[level]] for level in EFFECTIVENESS},
}
_NEEDED = ("essay_id", "discourse_type", "start", "end")
# PERSUADE 2.0 has rows for the text between the elements.
_NO_TYPE = names.key("Unannotated")
# In Kaggle's table, many offsets miss their own text by some characters.
_MOST_DRIFT = 20
_MOST_TYPES = 100


class _BadSpan(Exception):
    """Its argument is the reason."""


class SpanRow(NamedTuple):
    """`essay` is the number of its essay."""

    place: str
    essay: int
    element: Element


def read_spans(
    source: Readable,
    ids: Sequence[str],
    texts: Sequence[str],
    problems: Problems,
    types: Sequence[str] | None = None,
    as_labels: bool = True,
) -> list[SpanRow]:
    """In the table's order, for the essays of these `ids` and raw `texts`. If `types` are given, no other is allowed.

    Unless they are read `as_labels`, the spans stay exactly as they are given, may overlap, and have no effectiveness.
    """
    table = read_table(source, _NEEDED, or_documents=False)
    reader = _Reader(table, ids, texts, types, as_labels)
    rows = []
    for row, cells in enumerate(reader.cells()):
        if as_labels and names.key(cells["discourse_type"]) == _NO_TYPE:
            continue
        try:
            if row in table.faults:
                raise _BadSpan(table.faults[row])
            rows.append(SpanRow(table.place(row), *reader.read(cells)))
        except _BadSpan as bad:
            problems.bad(table.place(row), cells["essay_id"], bad.args[0])
    return _without_overlaps(rows, ids, texts, problems) if as_labels else rows


def read_labels(
    spans: Readable,
    effectiveness: "Readable | None",
    ids: Sequence[str],
    texts: Sequence[str],
    problems: Problems,
    types: Sequence[str] | None = None,
) -> tuple[list[list[Element]], list[list[Element]]]:
    """Each essay's elements, and those that are rated: in the same table, or else in that of `effectiveness`."""
    rows = read_spans(spans, ids, texts, problems, types)
    elements = by_essay(rows, len(ids))
    found = types_of(elements)
    if len(found) > _MOST_TYPES:
        raise InputError(
            f"{spans}: the spans have {len(found):,} types. Check their column, or give {_MOST_TYPES} at most."
        )
    if effectiveness is not None:
        rows = read_spans(effectiveness, ids, texts, problems, types or found)
    rated = [row for row in rows if row.element.probabilities]
    if effectiveness is not None and not rated:
        raise InputError(
            f'{effectiveness}: no span is rated in a column "effectiveness", as one of: {", ".join(EFFECTIVENESS)}.'
        )
    return elements, by_essay(rated, len(ids))


def read_mean_effectiveness(source: Readable) -> dict[str, float]:
    """From 1 to 3, by the `id_key` of each essay that has a rated span. The table needs no offsets."""
    table = read_table(source, ("essay_id", "effectiveness"), or_documents=False)
    ratings = defaultdict(list)
    ids = table.id_column()
    levels = table.role(_COLUMNS["effectiveness"])
    if ids is None or levels is None:
        raise table.lacks("essay_id" if ids is None else "effectiveness", "It needs a row for each rated span.")
    for row, cells in enumerate(table.rows):
        try:
            if row in table.faults:
                raise _BadSpan(table.faults[row])
            rating = _rating(cells[levels].strip())
            if rating:
                ratings[id_key(cells[ids])].append(1 + rating.index(1))
        except _BadSpan as bad:
            STRICT.bad(table.place(row), cells[ids], bad.args[0])
    return {name: fmean(points) for name, points in ratings.items()}


def by_essay(rows: Sequence[SpanRow], count: int) -> list[list[Element]]:
    """For each of so many essays, its elements in the order of the rows."""
    elements: list[list[Element]] = [[] for _ in range(count)]
    for row in rows:
        elements[row.essay].append(row.element)
    return elements


@dataclass
class _Reader:
    table: Table
    ids: Sequence[str]
    texts: Sequence[str]
    types: Sequence[str] | None
    as_labels: bool
    essays: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        self.spellings = {names.key(name): name for name in self.types or DISCOURSE_TYPES}
        for essay, name in enumerate(self.ids):
            self.essays[id_key(name)].append(essay)

    def cells(self) -> Iterator[dict[str, str]]:
        """Each row's, by our names. A column that the table lacks has empty ones."""
        columns = {name: self.table.role(role) for name, role in _COLUMNS.items()}
        missing = [name for name in _NEEDED if columns[name] is None]
        if missing:
            raise self.table.lacks(missing[0], f"A table of spans needs: {', '.join(_NEEDED)}.")
        return (
            {name: "" if at is None else row[at].strip() for name, at in columns.items()} for row in self.table.rows
        )

    def read(self, cells: dict[str, str]) -> tuple[int, Element]:
        name = cells["essay_id"]
        essays = self.essays.get(id_key(name), [])
        if len(essays) != 1:
            raise _BadSpan(f'{"more than one" if essays else "no"} essay has the id "{name[:60]}"')
        text = self.texts[essays[0]]
        start = _offset("start", cells)
        end = _offset("end", cells)
        if self.as_labels and cells["text"]:
            start, end = _located(cells["text"], text, start, end)
        if start < 0 or max(start, end) > len(text):
            raise _BadSpan(f'the span from {start} to {end} is outside essay "{name[:60]}", of {len(text)} characters')
        if not text[start:end].strip():
            raise _BadSpan(f"the span from {start} to {end} holds no text")
        rating = (_rating(cells["effectiveness"]) or _soft_rating(cells)) if self.as_labels else ()
        return essays[0], Element(self._type(unguarded(cells["discourse_type"])), start, end, rating)

    def _type(self, cell: str) -> str:
        """As it was first spelt, whatever its case and spacing."""
        if not names.key(cell):
            raise _BadSpan("the span has no type")
        if self.types and names.key(cell) not in self.spellings:
            raise _BadSpan(f'the type "{cell[:60]}" is none of: {", ".join(self.types)}')
        return self.spellings.setdefault(names.key(cell), cell)


def _offset(column: str, cells: dict[str, str]) -> int:
    value = number(cells[column])
    if value is None or not value.is_integer():
        raise _BadSpan(f'the {column} "{cells[column][:40]}" is not a whole number')
    return int(value)


def _rating(cell: str) -> tuple[float, ...]:
    rating = tuple(float(names.key(cell) == names.key(level)) for level in EFFECTIVENESS)
    if cell and not any(rating):
        raise _BadSpan(f'the effectiveness "{cell[:40]}" is none of: {", ".join(EFFECTIVENESS)}')
    return rating if cell else ()


def _soft_rating(cells: dict[str, str]) -> tuple[float, ...]:
    """From a column for each level, with its probability or its count of raters."""
    given = [cells[level] for level in EFFECTIVENESS]
    if not any(given):
        return ()
    shares = [value for cell in given if (value := number(cell or "0")) is not None and value >= 0]
    if len(shares) < len(given) or not sum(shares):
        raise _BadSpan(f"{', '.join(EFFECTIVENESS)} must be probabilities or counts, and are: {', '.join(given)[:60]}")
    return tuple(share / sum(shares) for share in shares)


def _located(quoted: str, text: str, start: int, end: int) -> tuple[int, int]:
    """Where the quoted words stand, if that is near these offsets. Windows line ends may have moved them too."""
    if text[start:end].strip() == quoted:
        return start, end
    room = _MOST_DRIFT + text.count("\r")
    pattern = re.compile(r"\s*".join(map(re.escape, quoted.split())))
    near = (match.span() for match in pattern.finditer(text, min(max(start - room, 0), len(text))))
    spans = [span for span in near if abs(span[0] - start) <= room and abs(span[1] - end) <= room]
    return min(spans, key=lambda span: abs(span[0] - start), default=(start, end))


def _without_overlaps(
    rows: list[SpanRow], ids: Sequence[str], texts: Sequence[str], problems: Problems
) -> list[SpanRow]:
    """By essay, and in the order of its text. White space may be shared."""
    kept: list[SpanRow] = []
    for row in sorted(rows, key=lambda row: (row.essay, row.element.start)):
        if kept and kept[-1].essay == row.essay and texts[row.essay][row.element.start : kept[-1].element.end].strip():
            problems.bad(row.place, ids[row.essay], f"the span overlaps that of {kept[-1].place.rpartition(', ')[2]}")
        else:
            kept.append(row)
    return kept
