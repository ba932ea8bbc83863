"""--require-pass, and raters' names in a training command's report."""

import pandas as pd
import pytest
from conftest import TRAIN, run
from test_measures import FLAGS, simulated


@pytest.mark.parametrize(("essays", "noise", "status"), [(600, 0.3, 0), (600, 2, 3), (10, 0.3, 3)])
def test_evaluate_ends_with_3_unless_it_passes(tmp_path, essays, noise, status):
    simulated(essays, noise=noise).to_csv(tmp_path / "in.csv")
    assert run("evaluate", tmp_path / "in.csv", *FLAGS, "--require-pass", "--out", tmp_path / "out").status == status
    assert (tmp_path / "out/report.html").exists()


@pytest.mark.parametrize(("command", "resumed"), [(["crossval", "--folds", 2], 3), (["train-scorer"], 1)])
def test_training_writes_its_results_first_and_a_finished_run_does_not_pass_unseen(tmp_path, command, resumed):
    essays = pd.read_csv(TRAIN)[:12]
    pd.concat([essays.assign(rater="X"), essays.assign(rater="Y")]).to_csv(tmp_path / "in.csv", index=False)
    flags = "--score", "cohesion", "--order-traits", "none", "--require-pass", "--out", tmp_path / "run"
    result = run(*command, tmp_path / "in.csv", *flags)
    assert (result.status, "more essays like these" in result.out) == (3, True)
    assert "rater-severity" in (tmp_path / "run/report.html").read_text()
    assert run(*command, tmp_path / "in.csv", *flags, "--resume").status == resumed
