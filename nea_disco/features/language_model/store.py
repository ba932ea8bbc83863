"""States that have been computed, so that no paragraph is read twice. They are kept on disk, and hold no text."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from threading import Lock

from nea_disco.config import STATES_FILE
from nea_disco.errors import DiskFull, OutputError
from nea_disco.io.output.files import as_unwritable

# About 7,000 essays' worth.
_TEMPORARY_BYTES = 2**29
_SECONDS_TO_WAIT = 60
# A row's `end` is the number of bytes that had been stored when it was added.
_TABLE = "CREATE TABLE IF NOT EXISTS states (end INTEGER PRIMARY KEY, key BLOB UNIQUE, value BLOB)"
_LAST_END = "(SELECT coalesce(max(end), 0) FROM states)"


class StateStore:
    """With a `path`, it outlasts a crash, and processes can share it. The file is made when it is first needed.

    Without one, it is a file that has no name, and that holds only the latest states.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = Lock()

    def get(self, key: bytes) -> bytes | None:
        with self._database() as database:
            row = database.execute("SELECT value FROM states WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def put(self, key: bytes, value: bytes) -> None:
        with self._database() as database:
            database.execute(f"INSERT OR IGNORE INTO states VALUES ({_LAST_END} + ?, ?, ?)", [len(value), key, value])
            if self._path is None:
                database.execute(f"DELETE FROM states WHERE end < {_LAST_END} - ?", [_TEMPORARY_BYTES])

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except sqlite3.DatabaseError as error:
                place = self._path or "A temporary file"
                if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                    raise DiskFull(f"{place}: the language model's states found no room on the disk.") from None
                fault = f"the language model's states cannot be kept here ({error})"
                raise OutputError(
                    f"{place}: {fault}. Name another file, or delete this one if it holds only states."
                ) from None

    def _connect(self) -> sqlite3.Connection:
        if self._path:
            with as_unwritable(self._path):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(0o600)
        connection = sqlite3.connect(self._path or "", _SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(_TABLE)
        return connection


_of_this_job: ContextVar[StateStore | None] = ContextVar("states", default=None)


def current_store() -> StateStore:
    """The one that the environment names; or else that of the job in hand; or else the process's temporary one."""
    named = os.environ.get(STATES_FILE)
    if named:
        return _store_of_process(os.getpid(), Path(named).expanduser())
    return _of_this_job.get() or _store_of_process(os.getpid(), None)


@cache
def _store_of_process(process: int, path: Path | None) -> StateStore:
    """A forked process must not use its parent's connection."""
    return StateStore(path)


@contextmanager
def own_store(path: Path | None = None) -> Iterator[None]:
    """The block's states are forgotten when it ends. If it is cut off, a `path` lets the same job go on from there."""
    with closing(StateStore(path)) as store:
        token = _of_this_job.set(store)
        try:
            yield
        finally:
            _of_this_job.reset(token)
    if path and path.is_file():
        path.unlink(missing_ok=True)
