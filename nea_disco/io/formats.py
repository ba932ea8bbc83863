"""Which kind of file this is, going by its content where that tells, and else by its name."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io import corpora, delimited, documents, records, workbooks
from nea_disco.io.grid import Grid, Row
from nea_disco.io.names import header_merit
from nea_disco.io.sources import Source, is_clutter, is_zip, members, source_of, unzipped

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[{"\]])')
_MOST_NESTED_ZIPS = 3


def grid_of(path: PathLike, wanted: Sequence[str], sheet: str | None, or_documents: bool) -> Grid:
    """`wanted` are names that the user expects in the header."""
    if or_documents and Path(path).is_dir():
        rows = documents.document_rows(documents.folder_files(Path(path)), str(path))
        return documents.documents_grid("a folder of documents", rows)
    source = source_of(path)
    for _ in range(_MOST_NESTED_ZIPS):
        if not is_zip(source):
            return _unzipped_grid(source, wanted, or_documents)
        with members(source) as inside:
            names = [name for name in inside if not is_clutter(name)]
        if "xl/workbook.xml" in names:
            return workbooks.workbook_grid(source, wanted, sheet)
        if documents.word_part(names):
            return documents.one_document(source)
        if "mimetype" in names or "xl/workbook.bin" in names:
            raise InputError(f"{source.name}: this kind of office file is not read. Save it as .xlsx or .docx.")
        if or_documents and len(names) > 1 and any(map(documents.is_document, names)):
            return documents.documents_grid("a zip of documents", _zipped_documents(source))
        source = unzipped(source)
    raise InputError(f"{source.name}: zips within zips. Unpack them.")


def _zipped_documents(source: Source) -> Iterator[Row]:
    with members(source) as inside:
        yield from documents.document_rows(inside, source.name)


def _unzipped_grid(source: Source, wanted: Sequence[str], or_documents: bool) -> Grid:
    head = source.head(8)
    if head.startswith(b"PAR1"):
        return records.parquet_grid(source)
    if head.startswith(_OLD_OFFICE):
        raise InputError(
            f"{source.name}: an old office file, or one with a password. Save it as .xlsx or .docx, without a password."
        )
    if head.startswith(b"%PDF-") or (documents.is_document(f"a{source.suffix}") and source.suffix != ".txt"):
        return documents.one_document(source)
    start = source.head(4096).decode(source.encoding(judged_by=1), "ignore").lstrip("\ufeff")
    if source.suffix in (".json", ".jsonl", ".ndjson") or (source.suffix != ".txt" and _JSON_START.match(start)):
        return records.json_grid(source)
    if not or_documents:
        return corpora.icle_scores_grid(source) or delimited.delimited_grid(source, wanted)
    # Excel calls its tab-separated files .txt too. What is piped in has no name, and is taken for a table.
    if source.suffix == ".txt" and not _starts_a_table(start, wanted):
        return documents.one_document(source)
    return delimited.delimited_grid(source, wanted)


def _starts_a_table(start: str, wanted: Sequence[str]) -> bool:
    """Whether one of the first lines is a row of short names, with a usual one among them."""
    for line in start.splitlines()[:10]:
        for separator in "\t,;":
            cells = line.strip().split(separator)
            known, several = header_merit(cells, wanted)
            if several and known > (separator != "\t") and all(len(cell.split()) <= 4 for cell in cells):
                return True
    return False
