"""A table of scores or prompts, joined to the essays by a column that both have."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nea_disco.errors import InputError, argument
from nea_disco.io.folders import is_document
from nea_disco.io.output.writing import unguarded
from nea_disco.io.tables import names
from nea_disco.io.tables.table import Table


@dataclass(frozen=True)
class Joined:
    """`rows` lists the table's rows for each id, which is the value of the column that it is joined on."""

    table: Table
    rows: dict[str, list[int]]

    @classmethod
    def on(cls, table: Table, column: int) -> "Joined":
        rows = defaultdict(list)
        for row, name in enumerate(table.cells(column)):
            rows[id_key(name)].append(row)
        return cls(table, dict(rows))

    def cells(self, column: int, ids: Sequence[str]) -> list[str]:
        """Each id's cell, or "" if it has no row."""
        found = []
        for name in ids:
            rows = self.rows.get(id_key(name), [])
            faulty = [row for row in rows if row in self.table.faults]
            if faulty:
                raise InputError(f"{self.table.place(faulty[0])}: {self.table.faults[faulty[0]]}")
            cells = {self.table.rows[row][column] for row in rows} - {""}
            if len(cells) > 1:
                raise InputError(
                    f'{self.table.place(rows[-1], column)}: the id "{name}" is repeated, with another value. Keep one.'
                )
            found.append(cells.pop() if cells else "")
        return found


def id_key(name: str) -> str:
    """Ids match as typed, but for spaces around them, their Unicode form, a document's suffix, and our CSV's guard."""
    name = unicodedata.normalize("NFC", unguarded(name).strip())
    return name.rpartition(".")[0] if is_document(name) else name


def _id_column(table: Table, given: str | None) -> int | None:
    column = table.find(given) if given else None
    return table.id_column() if column is None else column


def joined_by_id(table: Table, id_column: str | None) -> Joined:
    column = _id_column(table, id_column)
    if column is None:
        raise table.lacks(id_column or "essay_id", "It needs the essays' ids: name their column with --id-column.")
    return Joined.on(table, column)


def joined_prompts(
    table: Table,
    ids: Sequence[str] | None,
    find: Callable[[names.Names], list[str] | None],
    id_column: str | None,
    prompt_column: str | None,
) -> list[str]:
    """Each essay's prompt, from a `table` of prompts. `find` gives the essays' cells of a column that they have.

    Of the columns that both share, the join is on the one that gives the most essays exactly one prompt.
    """
    roles = [*names.PROMPT, ["text"]]
    named = None if prompt_column is None else table.column(prompt_column, f"Check {argument('prompt_column')}.")
    candidates = [(_id_column(table, id_column), ids), (table.role(names.PROMPT_ID), find(names.PROMPT_ID))]
    candidates += [(column, find([[title]])) for column, title in enumerate(table.header) if title]
    best = None
    for column, keys in candidates:
        others = (other for group in roles for other in table.named(*group) if other != column)
        text = next(others, None) if named is None else named
        if column is None or keys is None or text is None or text == column:
            continue
        joined = Joined.on(table, column)
        counts = {name: len({table.rows[row][text] for row in rows} - {""}) for name, rows in joined.rows.items()}
        matched = sum(counts.get(id_key(name)) == 1 for name in keys)
        if best is None or matched > best[0]:
            best = matched, joined, text, keys
    if best is None:
        if named is None and table.role(roles) is None:
            raise table.lacks("prompt", f"Name the column of prompts with {argument('prompt_column')}.")
        advice = "Give both a column of the same name, such as prompt_id."
        raise InputError(f"{table.path}: it shares no column with the essays. Its own are {table.listed()}.", advice)
    _, joined, text, keys = best
    return joined.cells(text, keys)
