"""New prompts, `recalibrate` and `compare`."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, TEST, run, succeed
from made_up import made_up, saved, scorer_of
from sklearn.metrics import cohen_kappa_score

from nea_disco import Scorer
from nea_disco.inference import read_scorer
from nea_disco.model_file.prompts import KnownPrompts

TRAINING = made_up(["cats", "dogs", "fish"], 30, seed=0)
FRESH = made_up(["mice"], 60, seed=1)
LATER = made_up(["dogs", "mice"], 40, seed=2)
ON_MICE = LATER.prompt_id == "mice"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return scorer_of(TRAINING, tmp_path_factory.mktemp("old"), "--scale", "0:14:1")


@pytest.fixture(scope="module")
def by_prompt(tmp_path_factory):
    return scorer_of(TRAINING[:60], tmp_path_factory.mktemp("by_prompt"), "--scale-by", "prompt_id")


@pytest.fixture(scope="module")
def new(old, tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    result = succeed(
        "recalibrate", old, saved(FRESH, folder / "fresh.csv"), "--score", "mark", "--out", folder / "a.h5"
    )
    assert "mark, on 60 essays: the new scorer agrees better" in result.out
    return folder / "a.h5"


def details(model, essays, **options):
    return Scorer.load(model).score(essays, details=True, **options)


def test_a_prompt_is_known_by_any_of_its_names():
    known = KnownPrompts.of(["7", "Why is it so?", ""])
    names = [("why is it  so", ""), ("Reworded", "7"), ("", ""), ("", "8"), ("Another", "")]
    assert list(map(known.is_new, names)) == [False, False, False, True, True]
    assert KnownPrompts.of(["", " "]) is None


def test_a_new_prompt_is_named_and_gets_wider_ranges_and_nothing_else(old, tmp_path):
    result = succeed("score", saved(LATER, tmp_path / "later.csv"), "--model", old, "--details")
    assert '40 essays are on a new prompt: "mice"' in result.err
    named, unnamed = details(old, LATER), details(old, LATER.text)
    assert pd.read_csv(io.StringIO(result.out)).new_prompt.tolist() == named.new_prompt.tolist() == ON_MICE.tolist()
    same = ["mark", "mark_rounded", "flags", "reasons", "review"]
    pd.testing.assert_frame_equal(named[same], unnamed[same])
    growth = (named.mark_high - named.mark_low) - (unnamed.mark_high - unnamed.mark_low)
    assert ((growth > 0.5).tolist(), (growth == 0).tolist()) == (ON_MICE.tolist(), (~ON_MICE).tolist())
    assert details(old, LATER.text[:2], prompt_ids=["dogs", "owls"]).new_prompt.tolist() == [False, True]


def test_a_scorer_of_one_prompt_says_that_its_ranges_may_be_too_narrow(tmp_path):
    model = scorer_of(TRAINING[:30], tmp_path)
    assert "may be too narrow" in succeed("score", saved(FRESH[:2], tmp_path / "two.csv"), "--model", model).err


@pytest.mark.parametrize("name", ["language", "argument"])
def test_the_shipped_scorers_know_their_prompts(name):
    found = details(name, ["We learn at home."] * 3, prompts=["Distance learning", "Is Pluto a planet?", ""])
    assert found.new_prompt.tolist() == [False, True, False]


def test_an_unknown_scale_stops_no_other_essay_and_recalibration_adds_it(by_prompt, tmp_path):
    essays = LATER.assign(prompt_id=["", *LATER.prompt_id[1:]])
    result = succeed("score", saved(essays, tmp_path / "later.csv"), "--model", by_prompt, "--review", 41)
    found, is_known = pd.read_csv(io.StringIO(result.out)), essays.prompt_id == "dogs"
    assert found.mark.notna().tolist() == is_known.tolist()
    assert found["flags"].str.contains("unknown-prompt", na=False).tolist() == (~is_known).tolist()
    assert found.review.tolist() == (~is_known).tolist()
    assert "no scale for that prompt_id" in result.err

    flags = "--score", "mark", "--scale", "mice=0:20:1", "--out", tmp_path / "more.h5"
    succeed("recalibrate", by_prompt, saved(FRESH, tmp_path / "fresh.csv"), *flags)
    after = details(tmp_path / "more.h5", essays[1:])
    np.testing.assert_allclose(after.mark_rounded[is_known], found.mark_rounded[is_known])
    assert abs((after.mark_rounded - LATER.mark)[ON_MICE].mean()) < 0.5
    assert not after.new_prompt.any()
    compared = succeed("compare", by_prompt, tmp_path / "more.h5", tmp_path / "later.csv", "--out", tmp_path / "out")
    assert ("changes 0.0% of the grades" in compared.out, "41 rows are left out" in compared.err) == (True, True)


def test_recalibration_moves_only_the_named_traits_grades_and_ranges(old, new):
    essays = LATER[ON_MICE]
    before, after = details(old, essays), details(new, essays)
    same = ["mark", "style", "style_low", "style_high", "style_rounded"]
    pd.testing.assert_frame_equal(before[same], after[same])
    errors = [abs((found.mark_rounded - essays.mark).mean()) for found in (before, after)]
    assert errors[1] < 0.5 < 1 < errors[0]
    assert essays.mark.between(after.mark_low, after.mark_high).mean() > 0.65
    assert (before.new_prompt.all(), after.new_prompt.any()) == (True, False)
    assert before.model.iloc[0] != after.model.iloc[0]


def test_the_gain_of_recalibration_is_out_of_fold(old, tmp_path):
    """Each of ten essays is a fold, so its scaled score follows from the other nine."""
    essays = FRESH[:10]
    result = succeed(
        "recalibrate", old, saved(essays, tmp_path / "a.csv"), "--score", "mark", "--out", tmp_path / "a.h5"
    )
    raw, errors = Scorer.load(old).score(essays).mark, []
    for essay in essays.index:
        marks, others = essays.mark.drop(essay), raw.drop(essay)
        scaled = marks.mean() + (raw[essay] - others.mean()) * marks.std() / others.std()
        errors.append(np.clip(scaled, 0, 14) - essays.mark[essay])
    (line,) = (line for line in result.out.splitlines() if line.startswith("mark ") and "MSE" in line)
    assert line.split()[6] == f"{np.mean(np.square(errors)):.3f}"
    assert "has no ranges" in result.err


@pytest.mark.parametrize("model", ["1/paper.h5", "2/default.h5", "language"])
def test_earlier_and_shipped_scorers_can_be_recalibrated(model, tmp_path):
    model = model if model == "language" else ROOT / "tests/released" / model
    essays = FRESH.assign(prompt="Why?", teacher=np.where(FRESH.mark > 8, 4, 3))
    flags = "--score", "cohesion=teacher", "--out", tmp_path / "new.h5"
    result = succeed("recalibrate", model, saved(essays, tmp_path / "fresh.csv"), *flags)
    assert ("does not record its training essays" in result.err) == (model != "language")
    before, after = details(model, essays), details(tmp_path / "new.h5", essays)
    pd.testing.assert_series_equal(before.cohesion, after.cohesion)
    assert after.cohesion_rounded.mean() == pytest.approx(essays.teacher.mean(), abs=0.2)
    assert after.cohesion_low.notna().all()
    copy = pickle.loads(pickle.dumps(Scorer.load(tmp_path / "new.h5")))
    assert before.model[0] != after.model[0] == copy.score(essays[:1], details=True).model[0]


@pytest.mark.parametrize(
    ("essays", "score", "said"),
    [
        (TRAINING, "mark", "trained on every one"),
        (FRESH[:5], "mark", "Give more essays"),
        (FRESH, "mark,sex", "none of the traits"),
        (FRESH.assign(mark=FRESH.mark * 10), "mark", "give it as --scale"),
        (FRESH.assign(mark=3), "mark", "every score for mark is 3"),
    ],
)
def test_scores_that_cannot_calibrate_are_refused(old, tmp_path, essays, score, said):
    result = run("recalibrate", old, saved(essays, tmp_path / "a.csv"), "--score", score, "--out", tmp_path / "a.h5")
    assert (result.status, said in result.err, (tmp_path / "a.h5").exists()) == (1, True, False), result.err


def test_recalibration_never_replaces_its_model(old, tmp_path):
    result = run("recalibrate", old, saved(FRESH, tmp_path / "a.csv"), "--score", "mark", "--out", old)
    assert "one of the input files" in result.err
    assert not read_scorer(old).calibration_essays


def compared(tmp_path, old, new, essays, *flags):
    succeed("compare", old, new, saved(essays, tmp_path / "essays.csv"), *flags, "--out", tmp_path / "out")
    return json.loads((tmp_path / "out/metrics.json").read_text())


def test_compare_agrees_with_two_runs_of_score(old, new, tmp_path):
    essays = pd.concat([LATER, TRAINING[:5], FRESH[:5]], ignore_index=True).drop(columns="essay_id")
    essays.loc[0, "mark"] = np.nan
    found = compared(tmp_path, old, new, essays, "--score", "mark", "--group", "sex")
    before, after = (details(model, essays, score_type="scaled") for model in (old, new))
    is_changed = before.mark_rounded != after.mark_rounded
    assert found["grades_changed"] == pytest.approx(is_changed.mean() / 2)
    mark = found["traits"]["mark"]
    (table,) = mark["grades"]
    counts = pd.DataFrame(table["counts"], map(float, table["grades"]), map(float, table["grades"])).stack()
    assert counts[counts > 0].to_dict() == before.groupby([before.mark_rounded, after.mark_rounded]).size().to_dict()

    # The first essay has no score, and one scorer or both learned from the last ten.
    fair = essays[1 : len(LATER)]
    gains = ((after.mark - fair.mark) ** 2 - (before.mark - fair.mark) ** 2).dropna()
    assert (mark["measured_essays"], found["trained_on"]) == (len(fair), 10)
    assert (mark["scaled_mse_difference"], mark["mse_difference"]) == pytest.approx((gains.mean(), 0))
    margins = np.subtract(mark["intervals"]["scaled_mse_difference"], gains.mean())
    assert margins == pytest.approx(1.96 * gains.sem() * np.array([-1, 1]), rel=0.15)
    kappa = cohen_kappa_score(fair.mark, after.mark_rounded[fair.index], labels=range(15), weights="quadratic")
    assert mark["qwk_new"] == pytest.approx(kappa)
    for part, key, column in (("prompts", "prompt", "prompt_id"), ("subgroups", "subgroup", "sex")):
        rows = [row for row in found[part] if row["trait"] == "mark" and row["measured_essays"]]
        wanted = gains.groupby(fair[column]).mean().to_dict()
        assert {row[key]: row["scaled_mse_difference"] for row in rows} == pytest.approx(wanted)


def test_compare_measures_nothing_on_training_essays_and_keeps_text_as_text(old, new, tmp_path):
    found = compared(tmp_path, old, new, TRAINING.assign(sex="<script>=1"), "--score", "mark", "--group", "sex")
    page = (tmp_path / "out/report.html").read_text()
    assert (found["grades_changed"] > 0, "mse_difference" in found["traits"]["mark"]) == (True, False)
    assert ("cannot be measured" in page, "<script>" in page) == (True, False)


def test_a_scorer_beside_itself_changes_nothing_and_unlike_scorers_are_refused(tmp_path):
    essays = pd.read_csv(TEST)
    essays.loc[0, "text"] = ""
    found = compared(tmp_path, "argument", "argument", essays)
    assert (found["grades_changed"], found["left_out"]) == (0, 1)
    assert "No trait is shared" in run("compare", "language", "argument", TEST, "--out", tmp_path / "other").err
