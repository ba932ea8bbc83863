"""A table of scores or prompts, joined to the essays by id."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from nea_disco.errors import InputError
from nea_disco.io.folders import is_document
from nea_disco.io.output.writing import unguarded
from nea_disco.io.tables import names
from nea_disco.io.tables.table import Readable, Table, read_table


@dataclass(frozen=True)
class Joined:
    """`rows` lists the table's rows for each id. The ids are those of essays or, if `by_prompt`, of prompts."""

    table: Table
    rows: dict[str, list[int]]
    by_prompt: bool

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


def read_joined(
    source: Readable, wanted: Sequence[str], id_column: str | None, sheet: str | None, may_be_by_prompt: bool
) -> Joined:
    table = read_table(source, wanted, sheet, or_documents=False)
    column = table.find(id_column) if id_column else None
    column = table.id_column() if column is None else column
    by_prompt = column is None and may_be_by_prompt
    if by_prompt:
        column = table.role(names.PROMPT_ID)
    if column is None:
        raise table.lacks(id_column or "essay_id", "It needs the essays' ids: name their column with --id-column.")
    rows = defaultdict(list)
    for row, name in enumerate(table.cells(column)):
        rows[id_key(name)].append(row)
    return Joined(table, dict(rows), by_prompt)
