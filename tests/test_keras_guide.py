"""The guide for Keras programmers runs from top to bottom, and prints what the page shows."""

import re
import shlex
import shutil
import sys

from conftest import ROOT, TRAIN, succeed

PAGE = ROOT / "docs/keras.md"


def without_figures(output):
    """Training gives slightly other figures on another processor."""
    return re.sub(r"\d+\.\d+", "0.0", output)


def test_the_keras_guide_runs_and_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(TRAIN, "scored.csv")
    names = {}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert {kind for kind, _ in blocks} == {"python", "sh", "text"}
    for kind, code in blocks:
        if kind == "python":
            exec(code, names)
        elif kind == "sh":
            _, *arguments = shlex.split(code)
            succeed(*arguments)
            if arguments[0] == "export":
                monkeypatch.chdir(arguments[-1])
                monkeypatch.syspath_prepend(".")
        else:
            assert without_figures(capsys.readouterr().out) == without_figures(code)
    del sys.modules["essay_tokenizer"]
