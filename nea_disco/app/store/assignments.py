"""The assignments, and the files that were left out of each."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import TypeAdapter

from nea_disco.app.store.database import Database, parsed
from nea_disco.feedback.essay import Trait
from nea_disco.feedback.settings import Settings

_TRAITS = TypeAdapter(list[Trait])
_SETTINGS = TypeAdapter(Settings)
_SELECT = """SELECT *, (SELECT count(*) FROM students WHERE assignment = assignments.id) AS students
    FROM assignments"""


@dataclass(frozen=True)
class Assignment:
    """Its `revision` rises whenever its essays must be scored again. `kept_traits` are those of a deleted scorer."""

    id: int
    name: str
    prompt: str
    model: str
    created: str
    students: int
    revision: int
    kept_traits: Sequence[Trait]
    settings: Settings

    @property
    def link(self) -> str:
        return f"/assignments/{self.id}"


class LeftOut(NamedTuple):
    """A file or a row that was handed in and not added. The `reason` is a sentence that names it."""

    source: str
    reason: str


class Assignments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Assignment]:
        return list(map(_assignment, self._database.rows(f"{_SELECT} ORDER BY id DESC")))

    def get(self, number: int) -> Assignment:
        return _assignment(self._database.one("assignment", f"{_SELECT} WHERE id = ?", number))

    def with_drafts_waiting(self) -> list[int]:
        query = """SELECT DISTINCT assignment FROM essays JOIN students ON students.id = student
            JOIN assignments ON assignments.id = assignment WHERE essays.revision IS NOT assignments.revision"""
        return [row["assignment"] for row in self._database.rows(query)]

    def add(self, name: str, prompt: str, model: str) -> Assignment:
        query = "INSERT INTO assignments (name, prompt, model) VALUES (?, ?, ?)"
        return self.get(self._database.insert(query, name, prompt, model))

    def edit(self, number: int, *, name: str, prompt: str, model: str) -> None:
        query = """UPDATE assignments SET revision = revision + (prompt != ?2 OR model != ?3),
            name = ?1, prompt = ?2, model = ?3 WHERE id = ?4"""
        self._database.rows(query, name, prompt, model, number)

    def set_settings(self, number: int, settings: Settings) -> None:
        self._database.rows(
            "UPDATE assignments SET settings = ? WHERE id = ?", _SETTINGS.dump_json(settings).decode(), number
        )

    def revise(self, number: int) -> None:
        self._database.rows("UPDATE assignments SET revision = revision + 1 WHERE id = ?", number)

    def keep_traits(self, model: str, traits: Sequence[Trait]) -> None:
        stored = _TRAITS.dump_json(list(traits)).decode()
        self._database.rows("UPDATE assignments SET kept_traits = ? WHERE model = ?", stored, model)

    def delete(self, number: int) -> None:
        self._database.rows("DELETE FROM assignments WHERE id = ?", number)

    def left_out(self, number: int) -> list[str]:
        query = "SELECT reason FROM left_out WHERE assignment = ? ORDER BY rowid"
        return [row["reason"] for row in self._database.rows(query, number)]

    def clear_left_out(self, number: int) -> None:
        self._database.rows("DELETE FROM left_out WHERE assignment = ?", number)


def _assignment(row: sqlite3.Row) -> Assignment:
    cells = dict(row)
    cells["kept_traits"] = parsed(_TRAITS, row["kept_traits"]) or ()
    cells["settings"] = parsed(_SETTINGS, row["settings"]) or Settings()
    return Assignment(**cells)
