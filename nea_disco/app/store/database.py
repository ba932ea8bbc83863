"""The workspace's SQLite database. Whatever a transaction has ended with is on the disk."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from nea_disco.app.store.connection import connected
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
        with self._as_unusable(), connected(self._path) as connection:
            connection.row_factory = sqlite3.Row
            # One damaged cell must not fail a whole query.
            connection.text_factory = lambda stored: stored.decode(errors="replace")
            connection.execute("PRAGMA foreign_keys = ON")
            with connection:
                yield connection

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        if _names_no_row(values):
            return []
        with self.transaction() as connection:
            return connection.execute(query, values).fetchall()

    def one(self, what: str, query: str, *values: object) -> sqlite3.Row:
        rows = self.rows(query, *values)
        if not rows:
            raise _not_found(what)
        return rows[0]

    def insert(self, query: str, *values: object) -> int:
        """Gives the new row's id."""
        with self.transaction() as connection:
            return inserted(connection, query, *values)

    def update_one(self, what: str, query: str, *values: object) -> None:
        """Raises an error if the row is not there."""
        with self.transaction() as connection:
            if _names_no_row(values) or connection.execute(query, values).rowcount == 0:
                raise _not_found(what)


def inserted(connection: sqlite3.Connection, query: str, *values: object) -> int:
    """Add one row, and give its id."""
    number = connection.execute(query, values).lastrowid
    assert number is not None, "the query is not an INSERT"
    return number


def _names_no_row(values: Iterable[object]) -> bool:
    """An id from a page's address may be too large for SQLite to take."""
    return any(isinstance(value, int) and abs(value) > _LARGEST_ID for value in values)


def _not_found(what: str) -> NotFound:
    return NotFound(f"There is no such {what}. It may have been deleted.")


def parsed(kind: TypeAdapter[T], stored: Any) -> T | None:
    """A cell of JSON, or None if it is damaged."""
    try:
        return kind.validate_json(stored)
    except ValidationError:
        return None
