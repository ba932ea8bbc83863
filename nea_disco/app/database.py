"""The workspace's SQLite database. Whatever a method has returned from is on the disk."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from nea_disco.errors import NeaDiscoError, OutputError
from nea_disco.feedback.essay import Feedback
from nea_disco.feedback.overview import Student

# Each takes the schema from one version to the next. Released ones must stay as they are.
MIGRATIONS = (
    """
    CREATE TABLE assignments (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, prompt TEXT NOT NULL, model TEXT NOT NULL,
        created TEXT NOT NULL DEFAULT CURRENT_DATE
    );
    CREATE TABLE essays (
        id INTEGER PRIMARY KEY AUTOINCREMENT, assignment INTEGER NOT NULL REFERENCES assignments ON DELETE CASCADE,
        student TEXT NOT NULL, feedback TEXT NOT NULL, signature BLOB NOT NULL,
        overrides TEXT NOT NULL DEFAULT '{}', comment TEXT NOT NULL DEFAULT '', hidden TEXT NOT NULL DEFAULT '[]'
    );
    CREATE INDEX essays_of_assignment ON essays (assignment);
    CREATE TABLE scorers (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, flags TEXT NOT NULL,
        state TEXT NOT NULL DEFAULT 'training', outcome TEXT NOT NULL DEFAULT '{}'
    );
    """,
)
_FEEDBACK = TypeAdapter(Feedback)
_LARGEST_ID = 2**63 - 1


class NotFound(NeaDiscoError):
    """It never was in the workspace, or has been deleted."""


@dataclass(frozen=True)
class Assignment:
    id: int
    name: str
    prompt: str
    model: str
    created: str
    students: int


@dataclass(frozen=True)
class OwnScorer:
    """`flags` are those of its training. Its `state` is "training", "ready" or "failed"."""

    id: int
    name: str
    flags: list[str]
    state: str
    outcome: dict[str, Any]

    @property
    def model(self) -> str:
        """Its name in a request."""
        return f"scorer-{self.id}"


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._transaction() as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > len(MIGRATIONS):
                raise OutputError(f"{path}: this workspace is from a newer release of nea-disco. Upgrade to use it.")
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """What is deleted is overwritten with zeros."""
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as connection:
                connection.executescript(
                    "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;"
                )
                with connection:
                    yield connection
        except sqlite3.IntegrityError:
            raise NotFound("That assignment has been deleted.") from None
        except sqlite3.DatabaseError as error:
            raise OutputError(f"{self._path}: the workspace cannot be used ({error}). Nothing was changed.") from None

    def _rows(self, query: str, *values: object) -> list[Any]:
        if any(isinstance(value, int) and abs(value) > _LARGEST_ID for value in values):
            return []
        with self._transaction() as connection:
            return connection.execute(query, values).fetchall()

    def _one(self, what: str, query: str, *values: object) -> Any:
        if not (rows := self._rows(query, *values)):
            raise NotFound(f"There is no such {what}. It may have been deleted.")
        return rows[0]

    _ASSIGNMENTS = """SELECT id, name, prompt, model, created,
        (SELECT count(DISTINCT student) FROM essays WHERE assignment = assignments.id) FROM assignments"""

    def assignments(self) -> list[Assignment]:
        return [Assignment(*row) for row in self._rows(f"{self._ASSIGNMENTS} ORDER BY id DESC")]

    def assignment(self, number: int) -> Assignment:
        return Assignment(*self._one("assignment", f"{self._ASSIGNMENTS} WHERE id = ?", number))

    def add_assignment(self, name: str, prompt: str, model: str) -> int:
        query = "INSERT INTO assignments (name, prompt, model) VALUES (?, ?, ?) RETURNING id"
        return int(self._rows(query, name, prompt, model)[0][0])

    def delete_assignment(self, number: int) -> None:
        self._rows("DELETE FROM assignments WHERE id = ?", number)

    def add_essays(self, assignment: int, essays: Sequence[tuple[str, Feedback, bytes]]) -> None:
        """All or none. A student's later essay is their next draft."""
        rows = [(assignment, name, _FEEDBACK.dump_json(found).decode(), signature) for name, found, signature in essays]
        with self._transaction() as connection:
            connection.executemany(
                "INSERT INTO essays (assignment, student, feedback, signature) VALUES (?, ?, ?, ?)", rows
            )

    def drafts(self, assignment: int) -> dict[int, Student]:
        """Every essay by its number, from the first on, each with the draft before it."""
        query = "SELECT id, student, feedback, signature, overrides, comment, hidden FROM essays WHERE assignment = ?"
        found, latest, rows = {}, dict[str, Student](), self._rows(f"{query} ORDER BY id", assignment)
        for number, name, feedback, signature, overrides, comment, hidden in rows:
            before, draft = (latest[name].feedback, latest[name].draft + 1) if name in latest else (None, 1)
            student = Student(name, _FEEDBACK.validate_json(feedback), signature, before, draft, comment=comment)
            student = replace(student, overrides=json.loads(overrides), hidden=json.loads(hidden))
            found[number] = latest[name] = replace(student, link=f"/essays/{number}")
        return found

    def assignment_of(self, essay: int) -> Assignment:
        return self.assignment(self._one("essay", "SELECT assignment FROM essays WHERE id = ?", essay)[0])

    def correct(self, essay: int, overrides: Mapping[str, float], comment: str, hidden: Sequence[str]) -> None:
        query = "UPDATE essays SET overrides = ?, comment = ?, hidden = ? WHERE id = ? RETURNING id"
        self._one("essay", query, json.dumps(overrides), comment, json.dumps(hidden), essay)

    def delete_essay(self, number: int) -> None:
        self._rows("DELETE FROM essays WHERE id = ?", number)

    def scorers(self) -> dict[int, OwnScorer]:
        rows = self._rows("SELECT id, name, flags, state, outcome FROM scorers ORDER BY id DESC")
        return {
            number: OwnScorer(number, name, json.loads(flags), state, json.loads(outcome))
            for number, name, flags, state, outcome in rows
        }

    def scorer(self, number: int) -> OwnScorer:
        if (found := self.scorers().get(number)) is None:
            raise NotFound("There is no such scorer. It may have been deleted.")
        return found

    def add_scorer(self, name: str, flags: Sequence[str]) -> int:
        return int(
            self._rows("INSERT INTO scorers (name, flags) VALUES (?, ?) RETURNING id", name, json.dumps(flags))[0][0]
        )

    def end_training(self, number: int, state: str, outcome: Mapping[str, object]) -> None:
        self._rows("UPDATE scorers SET state = ?, outcome = ? WHERE id = ?", state, json.dumps(outcome), number)

    def delete_scorer(self, number: int) -> None:
        self._rows("DELETE FROM scorers WHERE id = ?", number)
