import os
import subprocess
import sys
from functools import partial

import openpyxl
import pandas as pd
import pytest
from conftest import TEST, TRAIN, column, run, succeed, write_rows
from test_reading import saved, zipped

from nea_disco.io.essays import Layout, read_essays
from nea_disco.io.output.files import whole_file
from nea_disco.io.output.writing import write_table

READERS = {
    "csv": pd.read_csv,
    "txt": pd.read_csv,
    "tsv": partial(pd.read_csv, sep="\t"),
    "xlsx": partial(pd.read_excel, engine="openpyxl"),
    "json": pd.read_json,
    "jsonl": partial(pd.read_json, lines=True),
}


@pytest.mark.parametrize("suffix", READERS)
def test_a_table_is_what_its_name_says(tmp_path, suffix):
    frame = pd.DataFrame({"id": ["Zo\u00eb", 'a,\t"b"'], "mark": [2.5, float("nan")], "words": [1, 2]})
    write_table(tmp_path / f"a.{suffix}", list(frame), zip(*(frame[name].to_numpy() for name in frame), strict=True))
    pd.testing.assert_frame_equal(READERS[suffix](tmp_path / f"a.{suffix}"), frame)


@pytest.mark.parametrize("name", ["a.xls", "a.HTML", "a.csv.gz", "a.parquet"])
def test_a_name_that_promises_another_format_is_refused(tmp_path, name):
    assert "is not written as" in run("score", TEST, "--out", tmp_path / name).err
    assert not list(tmp_path.iterdir())


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(
        tmp_path / "a.xlsx", ["id", "mark"], [["007", 2.5], ["=1+1", float("nan")], ["#N/A\x01", 1.0], ["<r>&</r>", 0]]
    )
    rows = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows(min_row=2))
    assert [(row[0].data_type, row[1].value) for row in rows] == [("s", 2.5), ("s", None), ("s", 1), ("s", 0)]
    assert read_essays(tmp_path / "a.xlsx", Layout(text_column="mark")).ids == ["007", "=1+1", "#N/A\x01", "<r>&</r>"]


def test_a_mark_for_excel_is_all_that_bom_adds(tmp_path):
    succeed("score", TEST, "--out", tmp_path / "a.csv")
    succeed("score", TEST, "--bom", "--out", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_bytes() == b"\xef\xbb\xbfessay_id" + (tmp_path / "a.csv").read_bytes()[8:]


@pytest.mark.parametrize(
    "command",
    [
        "score in --out in/a.txt",
        "tag in --out link.csv",
        "explain in --id a --out in/b.html",
        "score a.zip/a.csv --out a.zip",
        "score data --out data/a.csv",
        "train-scorer data/a.csv --test old/predictions.csv --score mark --out old --overwrite",
        "evaluate run/metrics.json --human a --machine b --out run",
    ],
)
def test_an_output_never_replaces_an_input(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    names = "in/a.txt", "in/b.html", "data/a.csv", "old/predictions.csv", "run/metrics.json"
    files = [*(saved(tmp_path, name, "text\nHi.") for name in names), saved(tmp_path, "a.zip", zipped({"a.csv": ""}))]
    os.link("in/a.txt", "link.csv")
    before = [path.read_bytes() for path in files]
    assert "one of the input files" in run(*command.split()).err
    assert [path.read_bytes() for path in files] == before


def test_scores_may_be_written_beside_the_essays_again_and_again(tmp_path):
    saved(tmp_path, "a.txt", "Hi there.")
    for _ in range(2):
        succeed("score", tmp_path, "--out", tmp_path / "scores.csv")
        succeed("explain", tmp_path, "--out", tmp_path)
    assert list(pd.read_csv(tmp_path / "scores.csv")["essay_id"]) == ["a"]


def test_two_writers_to_one_path_do_not_mix(tmp_path):
    with whole_file(tmp_path / "a.csv") as first:
        first.write(b"first")
        with whole_file(tmp_path / "a.csv") as second:
            second.write(b"second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


@pytest.mark.parametrize("most", [1000, 6000])
def test_a_workbook_that_finds_no_room_leaves_no_trace(tmp_path, most):
    resource = pytest.importorskip("resource")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (most, most))
    command = [sys.executable, "-m", "nea_disco", "encode", TEST, "--out", tmp_path / "a.xlsx"]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr, list(tmp_path.iterdir())) == (1, False, []), done.stderr
    assert "a.xlsx: cannot be written" in done.stderr


def test_our_own_tables_are_joined_by_ids_that_they_guard_from_spreadsheets(tmp_path):
    ids = ["-a", "=1+1", "@b", "+c", "'d", "-7"]
    rows = [{"id": name, "text": text} for name, text in zip(ids, column(TRAIN, "text"), strict=False)]
    essays, spans = write_rows(tmp_path / "in.csv", rows), tmp_path / "spans.csv"
    succeed("tag", essays, "--out", spans)
    succeed("tag", essays, "--spans", spans, "--out", tmp_path / "rated.csv")
    assert column(tmp_path / "rated.csv", "text") == column(spans, "text")
    succeed("score", essays, "--out", tmp_path / "scores.csv")
    assert "6 scores" in succeed("check", essays, "--scores", tmp_path / "scores.csv", "--score", "syntax").out
