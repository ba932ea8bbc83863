"""What is understood of an upload before anything is scored."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path, PurePosixPath

from nea_disco.app.intake.hand_ins import HandIn, Writer, tidy, writer_of_file
from nea_disco.app.store.assignments import LeftOut
from nea_disco.errors import InputError, NeaDiscoError, Notice
from nea_disco.io.essays import Essays, Layout, essays_of
from nea_disco.io.folders import is_document
from nea_disco.io.labels.origins import usual_column
from nea_disco.io.tables import names
from nea_disco.io.tables.table import Table, table_parts, whole_of
from nea_disco.progress import printable
from nea_disco.text.document import Document

MOST_ESSAYS = 2000
NO_COLUMN = "none"
# A file's essays are held in memory whole. A few kilobytes can stand for more than any of these.
MOST_ROWS = 100_000
MOST_CELLS = 5_000_000
MOST_CHARACTERS = 200_000_000
# In each of these lists of headings, an earlier one wins over a later.
_FULL_NAME = ("student", "student_name", "full_name", "name", "your_name", "pupil", "learner", "author", "writer")
_FIRST_NAME = ("first_name", "given_name", "forename", "student_first_name", "first")
_SURNAME = ("last_name", "surname", "family_name", "student_last_name", "last")
_PLATFORM_ID = ("student_id", "student_number", "id_number", "user_id", "username", "email", "email_address")

_notices: ContextVar[list[Notice] | None] = ContextVar("notices", default=None)


def is_for_the_log(record: logging.LogRecord) -> bool:
    """A reader's warnings name files and students, so they go to the teacher's page alone."""
    notices = _notices.get()
    if notices is not None:
        notices.append(record.msg if isinstance(record.msg, Notice) else Notice(record.getMessage()))
    return notices is None


@contextmanager
def _noticed() -> Iterator[list[Notice]]:
    notices = list[Notice]()
    token = _notices.set(notices)
    try:
        yield notices
    finally:
        _notices.reset(token)


@dataclass(frozen=True)
class Choices:
    """The teacher's, for any spreadsheet. A column is given by its number from 1, or as `NO_COLUMN`."""

    text: str = ""
    student: str = ""
    surname: str = ""
    sheet: str = ""


@dataclass
class Understood:
    """`table` is the first spreadsheet, if there is one, and `essays` are its own if they could be found.

    `name_columns` are its columns of names and of surnames.
    """

    hand_ins: list[HandIn] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    table: Table | None = None
    essays: Essays | None = None
    name_columns: tuple[int | None, int | None] = (None, None)
    has_sheets: bool = False

    @property
    def has_failed(self) -> bool:
        """Whether nothing could be read, and no choice of the teacher's could change that."""
        return not (self.hand_ins or self.table or self.has_sheets)


def understood(files: Sequence[Path], choices: Choices) -> Understood:
    """A document that cannot be read still stands for its student, with the reason."""
    found = Understood(has_sheets=bool(choices.sheet))
    for path in files:
        with _noticed() as notices:
            try:
                _read(path, choices, found)
            except NeaDiscoError as error:
                reason = worded(error.notice, path)
                found.has_sheets |= error.notice.setting == "sheet"
                if is_document(path.name):
                    found.hand_ins.append(HandIn(path.name, writer_of_file(path.stem), Document("", fault=reason)))
                else:
                    found.left_out.append(LeftOut(path.name, reason))
        for notice in notices:
            found.has_sheets |= notice.setting == "sheet"
            if notice.setting == "file":
                found.left_out.append(LeftOut(path.name, worded(notice, path)))
            else:
                found.notes.append(worded(notice, path))
    return found


def worded(notice: Notice, path: Path) -> str:
    """For a teacher, who knows the file at this `path` by its name alone."""
    if notice.setting == "text_column":
        return printable(f"{path.name}: it is not clear which column holds the essays.")
    return printable(notice.cause.replace(f"{path.parent}{os.sep}", ""))


def _read(path: Path, choices: Choices, found: Understood) -> None:
    table = whole_of(_within_limits(table_parts(path, [*_FULL_NAME, *_SURNAME], choices.sheet or None)))
    if table.unit == "file":
        found.hand_ins += _of_documents(path.name, essays_of(table, Layout()))
        return
    is_first = found.table is None
    columns = _name_columns(table, choices)
    if is_first:
        found.table = table
        found.name_columns = columns
    essays = essays_of(table, Layout(choices.text or None, NO_COLUMN))
    if is_first:
        found.essays = essays
    platform_column = _first_named(table, _PLATFORM_ID)
    for (row, *_), document in zip(essays.rows, essays.documents, strict=True):
        cells = table.rows[row]
        name = tidy(" ".join(cells[column] for column in columns if column is not None))
        platform_id = "" if platform_column is None else tidy(cells[platform_column]).casefold()
        source = f"{path.stem} {table.unit} {table.numbers[row]}{path.suffix}"
        found.hand_ins.append(HandIn(source, Writer(name, platform_id), document))


def _within_limits(parts: Iterator[Table]) -> Iterator[Table]:
    rows = characters = 0
    for part in parts:
        rows += len(part.rows)
        characters += sum(map(len, chain.from_iterable(part.rows)))
        if rows > MOST_ROWS or rows * len(part.header) > MOST_CELLS or characters > MOST_CHARACTERS:
            most = f"{MOST_ROWS:,} rows, {MOST_CELLS:,} cells or {MOST_CHARACTERS:,} characters"
            raise InputError(f"{part.path}: more than the app's limit of {most}. Split the file.")
        yield part


def _of_documents(file_name: str, essays: Essays) -> Iterator[HandIn]:
    paths = [PurePosixPath(cells[-1] or file_name) for cells in essays.table.rows]
    stems_by_folder = defaultdict(set)
    for path in paths:
        stems_by_folder[path.parent].add(path.stem)
    for path, essay_id, document in zip(paths, essays.ids, essays.documents, strict=True):
        # The reader puts a folder in an id where the folders seem to be students'.
        is_own_folder = "/" in essay_id and len(stems_by_folder[path.parent]) == 1
        yield HandIn(str(path), writer_of_file(str(path.with_suffix("")), document.raw, is_own_folder), document)


def _name_columns(table: Table, choices: Choices) -> tuple[int | None, int | None]:
    def chosen(choice: str, usual: int | None) -> int | None:
        if choice == NO_COLUMN:
            return None
        return table.column(choice, "") if choice else usual

    surname = _first_named(table, _SURNAME)
    name = None if surname is None else _first_named(table, [*_FIRST_NAME, "name"])
    if name is None:
        name = _first_named(table, [*_FULL_NAME, *_FIRST_NAME, *_SURNAME, *_PLATFORM_ID, *chain(*names.ID)])
        surname = None
    name = chosen(choices.student, name)
    surname = chosen(choices.surname, surname)
    return name, None if name in (None, surname) else surname


def writers_in(essays: Essays) -> list[str]:
    """Each essay's, by a column that the commands would find, or by one that a teacher would head "Name"."""
    table = essays.table
    column = usual_column(table, [*names.WRITER, *_FULL_NAME, *_PLATFORM_ID], None, "writer_column")
    return [] if column is None else [table.rows[rows[0]][column] for rows in essays.rows]


def _first_named(table: Table, headings: Sequence[str]) -> int | None:
    return next((column for heading in headings for column in table.named(heading)), None)
