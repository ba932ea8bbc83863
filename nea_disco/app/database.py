"""The workspace's SQLite database. Whatever a method has returned from is on the disk."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from nea_disco.app.migrations import migrate
from nea_disco.app.outcome import Outcome
from nea_disco.app.training_job import TrainingJob
from nea_disco.errors import NeaDiscoError, OutputError
from nea_disco.feedback.essay import Feedback
from nea_disco.feedback.overview import Student
from nea_disco.scoring.flags.duplicates import NO_SIGNATURE

_FEEDBACK = TypeAdapter(Feedback)
_OVERRIDES = TypeAdapter(dict[str, FiniteFloat])
_NAMES = TypeAdapter(list[str])
_JOB = TypeAdapter(TrainingJob)
_OUTCOME = TypeAdapter(Outcome)
_DAMAGED = {
    "damaged": "What was stored of this draft is damaged, and cannot be shown in full. "
    "Delete the draft at the foot of its page and add the essay again, or restore the workspace from a backup."
}
_DAMAGED_SCORER: Outcome = {"error": "What was stored of this scorer is damaged. Delete it, and train it again."}
_LARGEST_ID = 2**63 - 1


T = TypeVar("T")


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
    """Its `state` is "training", "ready" or "failed". It has a `job` while it is in training."""

    id: int
    name: str
    job: TrainingJob | None
    state: str
    outcome: Outcome

    @property
    def model(self) -> str:
        """Its name in a request."""
        return f"scorer-{self.id}"


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._as_unusable():
            migrate(path)

    @contextmanager
    def _as_unusable(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.IntegrityError:
            raise NotFound("That assignment has been deleted.") from None
        except sqlite3.DatabaseError as error:
            advice = "Nothing was changed. If this goes on, restore the workspace from a backup."
            raise OutputError(f"{self._path}: the workspace cannot be used ({error}). {advice}") from None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """What is deleted is overwritten with zeros."""
        with self._as_unusable(), closing(sqlite3.connect(self._path, timeout=30)) as connection:
            # One damaged cell must not fail a whole query.
            connection.text_factory = lambda stored: stored.decode(errors="replace")
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;")
            with connection:
                yield connection

    def _rows(self, query: str, *values: object) -> list[Any]:
        if any(isinstance(value, int) and abs(value) > _LARGEST_ID for value in values):
            return []
        with self._transaction() as connection:
            return connection.execute(query, values).fetchall()

    def _one(self, what: str, query: str, *values: object) -> Any:
        rows = self._rows(query, *values)
        if not rows:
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
        query = """SELECT id, CAST(student AS TEXT), feedback, signature, overrides, CAST(comment AS TEXT), hidden,
            released FROM essays WHERE assignment = ? ORDER BY id"""
        found: dict[int, Student] = {}
        latest: dict[str, Student] = {}
        for row in self._rows(query, assignment):
            student = _student(row)
            if student.name in latest:
                student = student.following(latest[student.name])
            found[row[0]] = latest[student.name] = student
        return found

    def assignment_of(self, essay: int) -> Assignment:
        return self.assignment(self._one("essay", "SELECT assignment FROM essays WHERE id = ?", essay)[0])

    def correct(self, essay: int, overrides: Mapping[str, float], comment: str, hidden: Sequence[str]) -> None:
        query = "UPDATE essays SET overrides = ?, comment = ?, hidden = ? WHERE id = ? RETURNING id"
        self._one("essay", query, json.dumps(overrides), comment, json.dumps(hidden), essay)

    def set_released(self, essay: int, released: bool) -> None:
        self._one("essay", "UPDATE essays SET released = ? WHERE id = ? RETURNING id", released, essay)

    def delete_essay(self, number: int) -> None:
        self._rows("DELETE FROM essays WHERE id = ?", number)

    def scorers(self) -> dict[int, OwnScorer]:
        rows = self._rows("SELECT id, name, job, state, outcome FROM scorers ORDER BY id DESC")
        return {row[0]: _own_scorer(row) for row in rows}

    def scorer(self, number: int) -> OwnScorer:
        found = self.scorers().get(number)
        if found is None:
            raise NotFound("There is no such scorer. It may have been deleted.")
        return found

    def add_scorer(self, name: str, job: TrainingJob) -> int:
        query = "INSERT INTO scorers (name, job) VALUES (?, ?) RETURNING id"
        return int(self._rows(query, name, _JOB.dump_json(job).decode())[0][0])

    def end_training(self, number: int, state: str, outcome: Outcome) -> None:
        self._rows("UPDATE scorers SET state = ?, outcome = ? WHERE id = ?", state, json.dumps(outcome), number)

    def delete_scorer(self, number: int) -> None:
        self._rows("DELETE FROM scorers WHERE id = ?", number)


def _parsed(kind: TypeAdapter[T], stored: Any) -> T | None:
    """None if the cell is damaged."""
    try:
        return kind.validate_json(stored)
    except ValidationError:
        return None


def _student(row: Sequence[Any]) -> Student:
    """All that can be read of an essay's row. If that is not the whole, a flag says so."""
    number, name, stored_feedback, signature, stored_overrides, comment, stored_hidden, released = row
    feedback = _parsed(_FEEDBACK, stored_feedback)
    overrides = _parsed(_OVERRIDES, stored_overrides)
    hidden = _parsed(_NAMES, stored_hidden)
    if feedback is None or not feedback.has_known_wording:
        feedback = Feedback(_DAMAGED, scores=[], paragraphs=[], strength=None, steps=[], words=0, set_aside=[])
    elif overrides is None or hidden is None:
        feedback = replace(feedback, flags=feedback.flags | _DAMAGED)
    is_signature = isinstance(signature, bytes) and len(signature) == len(NO_SIGNATURE)
    return Student(
        name=name,
        # An earlier release stored scores and advice that the flags now rule out.
        feedback=feedback.allowed_by_flags(),
        signature=signature if is_signature else NO_SIGNATURE,
        overrides=overrides or {},
        comment=comment,
        hidden=hidden or [],
        link=f"/essays/{number}",
        released=released == 1,
    )


def _own_scorer(row: Sequence[Any]) -> OwnScorer:
    number, name, stored_job, state, stored_outcome = row
    job = _parsed(_JOB, stored_job)
    outcome = _parsed(_OUTCOME, stored_outcome)
    if state == "ready":
        # Its file scores as well as ever, even if its verdict is lost.
        return OwnScorer(number, name, None, state, outcome or {})
    if state == "training" and job is not None:
        return OwnScorer(number, name, job, state, {})
    return OwnScorer(number, name, None, "failed", outcome if outcome and "error" in outcome else _DAMAGED_SCORER)
