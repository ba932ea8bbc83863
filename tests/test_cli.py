import os
import socket
import subprocess
import sys

import h5py
import numpy as np
import pytest
from conftest import ROOT, TEST, TRAIN, read_rows, run, write_rows

from nea_disco import Encoder, NeaDiscoError, Scorer


def python(*argv):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    return subprocess.run([sys.executable, *map(str, argv)], capture_output=True, text=True, env=environment)


@pytest.mark.parametrize("script", sorted(path.stem for path in ROOT.glob("bin/[!_]*.py")))
def test_help_imports_nothing_heavy(script):
    done = python("-X", "importtime", ROOT / f"bin/{script}.py", "--help")
    assert done.returncode == 0
    assert done.stdout.startswith(f"usage: nea-disco {script.replace('_', '-')}")
    assert not [name for name in ("tensorflow", "keras", "numpy") if name in done.stderr]


def test_check_needs_neither_tensorflow_nor_a_unicode_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = python(
        "-X", "importtime", ROOT / "bin/check.py", write_rows(tmp_path / "a.csv", [{"id": "\xe9", "text": "Hi."}])
    )
    assert (done.returncode, 'such as "\\xe9"' in done.stdout, "tensorflow" in done.stderr) == (0, True, False)


def test_score_prints_scores_and_no_noise(trained):
    done = python(ROOT / "bin/score.py", TEST, "--model", trained.model)
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if line.strip() and "Scoring" not in line] == []
    assert len(done.stdout.splitlines()) == 9


def test_the_library_is_quiet_and_leaves_tensorflow_as_it_is(pretrained):
    program = f"""
import os, sys
OURS = ("TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_CPP_MIN_LOG_LEVEL")
from nea_disco import Encoder
assert "tensorflow" not in sys.modules
encoder = Encoder.load({str(pretrained.encoder)!r}, precision="bfloat16")
for count in range(1, 9):
    encoder.encode(["Hello there."] * count)
import tensorflow as tf
print(tf.config.threading.get_inter_op_parallelism_threads(), [name for name in os.environ if name in OURS])
"""
    done = python("-c", program)
    assert (done.stdout, done.stderr) == ("0 []\n", "")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("pretrain absent.csv --out out", "absent.csv: no such file"),
        ("pretrain . --out out", "Name one of its files"),
        ("pretrain train.csv --out bare.csv", "this is a file"),
        ("pretrain train.csv --exclude train.csv --out out", "0 distinct essays"),
        ("pretrain train.csv --encoder train.csv --out out", "train.csv: this is not a nea-disco model"),
        ("pretrain train.csv --encoder a.h5 --embeddings b.txt --out out", "brings its own word vectors"),
        ("pretrain train.csv --shuffle words --out out", '"words" is not a kind of shuffle'),
        ("pretrain train.csv --epochs 0 --out out", "not a whole number from 1 to"),
        ("pretrain empty.csv --out out", "empty.csv, row 3: the essay is empty"),
        ("train-scorer train.csv --score style --out out", 'no column "style"'),
        ("train-scorer train.csv --score prompt --out out", "is not a number"),
        (
            "train-scorer train.csv --score content --scale 1:4:0.5 --out out",
            'row 2, column "content": score "4.5" is off',
        ),
        ("train-scorer train.csv --score content --scale 1:5,1:6 --out out", "2 scales for 1 traits"),
        ("train-scorer train.csv --score content --hidden-units 9 --out out", "needs --preset paper"),
        ("train-scorer bare.csv --score content --prompt-encoder --out out", "--prompt-encoder needs the text"),
        (
            "train-scorer train.csv --score content --pfe --pfe-from rules --test bare.csv --out out",
            'bare.csv: no column "prompt"',
        ),
        ("train-scorer bare.csv --score same --out out", 'every score in column "same" is 3'),
        ("score train.csv --model absent.h5", "absent.h5: no such file"),
        ("score train.csv --model train.csv", "this is not a nea-disco model"),
        ("score train.csv --model m.h5 --keep grade", 'no column "grade"'),
        ("score train.csv --model m.h5 --out train.csv", "one of the input files"),
        ("encode empty.csv --encoder m.h5 --out v.npy", "empty.csv, row 3: the essay is empty"),
        ("encode train.csv --encoder m.h5 --out out", "End it in .npy, .csv, .tsv"),
    ],
)
def test_bad_input_gets_a_clear_error_and_writes_nothing(tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    rows = read_rows(TRAIN)
    write_rows("train.csv", rows)
    write_rows("empty.csv", [rows[0], rows[1] | {"text": " \n"}])
    write_rows("bare.csv", [{"text": row["text"], "content": row["content"], "same": 3} for row in rows])
    result = run(*command.split())
    assert result.status in (1, 2)
    assert message in result.err
    assert result.out == ""
    assert sorted(os.listdir()) == ["bare.csv", "empty.csv", "train.csv"]


def test_one_kind_of_model_is_not_taken_for_the_other(pretrained, trained):
    with pytest.raises(NeaDiscoError, match=r"this is an encoder\.h5 from pretrain\. Give a scorer"):
        Scorer.load(pretrained.encoder)
    with pytest.raises(NeaDiscoError, match=r"this is a scorer\.h5"):
        Encoder.load(trained.model)


NO_FINGERPRINT = '"released_fingerprint": null'
FOREIGN_PATH = '"released_fingerprint": "../../0123456789"'


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file.attrs.clear(), "not a nea-disco model"),
        (lambda file: file.attrs.update(nea_disco_format="99"), "newer release"),
        (lambda file: file.attrs.update(vocabulary='["a"]'), "damaged"),
        (lambda file: file.attrs.update(head="{}"), "damaged"),
        (lambda file: file.attrs.update(head=file.attrs["head"].replace('"low": ', '"low": [], "x": ')), "damaged"),
        (lambda file: file.pop("head_weights/term_length"), "damaged"),
        (lambda file: file.attrs.update(head=file.attrs["head"].replace("length", "height")), "damaged"),
        (lambda file: file.attrs.update(head=file.attrs["head"].replace(NO_FINGERPRINT, FOREIGN_PATH)), "damaged"),
        (lambda file: file.update(extra=h5py.ExternalLink("other.h5", "/")), "extra is a link"),
        (lambda file: file.create_dataset("huge", (10**6, 10**6), "f4", chunks=(1, 8)), "not stored plainly"),
        (lambda file: file.create_dataset("outside", (1,), "f4", external="other.bin"), "not stored plainly"),
        (lambda file: file["head_weights/term_intercept/0"].write_direct(np.full(2, np.nan, "f4")), "finite numbers"),
    ],
)
def test_altered_models_are_refused(trained, tmp_path, change, message):
    path = tmp_path / "scorer.h5"
    path.write_bytes(trained.model.read_bytes())
    with h5py.File(path, "r+") as file:
        change(file)
    with pytest.raises(NeaDiscoError, match=message):
        Scorer.load(path)


@pytest.mark.parametrize(
    "change",
    [lambda file: file.pop("head_weights/coherence/1"), lambda file: file.attrs.update(head='{"logit_scale": 0}')],
)
def test_an_encoder_whose_coherence_head_is_altered_is_refused(pretrained, tmp_path, change):
    path = tmp_path / "encoder.h5"
    path.write_bytes(pretrained.encoder.read_bytes())
    with h5py.File(path, "r+") as file:
        change(file)
    assert "its coherence head does not fit" in run("encode", TEST, "--encoder", path, "--out", tmp_path / "a.npy").err


def test_one_changed_bit_among_the_weights_is_noticed(trained, tmp_path):
    content = bytearray(trained.model.read_bytes())
    with h5py.File(trained.model) as file:
        content[file["model_weights/embedding/embedding/embeddings"].id.get_chunk_info(0).byte_offset + 100] ^= 1
    (tmp_path / "changed.h5").write_bytes(content)
    with pytest.raises(NeaDiscoError, match="cut off or damaged"):
        Scorer.load(tmp_path / "changed.h5")


@pytest.mark.parametrize("fault", [TypeError, AttributeError])
def test_a_fault_of_ours_is_not_blamed_on_the_model_file(monkeypatch, fault):
    def faulty(*_):
        raise fault

    monkeypatch.setattr("nea_disco.scoring.head.value_of", faulty)
    with pytest.raises(fault):
        Scorer.load()


def test_a_cut_off_model_is_refused(trained, tmp_path):
    (tmp_path / "cut.h5").write_bytes(trained.model.read_bytes()[:9000])
    with pytest.raises(NeaDiscoError, match="cut off or damaged"):
        Scorer.load(tmp_path / "cut.h5")


def test_a_run_s_folder_as_the_model_is_pointed_to_the_file_in_it(trained):
    result = run("score", TEST, "--model", trained.folder)
    assert (result.status, f"Give the model in it, {trained.model}." in result.err) == (1, True)


def test_a_second_server_on_one_port_is_told_of_the_first(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as first:
        result = run("serve", "--no-browser", "--port", first.getsockname()[1], "--workspace", tmp_path)
    assert (result.status, "running in another terminal" in result.err) == (1, True)
