"""What a command may replace, and that it replaces all of it or none."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from itertools import count

import pytest
from conftest import ROOT, TEST, TRAIN, needs_posix, run, succeed
from hypothesis import given, settings
from hypothesis import strategies as st
from processes import alone, signal_after
from servers import CLASS

from nea_disco import OutputError
from nea_disco.io.output.folder import RECORDS, OutputFolder, _move, digest_of

SCORES = ROOT / "tests/cases/two_scales.csv"
EVALUATE = ["evaluate", SCORES, "--human", "human", "--machine", "machine"]
FROZEN = ["train-scorer", TRAIN, "--score", "cohesion", "--order-traits", "none"]


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and RECORDS not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def publish(folder, files, command="toy"):
    with OutputFolder(folder, command).writing() as staging:
        put(staging, files)


FILES = st.dictionaries(st.sampled_from(["a", "b", "c/d", "c/e", "f/g/h"]), st.sampled_from([b"1", b"2"]))


@given(st.lists(FILES, max_size=4), st.sets(st.sampled_from(["a", "c/d", "c/mine", "mine"])))
@settings(max_examples=60)
def test_a_folder_holds_the_users_files_and_the_last_whole_result(tmp_path_factory, results, names):
    folder, own, last = tmp_path_factory.mktemp("out"), dict.fromkeys(names, b"the user's"), {}
    put(folder, own)
    for files in results:
        if names & set(files):
            with pytest.raises(OutputError, match="no record that toy wrote this file"):
                publish(folder, files)
        else:
            publish(folder, last := files)
        assert contents(folder) == own | last


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_interruption_at_any_move_never_mixes_two_results(tmp_path, monkeypatch, is_killed):
    old, new = {"a": b"old", "s/b": b"old", "s/c": b"old"}, {"a": b"new", "s/c": b"new", "s/d": b"new"}
    move = _move
    for stop in range(6):
        publish(folder := tmp_path / str(stop), old)

        def failing(source, destination, calls=count(), stop=stop):  # noqa: B008
            if next(calls) == stop:
                raise KeyboardInterrupt
            move(source, destination)

        with monkeypatch.context() as patch:
            patch.setattr("nea_disco.io.output.folder._move", failing)
            if is_killed:
                patch.setattr(OutputFolder, "_undo_moves", lambda self: None)
            with pytest.raises(KeyboardInterrupt):
                publish(folder, new)
        assert len(set(contents(folder).values())) <= 1
        if is_killed:
            OutputFolder(folder, "toy").check(["a"])
        assert contents(folder) == old
        publish(folder, new)
        assert contents(folder) == new


def test_a_file_that_was_edited_is_the_users(tmp_path):
    publish(tmp_path, {"a": b"1", "b": b"1"})
    put(tmp_path, {"a": b"edited"})
    with pytest.raises(OutputError, match="has been changed since toy wrote it"):
        publish(tmp_path, {"a": b"2"})
    publish(tmp_path, {"c": b"2"})
    assert contents(tmp_path) == {"a": b"edited", "c": b"2"}


def test_a_record_cannot_reach_outside_its_folder(tmp_path):
    put(tmp_path, {"precious": b"1"})
    digest = digest_of(tmp_path / "precious")
    record = json.dumps({"../precious": digest, str(tmp_path / "precious"): digest})
    put(tmp_path / "out", {f"{RECORDS}/toy.json": record.encode()})
    publish(tmp_path / "out", {"a": b"1"})
    assert (tmp_path / "precious").exists()


def test_evaluate_spares_a_table_among_its_own(tmp_path):
    succeed(*EVALUATE, "--out", tmp_path)
    mine = shutil.copy(SCORES, tmp_path / "report-tables/mine.csv")
    assert (tmp_path / "report-tables/prompts.csv").exists()
    succeed("evaluate", mine, *EVALUATE[2:], "--prompt-column", "none", "--out", tmp_path)
    assert mine.read_bytes() == SCORES.read_bytes()
    assert not (tmp_path / "report-tables/prompts.csv").exists()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["feedback", CLASS], "index.html"),
        (["feedback", CLASS], "students/Student-B.html"),
        (EVALUATE, "report.html"),
        (EVALUATE, "report-tables/verdict.csv"),
        (["probe", TRAIN], "metrics.json"),
        (["export"], "essay_tokenizer.py"),
        (["explain", ROOT / "tests/cases/heading.txt"], "explanation.html"),
        (FROZEN, "settings.json"),
        ([*FROZEN, "--overwrite"], "history.csv"),
        (["pretrain", TRAIN, "--resume"], "encoder.h5"),
    ],
)
def test_no_command_replaces_a_file_that_it_did_not_write(tmp_path, command, name):
    put(tmp_path, {name: b"mine"})
    result = run(*command, "--out", tmp_path)
    assert (result.status, f"{tmp_path / name}: there is no record" in result.err) == (1, True)
    assert contents(tmp_path) == {name: b"mine"}


def test_feedback_on_another_class_replaces_only_its_own_pages(tmp_path):
    succeed("feedback", CLASS, "--out", tmp_path)
    shutil.copy(tmp_path / "students/Student-A.html", tmp_path / "students/kept.html")
    succeed("feedback", ROOT / "tests/cases/heading.txt", "--out", tmp_path)
    assert set(contents(tmp_path)) == {"index.html", "students/heading.html", "students/kept.html"}


def test_a_page_that_is_held_leaves_no_other_copy_to_hand_out(tmp_path):
    put(tmp_path, {"students/Student-F.html": b"an earlier release's"})
    assert "students/Student-F.html: there is no record" in run("feedback", CLASS, "--out", tmp_path).err


@needs_posix
def test_a_run_is_replaced_whole_or_not_at_all(trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "run")
    put(folder, {"report-tables/mine.csv": b"mine", "checkpoints/mine.npz": b"mine"})
    before = contents(folder)
    command = [*FROZEN, "--epochs", 1, "--out", folder, "--overwrite"]
    assert alone(*command, setup=signal_after(1, "SIGKILL")).returncode == -signal.SIGKILL
    assert contents(folder).items() >= before.items()
    succeed(*FROZEN, "--out", folder, "--overwrite")
    after = contents(folder)
    assert {name for name in after if "mine" in name} == {"report-tables/mine.csv", "checkpoints/mine.npz"}
    assert {"predictions.csv", "metrics.json", "report-tables/systems.csv"} <= set(before) - set(after)


@pytest.mark.parametrize("has_record", [True, False])
def test_overwriting_another_commands_run_keeps_its_models(pretrained, tmp_path, has_record):
    folder = shutil.copytree(pretrained.folder, tmp_path / "run")
    if not has_record:
        shutil.rmtree(folder / RECORDS)
    put(folder, mine := {"log.txt": b"mine", "predictions.csv": b"mine"})
    for _ in range(2):
        succeed(*FROZEN, "--out", folder, "--overwrite")
        shutil.rmtree(folder / RECORDS)
    assert contents(folder).items() >= mine.items()
    assert sorted(path.name for path in folder.glob("*.h5")) == ["encoder-stage1.h5", "encoder.h5", "scorer.h5"]
    assert not (folder / "metrics.json").exists()


@needs_posix
def test_a_file_keeps_its_permissions_unless_it_is_read_only(tmp_path):
    for command, out, path in (
        (["score", TEST], tmp_path / "a.csv", tmp_path / "a.csv"),
        (EVALUATE, tmp_path, tmp_path / "metrics.json"),
    ):
        succeed(*command, "--out", out)
        path.chmod(0o600)
        before = path.read_bytes()
        succeed(*command, "--score-type", "rounded", "--out", out)
        assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes() != before) == (0o600, True)
        path.chmod(0o444)
        before = path.read_bytes()
        assert "read-only" in run(*command, "--out", out).err
        assert path.read_bytes() == before


@pytest.mark.parametrize("command", ["score", "tag", "encode", "explain", "feedback", "probe", "pretrain"])
def test_an_output_that_cannot_be_written_is_refused_before_the_input_is_read(tmp_path, command):
    put(tmp_path, {"file": b"", "empty.csv": b""})
    name = {"explain": "a.html"}.get(command, "a.csv")
    result = run(command, tmp_path / "empty.csv", "--out", tmp_path / "file/below" / name)
    assert (result.status, "cannot be written" in result.err or "this is a file" in result.err) == (1, True)


def test_a_killed_command_leaves_no_piped_essay_behind(tmp_path):
    command = [sys.executable, "-m", "nea_disco", "score", "-", "--out", tmp_path / "scores.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        # A pipe holds far less than this, so the write returns only once the command has taken most of it.
        process.stdin.write(TRAIN.read_bytes() * 200)
        process.kill()
    assert list(tmp_path.iterdir()) == []
