"""What Windows, macOS and older Linux do differently, as far as it can be tried on any system."""

import errno
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import msgspec
import pytest
from conftest import ROOT, TEST, column, run, succeed
from servers import ESSAYS, added, assignment, client_of, gradebook
from test_outputs import contents, publish

from nea_disco.app.store.database import Database
from nea_disco.app.training.job import TrainingJob
from nea_disco.app.workspace import verbatim
from nea_disco.errors import FileInUse
from nea_disco.experiments.run import Run
from nea_disco.io.output import files


@pytest.fixture
def held(monkeypatch):
    """A set of paths that are open in Excel. As on Windows, neither they nor their folders can be moved or replaced."""
    paths = set()
    replace = os.replace

    def guarded(source, destination):
        if any(path.is_relative_to(end) for path in paths for end in (source, destination)):
            raise PermissionError(errno.EACCES, "Access is denied", os.fspath(source))
        replace(source, destination)

    monkeypatch.setattr(os, "replace", guarded)
    monkeypatch.setattr(os, "rename", guarded)
    monkeypatch.setattr(files, "_PAUSES", [0, 0])
    return paths


def test_a_file_that_is_open_already_is_refused_before_any_work(tmp_path, monkeypatch):
    (out := tmp_path / "scores.csv").write_bytes(b"old")
    opened = os.open

    def guarded(path, *args, **settings):
        if path == out:
            raise PermissionError(errno.EACCES, "Permission denied")
        return opened(path, *args, **settings)

    monkeypatch.setattr(os, "open", guarded)
    assert "has it open. Close it" in run("score", tmp_path / "absent.csv", "--out", out).err


def test_scores_are_kept_if_their_file_was_opened_meanwhile(tmp_path, held):
    succeed("score", TEST, "--out", out := tmp_path / "scores.csv")
    scores = out.read_bytes()
    out.write_bytes(b"old")
    held.add(out)
    for name in ("scores.new.csv", "scores.new-2.csv"):
        result = run("score", TEST, "--out", out)
        assert (result.status, f"the new results are in {tmp_path / name}." in result.err) == (1, True)
    assert contents(tmp_path) == {"scores.csv": b"old", "scores.new.csv": scores, "scores.new-2.csv": scores}


@pytest.mark.skipif(os.name != "nt", reason="only Windows keeps an open file from being replaced")
def test_windows_refuses_as_these_tests_suppose(tmp_path):
    publish(tmp_path, {"a.csv": b"old"})
    with (tmp_path / "a.csv").open("rb"):
        with pytest.raises(FileInUse):
            files.write_bytes(tmp_path / "a.csv", b"1")
        with pytest.raises(FileInUse):
            publish(tmp_path, {"a.csv": b"2"})
    assert contents(tmp_path) == {"a.csv": b"old", "a.new.csv": b"1", "new/a.csv": b"2"}


def test_a_file_that_a_virus_scanner_holds_for_a_moment_is_replaced(tmp_path, held, monkeypatch):
    held.add(path := tmp_path / "a.csv")
    monkeypatch.setattr(files.time, "sleep", lambda seconds: held.clear())
    files.write_bytes(path, b"new")
    assert contents(tmp_path) == {"a.csv": b"new"}


@pytest.mark.parametrize("name", ["a", "b", "s/c", "s/d"])
def test_a_folder_with_an_open_file_keeps_both_results_whole(tmp_path, held, name):
    old, new = dict.fromkeys(["a", "b", "s/c", "s/d"], b"old"), dict.fromkeys(["a", "s/c", "s/e"], b"new")
    publish(tmp_path, old)
    held.add(tmp_path / name)
    with pytest.raises(FileInUse, match="has it open"):
        publish(tmp_path, new)
    kept = {f"new/{name}": content for name, content in new.items()}
    assert contents(tmp_path) == old | kept
    held.clear()
    publish(tmp_path, new)
    assert contents(tmp_path) == new | kept


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_training_finishes_while_its_history_is_watched(tmp_path, held, is_closed):
    epochs = [{"epoch": number, "loss": 1 / number} for number in (1, 2, 3)]
    with Run(tmp_path) as training:
        training.begin({"command": "pretrain"})
        training.record("stage", epochs[:1])
        held |= {tmp_path / "history.csv", tmp_path / "settings.json"}
        training.record("stage", epochs[:2])
        training.record("stage", epochs)
        files.write_bytes(training.staging / "encoder.h5", b"weights")
        if is_closed:
            held.clear()
        training.finish()
    whole = "history.csv" if is_closed else "history.new.csv"
    assert set(contents(tmp_path)) == {"settings.json", "history.csv", whole, "encoder.h5"}
    assert column(tmp_path / whole, "epoch") == ["1", "2", "3"]


def test_the_training_process_ends_once_the_app_is_gone():
    program = """
import threading
from nea_disco.app.training import job
from nea_disco.cli.child import main

job.train = lambda *args, **settings: threading.Event().wait()
main()
"""
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        try:
            child.stdin.write(msgspec.json.encode(TrainingJob(("mark",))))
            child.stdin.close()
            assert child.stdout.readline().isspace()
            child.stdout.close()
            assert child.wait(120) == 1
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("C:/Users/kim/uploads", r"\\?\C:\Users\kim\uploads"),
        (r"\\school\homes\kim", r"\\?\UNC\school\homes\kim"),
        (r"\\?\C:\kim", r"\\?\C:\kim"),
    ],
)
def test_uploads_on_windows_go_under_a_path_that_takes_any_name(path, expected):
    assert verbatim(PureWindowsPath(path)) == expected


def test_the_app_reads_files_whose_names_windows_dislikes(tmp_path):
    names = ["aux.txt", "NUL.txt", f"{'Long ' * 44}name.txt"]
    with client_of(tmp_path) as client:
        added(client, path := assignment(client), dict(zip(names, ESSAYS.values(), strict=False)))
        assert len(gradebook(client, path)) == len(names)


def test_the_workspace_asks_the_drive_to_empty_its_cache(tmp_path):
    database = Database(tmp_path / "workspace.sqlite")
    assert [database.rows(f"PRAGMA {name}")[0][0] for name in ("fullfsync", "synchronous")] == [1, 3]


def test_no_source_uses_what_some_system_lacks():
    lacking = re.compile(r"\sRETURNING \w|NamedTemporaryFile|import (fcntl|resource|pwd|termios)\b|SIG(KILL|ALRM|HUP)")
    sources = Path(ROOT, "nea_disco").rglob("*.py")
    assert [path.name for path in sources if lacking.search(path.read_text("utf-8"))] == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on the PATH")
def test_the_workflow_is_valid():
    subprocess.run(["actionlint"], cwd=ROOT, check=True)
