"""Each assignment's students, and their drafts."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from nea_disco.app.intake.hand_ins import HandIn
from nea_disco.app.store.assignments import LeftOut
from nea_disco.app.store.database import Database, inserted
from nea_disco.app.store.records import FEEDBACK, Corrections, StudentRecord, draft_of, stored_document
from nea_disco.errors import InputError
from nea_disco.feedback.essay import Feedback

_DRAFTS = """SELECT essays.*, CAST(comment AS TEXT) AS comment_text, CAST(name AS TEXT) AS name
    FROM essays JOIN students ON students.id = essays.student"""
_OWNER = "(SELECT student FROM essays WHERE id = ?)"
_LAST_PLACE = "(SELECT coalesce(max(place), 0) FROM essays)"
_WITHOUT_DRAFTS = "DELETE FROM students WHERE NOT EXISTS (SELECT 1 FROM essays WHERE student = students.id)"


@dataclass(eq=False)
class NewStudent:
    """If the name is taken, a number is put after it."""

    name: str


class Scored(NamedTuple):
    draft: int
    feedback: Feedback
    signature: bytes


class Students:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, assignment: int) -> list[StudentRecord]:
        """In the order that they were added."""
        found: dict[int, StudentRecord] = {}
        for row in self._database.rows(f"{_DRAFTS} WHERE assignment = ? ORDER BY student, place", assignment):
            student = found.setdefault(row["student"], StudentRecord(row["student"], row["name"], []))
            student.drafts.append(draft_of(row))
        return list(found.values())

    def assignment_of(self, draft: int) -> int:
        return int(self._database.one("essay", f"SELECT assignment FROM students WHERE id = {_OWNER}", draft)[0])

    def add_drafts(
        self, assignment: int, drafts: Sequence[tuple[int | NewStudent, HandIn]], left_out: Sequence[LeftOut] = ()
    ) -> None:
        """All or none. Each is its student's next draft, and waits to be scored."""
        insert = f"""INSERT INTO essays (student, place, source, writer, platform_id, document)
            VALUES (?, {_LAST_PLACE} + 1, ?, ?, ?, ?)"""
        with self._database.transaction() as connection:
            added = [(assignment, hand_in.source) for _, hand_in in drafts]
            connection.executemany("DELETE FROM left_out WHERE assignment = ? AND source = ?", added)
            new = _add_students(connection, assignment, (one for one, _ in drafts if isinstance(one, NewStudent)))
            for student, hand_in in drafts:
                number = new[student] if isinstance(student, NewStudent) else student
                connection.execute(insert, [number, hand_in.source, *hand_in.writer, stored_document(hand_in.document)])
            _note_left_out(connection, assignment, left_out)

    def set_feedback(self, found: Iterable[Scored], fingerprint: str, revision: int) -> None:
        query = "UPDATE essays SET feedback = ?, signature = ?, fingerprint = ?, revision = ? WHERE id = ?"
        rows = [
            (FEEDBACK.dump_json(feedback).decode(), signature, fingerprint, revision, draft)
            for draft, feedback, signature in found
        ]
        with self._database.transaction() as connection:
            connection.executemany(query, rows)

    def correct(self, draft: int, corrections: Corrections) -> None:
        query = "UPDATE essays SET overrides = ?, comment = ?, hidden = ? WHERE id = ?"
        values = json.dumps(corrections.overrides), corrections.comment, json.dumps(corrections.hidden)
        self._database.update_one("essay", query, *values, draft)

    def set_released(self, draft: int, released: bool) -> None:
        self._database.update_one("essay", "UPDATE essays SET released = ? WHERE id = ?", released, draft)

    def rename(self, assignment: int, student: int, name: str) -> None:
        if self._database.rows(
            "SELECT 1 FROM students WHERE assignment = ? AND name = ? AND id != ?", assignment, name, student
        ):
            raise InputError(f"Another student is called {name}. If they are the same person, merge the two.")
        self._database.rows("UPDATE students SET name = ? WHERE id = ?", name, student)

    def move(self, assignment: int, drafts: Sequence[int], to: int | NewStudent) -> None:
        """Each keeps its corrections, and its place in the order of handing in."""
        with self._database.transaction() as connection:
            student = _add_students(connection, assignment, [to])[to] if isinstance(to, NewStudent) else to
            connection.executemany("UPDATE essays SET student = ? WHERE id = ?", [(student, one) for one in drafts])
            connection.execute(_WITHOUT_DRAFTS)

    def make_latest(self, draft: int) -> None:
        self._database.update_one("essay", f"UPDATE essays SET place = {_LAST_PLACE} + 1 WHERE id = ?", draft)

    def delete_drafts(self, assignment: int, drafts: Sequence[int], left_out: Sequence[LeftOut] = ()) -> None:
        """A student goes with their last draft."""
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM essays WHERE id = ?", [(one,) for one in drafts])
            connection.execute(_WITHOUT_DRAFTS)
            _note_left_out(connection, assignment, left_out)


def _add_students(
    connection: sqlite3.Connection, assignment: int, students: Iterable[NewStudent]
) -> dict[NewStudent, int]:
    taken = {row["name"] for row in connection.execute("SELECT name FROM students WHERE assignment = ?", [assignment])}
    query = "INSERT INTO students (assignment, name) VALUES (?, ?)"
    numbers = {}
    for student in dict.fromkeys(students):
        name = student.name
        if name in taken:
            name = next(numbered for number in count(2) if (numbered := f"{name} ({number})") not in taken)
        taken.add(name)
        numbers[student] = inserted(connection, query, assignment, name)
    return numbers


def _note_left_out(connection: sqlite3.Connection, assignment: int, left_out: Sequence[LeftOut]) -> None:
    connection.executemany("INSERT OR IGNORE INTO left_out VALUES (?, ?, ?)", [(assignment, *one) for one in left_out])
