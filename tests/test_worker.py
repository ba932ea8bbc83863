"""Small files that cost too much get a refusal, and leave the reader able to go on."""

import gzip
import os

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from servers import assignment, client_of, said, upload
from test_reading import FORMS, assert_as_the_clean_file, open_document, saved, written

from nea_disco import InputError
from nea_disco.io import limits
from nea_disco.io.essays import read_essays
from nea_disco.io.sources import source_of
from nea_disco.io.worker import confined

CELL = '<table:table-cell office:value-type="string"><text:p>text</text:p></table:table-cell>'
FAR_CELL = open_document(
    "spreadsheet",
    f'<table:table table:name="S"><table:table-row>{CELL}</table:table-row>'
    '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    f'<table:table-row><table:table-cell table:number-columns-repeated="90"/>{CELL}</table:table-row></table:table>',
)


def last_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = "text"
    book.active["XFD1048576"] = "stray"
    return written(book.save)


def repeated(characters, rows):
    texts = pyarrow.DictionaryArray.from_arrays([0] * rows, ["a " * (characters // 2)])
    table = pyarrow.table({"text": texts})
    return written(lambda file: pyarrow.parquet.write_table(table, file, compression="zstd", store_schema=False))


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.ods", lambda: FAR_CELL, "limit of 300 MB"),
        ("a.xls.gz", lambda: gzip.compress(b"<html><body>" + b"<p>a" * 4_900_000), "limit of 30. MB"),
        ("a.json.gz", lambda: gzip.compress(b"[" + b"{}," * 6_000_000 + b"{}]"), "limit of 300 MB"),
        ("a.xlsx", last_cell, "cells far outside its table"),
        ("a.parquet", lambda: repeated(400_000, 2500), "limit of 20,000 times"),
        ("a.parquet", lambda: repeated(10**7, 100), "limit of"),
        ("a.parquet", lambda: repeated(2, limits.ROWS + 1), "limit of 5,000,000 rows"),
    ],
)
def test_a_costly_table_is_refused_and_the_next_is_read(tmp_path, name, make, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_essays(saved(tmp_path, name, make()))
    assert_as_the_clean_file(read_essays(saved(tmp_path, "plain.xlsx", FORMS["plain.xlsx"])))


def test_the_app_outlives_a_costly_upload(tmp_path):
    with client_of(tmp_path) as client:
        shown = said(upload(client, assignment(client), {"far.ods": FAR_CELL, "Ann.txt": "Phones distract us."}))
    assert all(text in shown for text in ("far.ods: reading it takes more than", "Ann"))


@pytest.mark.parametrize(("columns", "rows"), [(1, 4_000_000), (16_000, 90_000)])
def test_the_app_refuses_a_small_file_that_stands_for_a_huge_table(tmp_path, columns, rows):
    header = ",".join(["text", *(f"c{number}" for number in range(1, columns))])
    table = gzip.compress((header + "\na" * rows).encode())
    with client_of(tmp_path) as client:
        assert "more than the app's limit" in said(upload(client, assignment(client), {"a.csv.gz": table}))


class Call:
    """Stands for a library's reader. Only the standard library is needed to load it."""

    def __init__(self, code):
        self.code = code

    def __reduce__(self):
        return eval, (f"lambda source: ({self.code} for _ in range(2))",)


@pytest.mark.parametrize("code", ["__import__('os').abort()", "sum(__import__('itertools').count())"])
def test_a_library_that_aborts_or_never_ends_costs_only_the_worker(tmp_path, monkeypatch, code):
    source = source_of(saved(tmp_path, "a.txt", "Hi."))
    monkeypatch.setattr(limits, "WORKER_SECONDS", 0.2)
    with pytest.raises(InputError, match=r"a\.txt: reading it takes more"):
        list(confined(Call(code), source))


def test_a_worker_is_kept_unless_its_reading_was_left_unfinished(tmp_path):
    source = source_of(saved(tmp_path, "a.txt", "Hi."))
    own_id = Call("print('noise') or __import__('os').getpid()")
    first, _ = confined(own_id, source)
    assert first != os.getpid()
    assert next(confined(own_id, source)) == first
    assert list(confined(Call("source.text()"), source)) == ["Hi.", "Hi."]
    assert first not in list(confined(own_id, source))
