"""Files that a teacher has dropped in, and what is understood of them before anything is scored."""

import logging
import re
import secrets
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import IO

import numpy as np

from nea_disco.app.training import Examples
from nea_disco.errors import InputError, NeaDiscoError
from nea_disco.io.essays import Essays, Layout, essays_of
from nea_disco.io.folders import is_document
from nea_disco.io.labels.mixed_scales import mixed_scales
from nea_disco.io.labels.origins import prompts_of, usual_column
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric, rated_files
from nea_disco.io.problems import Problems
from nea_disco.io.sources import is_clutter
from nea_disco.io.tables.names import WRITER
from nea_disco.io.tables.table import Table, read_table
from nea_disco.progress import printable
from nea_disco.text.document import Document

MOST_ESSAYS = 2000
_STUDENT = ("student", "student_name", "name", "full_name", "email", "email_address")
_LONGEST_NAME = 60
# The advice that only a command line or a program can follow.
_FOR_PROGRAMS = re.compile(r"(?<=\.) [^.]*(--[a-z]|read_essays's)[^.]*\.|To read one, name it.*")
_ABOUT_SHEETS = re.compile(r": .*\bsheets?\b")

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def is_for_the_log(record: logging.LogRecord) -> bool:
    """A reader's warnings name files and students, so they go to the teacher's page alone."""
    notes = _notes.get()
    if notes is not None:
        notes.append(record.getMessage())
    return notes is None


@contextmanager
def noted() -> Iterator[list[str]]:
    notes = list[str]()
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def saved(uploads: Path, files: Iterable[tuple[str, IO[bytes]]]) -> str:
    """Gives the upload's token. Each file has a folder of its own, since names may clash."""
    named = [(PureWindowsPath(name).name, file) for name, file in files]
    named = [(name, file) for name, file in named if name.strip(". ") and not is_clutter(name)]
    if not named:
        raise InputError("No file was chosen. Choose one or more, or drop them on the box.")
    token = secrets.token_hex(16)
    try:
        for number, (name, file) in enumerate(named):
            plain = Path(re.sub(r'[\x00-\x1f<>:"|?*\ud800-\udfff]', "_", name))
            folder = uploads / token / f"{number:05}"
            folder.mkdir(parents=True)
            with (folder / f"{plain.stem[:_LONGEST_NAME]}{plain.suffix[:10]}").open("wb") as stream:
                shutil.copyfileobj(file, stream)
    except BaseException:
        shutil.rmtree(uploads / token, ignore_errors=True)
        raise
    return token


@dataclass(frozen=True)
class Choices:
    """The teacher's, for any spreadsheet. A column is given by its number from 1."""

    text: str = ""
    student: str = ""
    sheet: str = ""


@dataclass
class Understood:
    """`table` is the first spreadsheet, if there is one, and `essays` are its own if they could be found."""

    students: list[tuple[str, Document]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    table: Table | None = None
    essays: Essays | None = None
    has_sheets: bool = False

    @property
    def has_failed(self) -> bool:
        """Whether nothing could be read, and no choice of the teacher's could change that."""
        return not (self.students or self.table or self.has_sheets)


def understood(upload: Path, choices: Choices) -> Understood:
    """A document that cannot be read still stands for its student, with the reason."""
    found = Understood()
    with noted() as notes:
        for path in sorted(upload.glob("*/*")):
            try:
                _read(path, choices, found)
            except NeaDiscoError as error:
                if is_document(path.name):
                    found.students.append((path.stem, Document("", fault=_for_teachers(str(error), upload))))
                else:
                    found.errors.append(str(error))
    found.has_sheets = bool(choices.sheet) or any(map(_ABOUT_SHEETS.search, (*notes, *found.errors)))
    found.notes, found.errors = ([_for_teachers(text, upload) for text in some] for some in (notes, found.errors))
    found.students = list(
        zip(_distinct(name for name, _ in found.students), (one for _, one in found.students), strict=True)
    )
    return found


def _read(path: Path, choices: Choices, found: Understood) -> None:
    table = read_table(path, _STUDENT, choices.sheet or None)
    if table.unit != "file":
        found.table = found.table or table
    student = choices.student or None
    if student is None and table.unit != "file" and (named := table.named(*_STUDENT)):
        student = str(named[0] + 1)
    essays = essays_of(table, Layout(choices.text or None, student))
    found.essays = essays if table is found.table else found.essays
    for number, (name, document) in enumerate(zip(essays.ids, essays.documents, strict=True), 1):
        is_named = essays.id_column is not None and name.strip()
        found.students.append((tidy(name) if is_named else f"{path.stem} {number}", document))


def tidy(name: str) -> str:
    return " ".join(name.encode(errors="replace").decode().split())[: 3 * _LONGEST_NAME]


def _distinct(names: Iterable[str]) -> Iterator[str]:
    counts = Counter[str]()
    taken = set[str]()
    for given in names:
        name = given
        while name in taken:
            counts[given] += 1
            name = f"{given} ({counts[given] + 1})"
        taken.add(name)
        yield name


def _for_teachers(text: str, upload: Path) -> str:
    text = text.replace('no column "text".', "it is not clear which column holds the essays.")
    return printable(_FOR_PROGRAMS.sub("", re.sub(re.escape(str(upload)) + r"[/\\]\d+[/\\]", "", text)))


def _students_of(essays: Essays) -> list[str]:
    """By a column that the commands would find, or by one that a teacher would head "Name"."""
    column = usual_column(essays.table, [*WRITER, *_STUDENT], None, "writer_column")
    return [] if column is None else [essays.table.rows[rows[0]][column] for rows in essays.rows]


def examples_of(essays: Essays, columns: Sequence[str], levels: str, upload: Path) -> tuple[Examples, list[str]]:
    """The scores in these columns, by their numbers. Also gives the rows that are left out, with the reasons."""
    labels = list(dict.fromkeys(filter(None, map(str.strip, levels.split(",")))))
    problems = Problems(skip=True)
    try:
        titles = [essays.table.header[essays.table.column(column, "")] or f"column {column}" for column in columns]
        if len(labels) == 1 or len(set(titles)) < len(titles):
            raise InputError("Choose columns with different names, and list two grades or more if you list any.")
        rubric = Rubric([Trait(f"score {column}", [column]) for column in columns], scale_by="none", levels=labels)
        with noted():
            (rated,) = rated_files([replace(essays, ids=list(map(str, range(len(essays.ids)))))], rubric, problems)
        prompts = prompts_of([rated.essays])
        writers = _students_of(rated.essays)
    except NeaDiscoError as error:
        raise InputError(_for_teachers(str(error), upload)) from None
    if not labels and (fault := mixed_scales(titles, rated.scores, prompts)):
        raise InputError(f"In this sheet, {fault}. Train a scorer for each scale, from a sheet of its own.")
    cells = (
        [None if np.isnan(one) else labels[round(one) - 1] if labels else one for one in scores]
        for scores in rated.scores.T.tolist()
    )
    examples = Examples(
        texts=rated.essays.texts,
        scores=dict(zip(titles, cells, strict=True)),
        levels=labels,
        writers=writers,
        prompts=[] if prompts is None else prompts.tolist(),
    )
    return examples, [_for_teachers(f"{row.place}: {row.reason}.", upload) for row in problems.left_out]
