"""Which kind of file this is, going by its content where that tells, and else by its name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io import corpora, documents, folders
from nea_disco.io.encodings import Encodings
from nea_disco.io.sources import Source, is_clutter, is_zip, member, members, source_of, word_part
from nea_disco.io.tables import delimited, names, parquet, records, workbooks
from nea_disco.io.tables.grid import Grid, Row, under_header

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[{"\]])')
_MOST_NESTED_ZIPS = 3


def grid_of(path: PathLike, wanted: Sequence[str], sheet: str | None, or_documents: bool, encodings: Encodings) -> Grid:
    """`wanted` are names that the user expects in the header."""
    if or_documents and Path(path).is_dir():
        files = {name: replace(file, encodings=encodings) for name, file in folders.folder_files(Path(path)).items()}
        chosen = folders.chosen_files(files, str(path))
        if folders.is_document(chosen[0]):
            return folders.documents_grid("a folder of documents", folders.document_rows(files, chosen))
        path = Path(path, chosen[0])
    source = source_of(path, encodings)
    for _ in range(_MOST_NESTED_ZIPS):
        if not is_zip(source):
            return _unzipped_grid(source, wanted, sheet, or_documents)
        with members(source) as inside:
            chosen = [name for name in inside if not is_clutter(name)]
            is_workbook = workbooks.is_workbook(inside)
        if is_workbook:
            return workbooks.workbook_grid(source, wanted, sheet)
        if word_part(chosen) or "mimetype" in chosen or source.suffix == ".pages":
            return folders.one_document(source)
        if len(chosen) != 1 or _is_essay(source, chosen[0], wanted, or_documents):
            chosen = folders.chosen_files(chosen, source.name)
            if or_documents and folders.is_document(chosen[0]):
                return folders.documents_grid("a zip of documents", _zipped_documents(source, chosen))
        source = member(source, chosen[0] if len(chosen) == 1 else None)
    raise InputError(f"{source.name}: zips within zips. Unpack them.")


def _is_essay(archive: Source, name: str, wanted: Sequence[str], or_documents: bool) -> bool:
    """Of a zip's only file. A .txt may be a table."""
    if not name.lower().endswith(".txt"):
        return folders.is_document(name)
    return or_documents and not delimited.starts_a_table(member(archive, name), wanted)


def _zipped_documents(source: Source, chosen: Sequence[str]) -> Iterator[Row]:
    with members(source) as inside:
        yield from folders.document_rows(inside, chosen)


def _unzipped_grid(source: Source, wanted: Sequence[str], sheet: str | None, or_documents: bool) -> Grid:
    head = source.head(256)
    if head.startswith(b"PAR1"):
        return parquet.parquet_grid(source)
    if head.startswith(_OLD_OFFICE) and not folders.is_document(f"a{source.suffix}"):
        return workbooks.workbook_grid(source, wanted, sheet)
    if documents.HTML_START.match(head):
        return _html_grid(source, wanted) or folders.one_document(source)
    if head.startswith((b"%PDF-", b"{\\rtf")) or (folders.is_document(f"a{source.suffix}") and source.suffix != ".txt"):
        return folders.one_document(source)
    start = source.head(4096).decode(source.encoding, "ignore").lstrip("\ufeff")
    if source.suffix in (".json", ".jsonl", ".ndjson") or (source.suffix != ".txt" and _JSON_START.match(start)):
        return records.json_grid(source)
    if not or_documents:
        return corpora.icle_scores_grid(source) or delimited.delimited_grid(source, wanted)
    # Excel calls its tab-separated files .txt too. What is piped in has no name, and is taken for a table.
    if source.suffix == ".txt" and not delimited.starts_a_table(source, wanted):
        return folders.one_document(source)
    return delimited.delimited_grid(source, wanted)


def _html_grid(source: Source, wanted: Sequence[str]) -> Grid | None:
    """Platforms export tables as HTML, sometimes under the name .xls. An essay's own table has no column of essays."""
    for table in documents.tables_of(source):
        header, rows = under_header(enumerate(table, 1), wanted)
        is_known = set(map(names.key, header)) & set(map(names.key, [*names.TEXT[0], *wanted]))
        if is_known or not folders.is_document(f"a{source.suffix}"):
            return Grid("a table in HTML", header, rows, drawn=True)
    return None
