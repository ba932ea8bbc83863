import csv
import io
import json
import os
import shutil
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import settings as hypothesis_settings
from selenium import webdriver

from nea_disco import config
from nea_disco.cli.main import main
from nea_disco.cli.process import tune_process
from nea_disco.features.corpus import analyse
from nea_disco.text.document import Document

# Each parallel worker has one core, which it should use as a command would.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
tune_process(only_predicts=True)

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
hypothesis_settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent
TRAIN = ROOT / "nea_disco/sample/train.csv"
TEST = ROOT / "nea_disco/sample/test.csv"
DATA = ROOT.parent / "shared/data"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real corpora are not beside the checkout")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX's signals, limits, pipes or permissions")


def run(*argv):
    """Run a command in this process."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main([str(part) for part in argv])
        except SystemExit as stop:
            status = stop.code
    return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue())


def succeed(*argv):
    result = run(*argv)
    assert result.status == 0, result.err
    return result


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def corpus_of(texts):
    return analyse(map(Document, texts))


def column(path, name):
    return [row[name] for row in read_rows(path)]


@pytest.fixture(scope="session", autouse=True)
def tiny_encoders():
    """Both recipes as they are, but on narrow encoders."""
    with pytest.MonkeyPatch.context() as patch:
        for presets in (config.PRETRAIN_PRESETS, config.SCORER_PRESETS):
            for name, preset in presets.items():
                patch.setitem(presets, name, replace(preset, encoder=replace(preset.encoder, units=12, width=8)))
        yield


@pytest.fixture(autouse=True)
def no_language_model_of_the_user(request, monkeypatch, tmp_path_factory):
    """Only a slow test may use the real one. A command names its folder in the environment, which is undone here."""
    monkeypatch.setenv(config.LANGUAGE_MODEL_FOLDER, "")
    monkeypatch.delenv(config.STATES_FILE, raising=False)
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setenv(config.CACHE_FOLDER, str(tmp_path_factory.getbasetemp() / "cache"))


def trained_once(tmp_path_factory, name, *command):
    """One run for all the parallel workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(folder.with_suffix(".lock")):
        if not (record := folder.with_suffix(".json")).exists():
            record.write_text(json.dumps(vars(succeed(*command, "--out", folder))))
    return folder, SimpleNamespace(**json.loads(record.read_text()))


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory, tiny_encoders):
    folder, result = trained_once(tmp_path_factory, "pre", "pretrain", TRAIN, "--target", TEST, "--epochs", 2)
    return SimpleNamespace(folder=folder, encoder=folder / "encoder.h5", result=result)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, pretrained):
    """A scorer of two traits, with both branches."""
    flags = ["--score", "cohesion,content", "--scale", "1:5:0.5,0:10:0.5", "--test", TEST]
    command = [
        "train-scorer",
        TRAIN,
        *flags,
        "--pfe",
        "--pfe-from",
        "rules",
        "--prompt-encoder",
        "--encoder",
        pretrained.encoder,
    ]
    folder, result = trained_once(tmp_path_factory, "scorer", *command)
    return SimpleNamespace(folder=folder, model=folder / "scorer.h5", result=result, command=command)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-dev-shm-usage", "window-size=1200,900"]
    flags += ["disable-background-networking", "disable-component-update", "disable-sync"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in (*flags, f"user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


@pytest.fixture
def no_worker(monkeypatch):
    """Documents are read in the test's own process, where it can lower the limits."""
    monkeypatch.setattr("nea_disco.io.documents.confined", lambda read, source: read(source))
