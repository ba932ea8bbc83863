"""The package as pip installs it, away from the checkout. `make test-slow` runs this."""

import csv
import os
import subprocess
from pathlib import Path

import pytest
from conftest import TRAIN, column
from servers import served

from nea_disco import Scorer

pytestmark = [pytest.mark.slow, pytest.mark.skipif("INSTALLED" not in os.environ, reason="make test-slow runs it")]


def test_it_scores_trains_and_reports(tmp_path):
    program = Path(os.environ["INSTALLED"]).absolute()

    def command(*argv):
        done = subprocess.run([program, *map(str, argv)], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done

    text = column(TRAIN, "text")[0]
    (tmp_path / "essay.txt").write_text(text, encoding="utf-8")
    done = command("score", "essay.txt")
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert float(row["cohesion"]) == pytest.approx(Scorer.load().score([text])["cohesion"][0], abs=1e-3)
    card = Path(done.stderr.split("licence: ")[1].splitlines()[0])
    assert card.is_file()
    assert program.parent.parent.resolve() in card.resolve().parents

    command("explain", "essay.txt", "--out", "essay.html")
    command("feedback", "essay.txt", "--prompt", "Should phones be allowed?", "--out", "pages")
    assert "Your scores" in (tmp_path / "pages/students/essay.html").read_text("utf-8")
    with served(tmp_path / "workspace", [program]) as server:
        assert "Who needs what" in server.client.post("/sample").text
    command("export", "--out", "exported")
    assert (tmp_path / "exported/essay_tokenizer.py").is_file()
    command("pretrain", TRAIN, "--shuffle", "indicator", "--epochs", 1, "--out", "pre")
    command("train-scorer", TRAIN, "--score", "content", "--pfe", "--out", "content")
    assert all((tmp_path / name).is_file() for name in ("essay.html", "pre/encoder.h5", "content/report.html"))
    assert command("score", TRAIN, "--model", "content/scorer.h5").stdout.startswith("essay_id,content,flags")
