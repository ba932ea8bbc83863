"""`train-scorer` and `crossval` on several files."""

import pandas as pd
import pytest
from conftest import column, run, succeed
from made_up import made_up, saved

from nea_disco import Scorer

ESSAYS = made_up(["cats", "dogs"], 12, seed=0)
QUICK = "--order-traits", "none"


@pytest.fixture
def files(tmp_path):
    """They differ in their formats, their columns' names and order, and both number their essays from 0."""
    second = ESSAYS[12:].assign(essay_id=range(12)).rename(columns={"text": "Full Text", "mark": "MARK"})
    second.iloc[:, ::-1].to_json(tmp_path / "b.jsonl", orient="records", lines=True)
    return saved(ESSAYS[:12], tmp_path / "a.csv"), tmp_path / "b.jsonl"


def test_several_files_give_the_scorer_that_one_would(files, tmp_path):
    succeed("train-scorer", *files, files[0], "--score", "mark", *QUICK, "--out", tmp_path / "two")
    succeed("train-scorer", saved(ESSAYS, tmp_path / "all.csv"), "--score", "mark", *QUICK, "--out", tmp_path / "one")
    one, two = (Scorer.load(tmp_path / name / "scorer.h5").score(ESSAYS, details=True) for name in ("one", "two"))
    pd.testing.assert_frame_equal(one, two)
    assert "24 essays of a.csv, b.jsonl" in (tmp_path / "two/report.html").read_text()
    files[1].write_text(files[1].read_text().replace("The dogs", "Some dogs"))
    again = run("train-scorer", *files, "--score", "mark", *QUICK, "--out", tmp_path / "two", "--resume")
    assert (again.status, "essays" in again.err) == (1, True)


def test_crossval_tells_clashing_ids_apart(files, tmp_path):
    succeed("crossval", *files, "--score", "mark", "--folds", "prompt", *QUICK, "--out", tmp_path / "out")
    table = tmp_path / "out/predictions.csv"
    assert column(table, "essay_id") == [f"{name}:{at}" for name in ("a.csv", "b.jsonl") for at in range(12)]
    assert column(table, "fold") == ESSAYS.prompt_id.tolist()
    assert list(map(float, column(table, "mark_human"))) == ESSAYS.mark.tolist()


def test_files_that_cannot_be_pooled_are_refused(files, tmp_path):
    def error(*argv):
        return run("train-scorer", *argv, "--score", "mark", "--out", tmp_path / "out").err

    assert 'the id "0" is in more than one file' in error(*files, "--scores", files[0])
    assert 'c.csv: no column "mark"' in error(files[0], saved(ESSAYS.drop(columns="mark"), tmp_path / "c.csv"))
    plain = ESSAYS.drop(columns="prompt_id")
    hundreds = saved(plain.assign(mark=50 + 4 * plain.mark), tmp_path / "d.csv")
    assert "in d.csv, so their scales seem to differ" in error(saved(plain, tmp_path / "e.csv"), hundreds)
