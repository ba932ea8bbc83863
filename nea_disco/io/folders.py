"""The essays in a folder or a zip: which files they are, and their ids."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from nea_disco.errors import InputError, NeaDiscoError, Notice
from nea_disco.io import documents, limits
from nea_disco.io.documents.platforms import NO_ESSAY_IN_RECEIPT
from nea_disco.io.documents.rich_text import Extracted
from nea_disco.io.sources import Source, is_clutter
from nea_disco.io.tables.grid import Grid, Row, Unusable
from nea_disco.progress import log, printable

_TABLE = re.compile(r".*\.(csv|tsv|xlsx?|ods|jsonl?|ndjson|parquet)(\.gz)?", re.IGNORECASE)
# Our own pages are among them.
_NEVER_AN_ESSAY = re.compile(
    r"(.*/)?(read[ _-]?me|licen[cs]e)(\.\w+)?|index\.html|(.*/)?(report|explanation)\.html", re.IGNORECASE
)
_ABOUT_A_TABLE = re.compile(r"read.?me|licen[cs]e|notes?\.|instruct|codebook|rubric|prompt|descri|dictionary", re.I)
# Moodle's and Brightspace's.
_STUDENTS_FOLDER = re.compile(r"_assignsubmission_|(^|/)\d+-\d+ - ")
_ATTEMPT = re.compile(r".*_\d{4}(-\d\d){5}(?=_)")


def is_document(name: str) -> bool:
    return name.lower().endswith(documents.SUFFIXES + documents.OTHER_SUFFIXES) and not is_clutter(name)


def folder_files(folder: Path) -> dict[str, Source]:
    """Every file in the folder and below it."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}.")

    files = {}
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not is_clutter(name)]
        for path in (Path(parent, name) for name in names if not is_clutter(name)):
            name = path.relative_to(folder).as_posix()
            size = path.stat().st_size if path.exists() else 0
            if path.is_file() or not path.exists():
                files[name] = Source(str(path), name, partial(path.open, "rb"), size)
        _check_count(len(files), str(folder))
    return files


def _check_count(count: int, name: str) -> None:
    if count > limits.DOCUMENTS:
        raise InputError(f"{name}: more than the limit of {limits.DOCUMENTS:,} files. Split them.")


def files_to_read(files: Iterable[str]) -> list[str]:
    """The documents in natural order; or the tables, if the documents only describe those."""
    names = sorted((name for name in files if not is_clutter(name)), key=_natural)
    essays = [name for name in names if is_document(name) and not _NEVER_AN_ESSAY.fullmatch(name)]
    tables = list(filter(_TABLE.fullmatch, names))
    return tables if tables and all(_ABOUT_A_TABLE.search(PurePosixPath(name).name) for name in essays) else essays


def chosen_files(files: Iterable[str], holder: str) -> list[str]:
    """Documents, or one table. The user hears of every other file."""
    names = [name for name in files if not is_clutter(name)]
    _check_count(len(names), holder)
    chosen = files_to_read(names)
    others = sorted(set(names) - set(chosen))
    example = f"{holder}/{min(others or names or ['FILE'], key=lambda name: not _TABLE.fullmatch(name))}"
    if not chosen or (len(chosen) > 1 and not is_document(chosen[0])):
        held = ", ".join(names[:20]) or "nothing"
        raise InputError(
            printable(f"{holder}: this holds {held}."), printable(f"Name one of its files, as in {example}."), "file"
        )
    if others:
        taken = "the documents" if is_document(chosen[0]) else chosen[0]
        left_out = f"leaving out {len(others):,} other files: {', '.join(others)}"
        cause = printable(f"{holder}: reading {taken}, and {left_out}.")
        log.warning(Notice(cause, printable(f"To read one, name it, as in {example}."), "file"))
    return chosen


def document_rows(files: Mapping[str, Source], names: Sequence[str]) -> Iterator[Row]:
    """The id is the file's name; with its folders if those are students' or another file shares the name."""
    paths = [PurePosixPath(unicodedata.normalize("NFC", name.encode(errors="replace").decode())) for name in names]
    stems = Counter(path.stem for path in paths)
    places = Counter(path.with_suffix("") for path in paths)
    folders = Counter(str(path.parent) for path in paths)
    is_named = len(stems) < len(paths) or any(" " in PurePosixPath(folder).name for folder in folders)
    are_students = is_named and len(folders) > 1 and 2 * list(folders.values()).count(1) > len(folders)
    # Blackboard names each attached file after its receipt.
    attempts = {attempt[0] for name in names if (attempt := _ATTEMPT.match(name))}
    receipts = 0
    for number, (name, path) in enumerate(zip(names, paths, strict=True), 1):
        text = _text_or_fault(files[name])
        if isinstance(text, Extracted) and text.fault == NO_ESSAY_IN_RECEIPT and name.rpartition(".")[0] in attempts:
            receipts += 1
            continue
        place = path.with_suffix("")
        needs_folder = are_students or _STUDENTS_FOLDER.search(str(path.parent))
        label = path.stem if stems[path.stem] == 1 and not needs_folder else place if places[place] == 1 else path
        yield number, [str(label), text, str(path)]
    if receipts:
        log.warning(f"Blackboard's receipts for attached files hold no essay, and are left out: {receipts:,} in all.")


def documents_grid(form: str, rows: Iterator[Row]) -> Grid:
    return Grid(form, ["essay_id", "text", "file"], rows, unit="file")


def one_document(source: Source) -> Grid:
    name = PurePosixPath(source.file_name)
    row = 1, ["1" if name.name == "-" else name.stem, documents.text_of(source), ""]
    return documents_grid("one document", iter([row]))


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split("([0-9]{1,30})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def _text_or_fault(source: Source) -> str:
    try:
        return documents.text_of(source)
    except NeaDiscoError as error:
        return Unusable(str(error).removeprefix(source.name).lstrip(":, "))
