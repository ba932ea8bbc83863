"""What users do with the program, for the tests that run it in other environments."""

import csv
import io
import subprocess
from pathlib import Path

import pytest
from conftest import TRAIN, column
from servers import ESSAYS, added, assignment, gradebook, said, served, until, upload

from nea_disco import Scorer


class Program:
    """It runs in a folder of its own, away from the checkout."""

    def __init__(self, command, folder):
        self.command = command
        self.folder = folder

    def run(self, *argv, piped=""):
        command = [*self.command, *map(str, argv)]
        return subprocess.run(command, cwd=self.folder, input=piped, capture_output=True, encoding="utf-8")

    def succeed(self, *argv, piped=""):
        done = self.run(*argv, piped=piped)
        assert done.returncode == 0, done.stderr
        return done


def score(program):
    """Gives the folder of the package that did the scoring."""
    done = program.succeed("score", "-", piped=TRAIN.read_text("utf-8"))
    scores = [float(row["cohesion"]) for row in csv.DictReader(io.StringIO(done.stdout))]
    assert scores == pytest.approx(list(Scorer.load().score(column(TRAIN, "text"))["cohesion"]), abs=1e-3)
    card = Path(done.stderr.split("licence: ")[1].splitlines()[0])
    assert card.is_file()
    return card.resolve().parent.parent


def give_feedback(program):
    (program.folder / "essay.txt").write_text(ESSAYS["A"], encoding="utf-8")
    program.succeed("feedback", "essay.txt", "--prompt", "Should phones be allowed?", "--out", "pages")
    assert "Your scores" in (program.folder / "pages/students/essay.html").read_text("utf-8")


def fit(program):
    program.succeed("train-scorer", TRAIN, "--score", "content", "--out", "content")
    assert (program.folder / "content/report.html").is_file()
    assert 0 <= Scorer.load(program.folder / "content/scorer.h5").score([ESSAYS["A"]])["content"][0] <= 10


def teach(program):
    """Open the sample class in the app, train a scorer there, and score an essay with it."""
    with served(program.folder / "workspace", program.command) as server:
        client = server.client
        assert "Who needs what" in client.post("/sample").text
        preview = upload(client, "/scorers", {"marks.csv": TRAIN.read_bytes()}).url
        link = client.post(preview.copy_merge_params({"score": "cohesion"}), data={"name": "Mine"}).url.path
        until(lambda: not client.get(f"{link}/progress").json()["is_running"])
        assert "Of 32 essays" in said(client.get(link))
        added(client, path := assignment(client, "scorer-1"), {"Ann.txt": ESSAYS["A"]})
        assert 1 <= float(gradebook(client, path)["Ann"]["Cohesion"]) <= 5


def train_in_keras(program):
    program.succeed("pretrain", TRAIN, "--shuffle", "indicator", "--epochs", 1, "--out", "pre")
    program.succeed("train-scorer", TRAIN, "--score", "content", "--pfe", "--epochs", 1, "--out", "tuned")
    program.succeed("export", "--out", "exported")
    assert all((program.folder / name).is_file() for name in ("pre/encoder.h5", "exported/essay_tokenizer.py"))


def explain(program):
    (program.folder / "essay.txt").write_text(ESSAYS["A"], encoding="utf-8")
    program.succeed("explain", "essay.txt", "--out", "essay.html")
    assert (program.folder / "essay.html").is_file()


WITHOUT_TENSORFLOW = (score, give_feedback, fit, teach)
