"""The workspace's schema, and how a database of an earlier release is brought up to it."""

import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from nea_disco.errors import OutputError
from nea_disco.features.corpus import analyse
from nea_disco.feedback.essay import Feedback
from nea_disco.io.labels.scales import parse_scale
from nea_disco.scoring.flags import safeguarding
from nea_disco.text.document import Document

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
    """
    ALTER TABLE essays ADD COLUMN released INTEGER NOT NULL DEFAULT 0;
    UPDATE essays SET feedback = coalesce(screened(CAST(feedback AS BLOB)), feedback);
    ALTER TABLE scorers RENAME COLUMN flags TO job;
    UPDATE scorers SET job = coalesce(job_of(CAST(job AS BLOB)), job);
    """,
)
_FEEDBACK = TypeAdapter(Feedback)


def migrate(path: Path) -> None:
    """Run the migrations that the database lacks, as one transaction that is checked before it is committed.

    Foreign keys are off, since dropping a table to rebuild it would otherwise delete the rows that refer to it. Within
    the transaction no script can turn them on. A copy of the database stays beside it until all has gone well.
    """
    copy = path.with_name(f"{path.name}.before-upgrade")
    with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise OutputError(f"{path}: this workspace is from a newer release of nea-disco. Upgrade to use it.")
        if version < len(MIGRATIONS):
            connection.executescript(
                "PRAGMA foreign_keys = OFF; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;"
            )
            _copy(connection, copy)
            try:
                _upgrade(connection, version)
            except sqlite3.DatabaseError as error:
                # Closing the connection rolls the transaction back.
                raise OutputError(
                    f"{path}: the workspace could not be upgraded ({error}). Nothing was changed, and {copy.name} is "
                    "a copy of it. Go on with the release that you had, and report this."
                ) from None
    # What the teacher deletes later must not live on in the copy.
    copy.unlink(missing_ok=True)


def _copy(connection: sqlite3.Connection, path: Path) -> None:
    path.unlink(missing_ok=True)
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as copy:
        connection.backup(copy)


def _upgrade(connection: sqlite3.Connection, version: int) -> None:
    connection.create_function("screened", 1, _screened)
    connection.create_function("job_of", 1, _job_of)
    rows_before = _row_counts(connection)
    orphans_before = _orphans(connection)
    connection.executescript(f"BEGIN IMMEDIATE; {' '.join(MIGRATIONS[version:])}")
    rows_after = _row_counts(connection)
    for table, count in rows_before.items():
        if rows_after.get(table, 0) < count:
            raise sqlite3.IntegrityError(f"rows of {table} would be lost")
    if _orphans(connection) > orphans_before:
        raise sqlite3.IntegrityError("essays would lose their assignment")
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    connection.execute("COMMIT")


def _row_counts(connection: sqlite3.Connection) -> dict[str, int]:
    tables = connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
    return {name: connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for (name,) in tables.fetchall()}


def _orphans(connection: sqlite3.Connection) -> int:
    return len(connection.execute("PRAGMA foreign_key_check").fetchall())


def _screened(feedback: bytes) -> str | None:
    """Stored feedback with the flag `safeguarding` added, or None if it needs none or cannot be read."""
    with suppress(ValueError):
        documents = [Document(_FEEDBACK.validate_json(feedback).text)]
        for flag in safeguarding.flags_of(analyse(documents), documents)[0]:
            stored = json.loads(feedback)
            return json.dumps(stored | {"flags": {flag.name: flag.reason} | stored["flags"]})
    return None


def _job_of(stored_flags: bytes) -> str | None:
    """Schema 1 stored a training as the flags of a command. Gives it as a `TrainingJob`, or None if it is damaged."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        flags = dict(flag.split("=", 1) for flag in json.loads(stored_flags))
        values = {name: text.split(",") for name, text in flags.items()}
        scales = [asdict(parse_scale(text)) for text in values.get("--scale", [])]
        return json.dumps({"traits": values["--score"], "scales": scales, "levels": values.get("--levels", [])})
    return None
