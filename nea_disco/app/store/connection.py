"""How every connection to a workspace's database is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

_SECONDS_TO_WAIT = 30
# On macOS a plain fsync leaves the data in the drive's cache, so only `fullfsync` survives a power cut.
_PRAGMAS = "PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;"


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    """What it commits is on the disk, and what it deletes is overwritten with zeros.

    Its queries must suit SQLite 3.34, which RHEL 9 has. That rules out RETURNING.
    """
    with closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT)) as connection:
        connection.executescript(_PRAGMAS)
        yield connection
