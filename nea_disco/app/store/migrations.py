"""The workspace's schema, and how a database of an earlier release is brought up to it."""

import json
import sqlite3
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from nea_disco.app.intake.hand_ins import writer_of_file
from nea_disco.app.store.connection import connected
from nea_disco.errors import OutputError
from nea_disco.features.corpus import analyse
from nea_disco.feedback.essay import Feedback
from nea_disco.io.labels.scales import Scale, parse_scale
from nea_disco.scoring.flags import safeguarding
from nea_disco.text.document import Document, Markup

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
    """
    CREATE TABLE students (
        id INTEGER PRIMARY KEY AUTOINCREMENT, assignment INTEGER NOT NULL REFERENCES assignments ON DELETE CASCADE,
        name TEXT NOT NULL, UNIQUE (assignment, name)
    );
    INSERT INTO students (assignment, name)
        SELECT assignment, CAST(student AS TEXT) FROM essays GROUP BY 1, 2 ORDER BY min(id);
    ALTER TABLE essays RENAME TO named_essays;
    CREATE TABLE essays (
        id INTEGER PRIMARY KEY AUTOINCREMENT, student INTEGER NOT NULL REFERENCES students ON DELETE CASCADE,
        place INTEGER NOT NULL, source TEXT NOT NULL, writer TEXT NOT NULL, platform_id TEXT NOT NULL,
        document TEXT NOT NULL, feedback TEXT, signature BLOB, fingerprint TEXT NOT NULL DEFAULT '', revision INTEGER,
        overrides TEXT NOT NULL DEFAULT '{}', comment TEXT NOT NULL DEFAULT '', hidden TEXT,
        released INTEGER NOT NULL DEFAULT 0
    );
    INSERT INTO essays
        SELECT old.id, students.id, old.id, name, writer_of(CAST(name AS BLOB), 0), writer_of(CAST(name AS BLOB), 1),
            document_of(CAST(feedback AS BLOB)), feedback, signature, '', 0, overrides, comment, hidden, released
        FROM named_essays AS old
        JOIN students ON students.assignment = old.assignment AND name = CAST(old.student AS TEXT);
    DELETE FROM sqlite_sequence WHERE name = 'essays';
    UPDATE sqlite_sequence SET name = 'essays' WHERE name = 'named_essays';
    DROP TABLE named_essays;
    CREATE INDEX essays_of_student ON essays (student);
    CREATE INDEX essays_in_order ON essays (place);
    CREATE TABLE left_out (
        assignment INTEGER NOT NULL REFERENCES assignments ON DELETE CASCADE, source TEXT NOT NULL,
        reason TEXT NOT NULL, UNIQUE (assignment, source, reason)
    );
    ALTER TABLE assignments ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE assignments ADD COLUMN kept_traits TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE assignments ADD COLUMN settings TEXT NOT NULL DEFAULT '{}';
    UPDATE scorers SET job = coalesce(job_with_scales(CAST(job AS BLOB)), job);
    """,
)
_FEEDBACK = TypeAdapter(Feedback)


def migrate(path: Path) -> None:
    """Run the migrations that the database lacks, as one transaction that is checked before it is committed.

    Foreign keys are off, since dropping a table to rebuild it would otherwise delete the rows that refer to it. Within
    the transaction no script can turn them on. A copy of the database stays beside it until all has gone well.
    """
    copy = path.with_name(f"{path.name}.before-upgrade")
    with connected(path) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise OutputError(f"{path}: this workspace is from a newer release of nea-disco. Upgrade to use it.")
        if version < len(MIGRATIONS):
            connection.execute("PRAGMA foreign_keys = OFF")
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
    with connected(path) as copy:
        connection.backup(copy)


def _upgrade(connection: sqlite3.Connection, version: int) -> None:
    connection.create_function("screened", 1, _screened)
    connection.create_function("job_of", 1, _job_of)
    connection.create_function("writer_of", 2, _writer_of)
    connection.create_function("document_of", 1, _document_of)
    connection.create_function("job_with_scales", 1, _job_with_scales)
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


def _job_with_scales(stored_job: bytes) -> str | None:
    """Schema 2 had one list of levels for all a job's traits. None if it has no levels, or is damaged."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        job = json.loads(stored_job)
        if levels := job.pop("levels"):
            return json.dumps(job | {"scales": [asdict(Scale(1, len(levels), 1, levels))]})
    return None


def _writer_of(name: bytes, part: int) -> str:
    """Before schema 3 a student's name was that of their file, which may hold a platform's id."""
    path = name.decode(errors="replace")
    return writer_of_file(path, is_own_folder="/" in path)[part]


def _document_of(stored_feedback: bytes) -> str:
    """Before schema 3 only the clean text was kept, within the feedback. Its flags tell the rest of the document."""
    try:
        feedback = _FEEDBACK.validate_json(stored_feedback)
    except ValueError:
        return ""
    end = len(feedback.text)
    document = Document(
        raw=feedback.text,
        markup=[Markup(end, end, part=part) for part in feedback.set_aside],
        fault=feedback.flags.get("unreadable"),
        has_unclear_paragraphs="unclear-paragraphs" in feedback.flags,
    )
    return json.dumps(asdict(document))
