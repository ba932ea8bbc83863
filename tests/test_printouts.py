"""What the commands that measure a scorer say, to a newcomer and after a slip."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import run, succeed
from made_up import made_up, saved, scorer_of

from nea_disco import Scorer
from nea_disco.report.comparison import conclusion

TRAINING = made_up(["cats", "dogs"], 20, seed=0)
FRESH = made_up(["mice"], 40, seed=1)
RESISTS = "trained to give no credit for repeated or padded text, and to lower its score for mark when"


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    return scorer_of(TRAINING, tmp_path_factory.mktemp("scorer"), "--scale", "0:14:1")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    human = rng.integers(1, 7, 200)
    return pd.DataFrame({"essay_id": range(200), "human": human, "machine": human + rng.normal(0, 0.3, 200)})


def evaluate(folder, table, *flags, human="human", machine="machine"):
    path = saved(table, folder / "scores.csv")
    return run("evaluate", path, "--human", human, "--machine", machine, *flags, "--out", folder / "out")


def test_evaluate_never_calls_the_scores_that_it_is_given_raw(table, tmp_path):
    result = evaluate(tmp_path, table.assign(prompt_id=table.essay_id % 2))
    page, _, _ = (tmp_path / "out/report.html").read_text().partition("Every setting")
    found = json.loads((tmp_path / "out/metrics.json").read_text())
    assert "Verdict on the machine's scores as given: passes." in result.out
    assert [word for word in ("Raw ", " raw", ">raw") if word in result.out + page] == []
    assert found["score_type"] == "raw"
    assert found["provenance"]["machine"] == ["machine"]


def test_a_column_cannot_pass_by_agreeing_with_itself(table, tmp_path):
    result = evaluate(tmp_path, table, "--require-pass", human="machine")
    assert (result.status, "give it as --scores" in result.err) == (1, True)
    kept = table.rename(columns={"human": "machine_input"})
    assert '"machine_input", give that as --human' in evaluate(tmp_path, kept, human="machine").err


@pytest.mark.parametrize("is_swapped", [False, True])
def test_swapped_tables_are_noticed(table, tmp_path, is_swapped):
    scores = table[["essay_id"]].assign(mark=table.machine, flags="")
    marks = table[["essay_id"]].assign(mark=table.human)
    first, second = (marks, scores) if is_swapped else (scores, marks)
    result = evaluate(tmp_path, first, "--scores", saved(second, tmp_path / "b.csv"), human="mark", machine="mark")
    assert ("If the tables are swapped" in result.err) == is_swapped


@pytest.mark.parametrize("factor", [1, 20])
def test_marks_on_another_scale_are_noticed(table, tmp_path, factor):
    result = evaluate(tmp_path, table.assign(human=table.human * factor))
    assert ("may be on different scales" in result.err) == (factor != 1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_one_essay_and_one_row_are_singular(tmp_path):
    result = evaluate(tmp_path, pd.DataFrame({"essay_id": [1, 2], "human": [3, None], "machine": [3.1, 2]}))
    said = result.out + result.err + (tmp_path / "out/report.html").read_text()
    assert "1 row is left out" in said
    assert [words for words in (" 1 essays", " 1 rows") if words in said] == []


@pytest.mark.parametrize("score_type", ["raw", "scaled"])
def test_training_without_a_test_speaks_of_scaled_scores_only_if_asked(tmp_path, score_type):
    essays = saved(TRAINING, tmp_path / "essays.csv")
    result = succeed("train-scorer", essays, "--score", "mark", "--score-type", score_type, "--out", tmp_path / "run")
    assert "for the raw scores of 40 held-out essays:" in result.out
    assert "No test essays were given." in result.out
    assert ("scaled" in result.out.lower()) == (score_type == "scaled")
    assert result.err.count(RESISTS) == 1


@pytest.mark.parametrize(("flags", "notes"), [([], 0), (["--fit-all"], 1)])
def test_crossval_describes_only_the_scorer_that_it_saves(tmp_path, flags, notes):
    essays = saved(TRAINING, tmp_path / "essays.csv")
    result = succeed("crossval", essays, "--score", "mark", "--folds", 2, *flags, "--out", tmp_path / "run")
    assert result.err.count(RESISTS) == notes
    assert "Scaled scores are spread out" in " ".join(result.out.split())


def test_compare_names_its_scorers_and_notices_one_given_twice(scorer, tmp_path):
    result = succeed("compare", scorer, scorer, saved(FRESH, tmp_path / "fresh.csv"), "--out", tmp_path / "out")
    assert result.out.startswith(f"The old scorer is {scorer}, and the new one is {scorer}.")
    assert "they are the same scorer" in result.out


@pytest.mark.parametrize(
    ("mse", "qwk", "said"),
    [
        (-0.2, 0.0, "agrees better"),
        (0.2, 0.0, "agrees worse"),
        (-0.2, -0.2, "smaller errors, but its grades have a lower QWK"),
        (0.2, 0.2, "larger errors, but its grades have a higher QWK"),
    ],
)
def test_no_scorer_is_called_better_if_the_measures_clearly_disagree(mse, qwk, said):
    changes = {"scaled_mse_difference": mse, "qwk_difference": qwk}
    intervals = {name: [change - 0.1, change + 0.1] for name, change in changes.items()}
    assert said in conclusion({"measured_essays": 100, **changes, "intervals": intervals})


@pytest.mark.parametrize("is_reversed", [False, True])
def test_recalibrate_notices_marks_that_run_the_wrong_way(scorer, tmp_path, is_reversed):
    essays = saved(FRESH.assign(mark=14 - FRESH.mark) if is_reversed else FRESH, tmp_path / "fresh.csv")
    result = succeed("recalibrate", scorer, essays, "--score", "mark", "--out", tmp_path / "new.h5")
    assert ("do not rise with the raters'" in result.err) == is_reversed


@pytest.mark.parametrize(("essay", "is_new"), [(TRAINING[:1], False), (FRESH[:1], True)])
def test_explain_gives_the_grade_and_says_if_the_prompt_is_new(scorer, tmp_path, essay, is_new):
    result = succeed("explain", saved(essay, tmp_path / "a.csv"), "--model", scorer, "--out", tmp_path / "a.html")
    issued = Scorer.load(scorer).score(essay, details=True).iloc[0]
    assert f"The grade is {issued.mark_rounded:g} for mark, {issued.style_rounded:g} for style." in result.out
    assert ('id="new-prompt"' in (tmp_path / "a.html").read_text()) == is_new


def test_probe_says_how_many_essays_the_model_learned_from(scorer, tmp_path):
    essays = pd.concat([TRAINING[:3], FRESH[:7]]).drop(columns="essay_id")
    result = succeed("probe", saved(essays, tmp_path / "a.csv"), "--model", scorer, "--out", tmp_path / "out")
    assert "The model learned from 3 of these essays" in result.out
    assert json.loads((tmp_path / "out/metrics.json").read_text())["trained_on"] == 3
