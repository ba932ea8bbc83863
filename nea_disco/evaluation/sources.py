"""The essays of the tables that `evaluate` is given. Each may have a row for each rater, in either table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nea_disco.errors import argument
from nea_disco.io.essays import DAMAGED_ID, Essays, Layout
from nea_disco.io.labels.origins import usual_column
from nea_disco.io.labels.ratings import BadRow
from nea_disco.io.problems import Problems
from nea_disco.io.tables import names
from nea_disco.io.tables.joins import id_key
from nea_disco.io.tables.table import Table
from nea_disco.progress import log

_FOOT_ROWS = 3
_NO_TEXT = -1


class Column(NamedTuple):
    table: Table
    number: int

    @property
    def title(self) -> str:
        return self.table.header[self.number]

    @property
    def name(self) -> str:
        """What finds it in its table: its title, or its number if another column has that title too."""
        return self.title if self.table.header.count(self.title) == 1 else str(self.number + 1)


@dataclass(frozen=True)
class Entry:
    """An essay, with its `rows` in the first table and its `joined_rows` in that of --scores."""

    id: str
    rows: list[int]
    joined_rows: Sequence[int] = field(default_factory=list)


class Sources:
    """A column is looked for in the first table, and then in that of --scores."""

    def __init__(self, table: Table, layout: Layout) -> None:
        self.table = table
        self._layout = layout
        self._joined = layout.joined_scores
        self.tables = [table, self._joined.table] if self._joined else [table]
        given = layout.id_column
        is_only_in_joined = given and self._joined and table.find(given) is None
        self._id_column = table.id_column(None if is_only_in_joined else given)
        if self._joined and self._id_column is None:
            raise table.lacks(given or "essay_id", "Joining --scores needs the essays' ids: give --id-column.")
        self.text = self.role(names.TEXT, layout.text_column, "text_column")
        self.writer = self.usual(names.WRITER, layout.writer_column, "writer_column")
        self.prompt = None if layout.prompts else self.usual(names.ANY_PROMPT, layout.prompt_column, "prompt_column")

    def find(self, name: str) -> Column | None:
        return next((Column(table, at) for table in self.tables if (at := table.find(name)) is not None), None)

    def column(self, name: str, advice: str) -> Column:
        found = self.find(name)
        if found is None:
            others = "".join(f"{table.path} has {table.listed()}. " for table in self.tables[1:])
            raise self.table.lacks(name, others + advice)
        return found

    def role(self, usual: names.Names, given: str | None = None, flag: str = "") -> Column | None:
        """The column that was `given` by `flag`, or else the only one with a `usual` name."""
        if given is not None:
            return self.column(given, f"Check {argument(flag)}.")
        found = ((table, table.role(usual, flag=flag and argument(flag))) for table in self.tables)
        return next((Column(table, at) for table, at in found if at is not None), None)

    def usual(self, usual: Sequence[str], given: str | None, flag: str) -> Column | None:
        """The column that was `given` by `flag`, or else the first filled one with a `usual` name."""
        if given is not None:
            return self.find(given) if given == "none" else self.column(given, f"Check {argument(flag)}.")
        found = ((table, usual_column(table, usual, None, flag)) for table in self.tables)
        return next((Column(table, at) for table, at in found if at is not None), None)

    def rater(self, table: Table) -> Column | None:
        """The column that names the raters: that of this table if it has one, or else that of the other."""
        given = self._layout.rater_column
        own = table.role(names.RATER, flag=argument("rater_column")) if given is None else table.find(given)
        if own is not None:
            return Column(table, own)
        return None if given == "none" else self.role(names.RATER, given, "rater_column")

    def rows(self, entry: Entry, table: Table) -> list[int]:
        return entry.rows if table is self.table else list(entry.joined_rows)

    def cells(self, entries: Sequence[Entry], column: Column | None) -> list[str]:
        """Each essay's first filled cell of the column. They are all blank if there is no such column."""
        if column is None:
            return [""] * len(entries)
        table, number = column
        cells = ((table.rows[row][number] for row in self.rows(entry, table)) for entry in entries)
        return [next(filter(str.strip, of_essay), "") for of_essay in cells]

    def prompts(self, entries: Sequence[Entry]) -> list[str]:
        """What tells each essay's prompt from the others."""
        if not self._layout.prompts:
            return self.cells(entries, self.prompt)
        essays = Essays(
            table=self.table,
            layout=self._layout,
            text_column=self.text.number if self.text and self.text.table is self.table else _NO_TEXT,
            id_column=self._id_column,
            ids=[entry.id for entry in entries],
            rows=[entry.rows for entry in entries],
        )
        return essays.prompts()

    def place(self, entry: Entry) -> str:
        return self.table.place(entry.rows[0])

    def entries(self, machine: Sequence[Column], problems: Problems) -> list[Entry]:
        """The essays whose rows are whole, and match. The other rows are added to the `problems`."""
        entries = list(self._merged(machine, problems))
        counts = Counter(id_key(entry.id) for entry in entries)
        sound = []
        for entry in entries:
            try:
                sound.append(self._with_joined_rows(entry, is_unique=counts[id_key(entry.id)] == 1))
            except BadRow as bad:
                problems.bad(bad.args[0], entry.id, bad.args[1])
        if self._joined:
            for name, rows in self._joined.rows.items():
                if name not in counts:
                    problems.unused(
                        self._joined.table.place(rows[0]), name, f"no essay of {self.table.path} has this id"
                    )
        elif self.writer is None and (repeats := sum(count - 1 for name, count in counts.items() if name)):
            log.warning(f"{self.table.path}: {repeats:,} ids are repeated, on rows that count as different essays.")
        return sound

    def _with_joined_rows(self, entry: Entry, is_unique: bool) -> Entry:
        if self._joined and entry.id.strip():
            if not is_unique:
                fault = f'different essays have the id "{entry.id[:60]}", so it cannot join them to --scores'
                raise BadRow(self.table.place(entry.rows[0], self._id_column), fault)
            entry = Entry(entry.id, entry.rows, self._joined.rows.get(id_key(entry.id), []))
        for table in self.tables:
            for row in self.rows(entry, table):
                if row in table.faults:
                    raise BadRow(table.place(row), table.faults[row])
        return entry

    def _merged(self, machine: Sequence[Column], problems: Problems) -> Iterator[Entry]:
        """Rows are of one essay if they agree on its id, prompt and text. A blank cell repeats the id's last one.

        An id that is a writer's, or that a spreadsheet has damaged, can stand for several essays. The machine's scores
        then help to tell them apart, as they do when no column names the raters.
        """
        table = self.table
        rater = self.rater(table)
        has_raters = rater is not None and rater.table is table
        is_by_writer = self.writer is not None and self.writer.table is table and self.writer.number == self._id_column
        telling = [column.number for column in (self.prompt, self.text) if column and column.table is table]
        scores = [column.number for column in machine if column.table is table]
        last_cells: dict[str, list[str]] = {}
        found: dict[tuple[str, ...], Entry] = {}
        for row, cells in enumerate(table.rows):
            name = f"{table.unit} {table.numbers[row]}" if self._id_column is None else cells[self._id_column]
            if row >= len(table.rows) - _FOOT_ROWS and names.is_total([cells[self._id_column or 0]]):
                problems.unused(table.place(row), name, "a row of totals, not an essay")
                continue
            key = id_key(name)
            may_be_shared = is_by_writer or bool(DAMAGED_ID.fullmatch(name))
            compared = telling + scores if may_be_shared or not has_raters else telling
            own = [cells[at].strip() for at in compared]
            last_cells[key] = [cell or last for cell, last in zip(own, last_cells.get(key, own), strict=True)]
            essay = (key, *last_cells[key])
            if not key or essay not in found or (may_be_shared and not has_raters):
                found[essay] = Entry(name, [row])
                yield found[essay]
            elif has_raters:
                found[essay].rows.append(row)
            else:
                fault = f'the id "{name[:60]}" is repeated and no column names a rater (see --rater-column)'
                problems.bad(table.place(row, self._id_column), name, fault)
