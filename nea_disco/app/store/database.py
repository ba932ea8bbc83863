"""The workspace's SQLite database. Whatever a transaction has ended with is on the disk."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from nea_disco.app.store.migrations import migrate
from nea_disco.errors import NeaDiscoError, OutputError

_LARGEST_ID = 2**63 - 1

T = TypeVar("T")


class NotFound(NeaDiscoError):
    """It never was in the workspace, or has been deleted."""


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._as_unusable():
            migrate(path)

    @contextmanager
    def _as_unusable(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY:
                raise NotFound("The assignment or student that this was for has been deleted.") from None
            advice = "Nothing was changed. If this goes on, restore the workspace from a backup."
            raise OutputError(f"{self._path}: the workspace cannot be used ({error}). {advice}") from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """What is deleted is overwritten with zeros."""
        with self._as_unusable(), closing(sqlite3.connect(self._path, timeout=30)) as connection:
            connection.row_factory = sqlite3.Row
            # One damaged cell must not fail a whole query.
            connection.text_factory = lambda stored: stored.decode(errors="replace")
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;")
            with connection:
                yield connection

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        if any(isinstance(value, int) and abs(value) > _LARGEST_ID for value in values):
            return []
        with self.transaction() as connection:
            return connection.execute(query, values).fetchall()

    def one(self, what: str, query: str, *values: object) -> sqlite3.Row:
        rows = self.rows(query, *values)
        if not rows:
            raise NotFound(f"There is no such {what}. It may have been deleted.")
        return rows[0]


def parsed(kind: TypeAdapter[T], stored: Any) -> T | None:
    """A cell of JSON, or None if it is damaged."""
    try:
        return kind.validate_json(stored)
    except ValidationError:
        return None
