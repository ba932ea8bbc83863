"""Scorers that must not pass, and some that must."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, ROOT, TEST, TRAIN, corpus_of, needs_data, read_rows, run, succeed, write_rows
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from nea_disco import EssayRegressor, InputError, qwk, qwk_scorer
from nea_disco.config import ScorerConfig
from nea_disco.evaluation.bootstrap import Sample
from nea_disco.evaluation.measures import qwk_within
from nea_disco.experiments.folds import random_folds, split_fold
from nea_disco.io.essays import Layout, read_essays
from nea_disco.io.labels.mixed_scales import mixed_scales
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.problems import STRICT
from nea_disco.scoring.clusters import clusters_of
from nea_disco.scoring.scored import scored_essays

CASES = ROOT / "tests/cases"
ROWS = read_rows(TRAIN)
QUICK = ["--order-traits", "none"]


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def evaluated(folder, table, *flags):
    if isinstance(table, dict):
        pd.DataFrame(table).to_csv(table := folder / "in.csv", index=False)
    succeed("evaluate", table, "--human", "human", "--machine", "machine", *flags, "--out", folder / "out")
    return metrics(folder / "out")


def agreeing(count, noise=0.3):
    rng = np.random.default_rng(0)
    human = rng.integers(1, 7, count)
    return {"human": human, "machine": human + rng.normal(0, noise, count)}


def drafts():
    """Each essay twice, the second time with a sentence added."""
    later = [row | {"essay_id": f"{row['essay_id']}b", "text": f"{row['text']} That is my view."} for row in ROWS]
    return ROWS + later


@pytest.mark.parametrize(("name", "given"), [("Student ID", None), ("writer", None), ("who", "who")])
@pytest.mark.parametrize("seed", range(3))
def test_drafts_and_one_writers_essays_stay_on_one_side_of_every_split(name, given, seed):
    writers = [f"Kim {at // 2}" if at < 8 else "" for at in range(64)]
    writers[1] = " kim  0"
    essays = read_essays(pd.DataFrame(drafts()).assign(**{name: writers}), Layout(writer_column=given))
    data, _, _ = scored_essays([essays], Rubric([Trait("cohesion")]), STRICT)
    truth = np.array([at % 32 if at % 32 >= 8 else at % 32 // 2 for at in range(64)])
    assert len(set(data.clusters)) == len(set(truth))
    for fold in random_folds(data, 4, seed):
        assert len(fold.test) == 16
        for size in (None, 20):
            split = split_fold(data, fold, ScorerConfig(), seed, size)
            sides = [set(truth[side]) for side in (split.train, split.dev, split.test)]
            assert all(sides)
            assert sum(map(len, sides)) == len(set.union(*sides))


def test_near_copies_are_found_across_the_parts_of_a_large_corpus(monkeypatch):
    monkeypatch.setattr("nea_disco.scoring.clusters._ESSAYS_AT_ONCE", 5)
    assert clusters_of(corpus_of(row["text"] for row in drafts())).tolist() == 2 * list(range(32))


@needs_data
def test_argrewrites_drafts_do_not_pass(tmp_path):
    succeed("crossval", DATA / "other/argrewrite.csv.gz", "--score", "total", *QUICK, "--out", tmp_path)
    folds = pd.read_csv(tmp_path / "predictions.csv").merge(
        pd.read_csv(DATA / "other/argrewrite.csv.gz"), on="essay_id"
    )
    assert folds.groupby("writer").fold.nunique().max() == 1
    assert metrics(tmp_path)["verdict"] == "fails"


def test_folds_that_the_user_gives_are_kept_and_the_report_says_what_that_means(tmp_path):
    rows = drafts()
    lines = ["Fold 1:", *(row["essay_id"] for row in rows[:32]), "Fold 2:", *(row["essay_id"] for row in rows[32:])]
    (tmp_path / "folds.txt").write_text("\n".join(lines))
    flags = "--score", "cohesion", "--folds", tmp_path / "folds.txt", *QUICK
    result = succeed("crossval", write_rows(tmp_path / "in.csv", rows), *flags, "--out", tmp_path / "cv")
    assert pd.read_csv(tmp_path / "cv/predictions.csv").fold.tolist() == [1] * 32 + [2] * 32
    assert "64 test essays have a near-copy or a writer among the training essays" in result.out


def test_the_essays_of_few_writers_are_too_few(tmp_path):
    table = agreeing(600) | {"author": np.arange(600) % 12}
    assert evaluated(tmp_path, table)["verdict"] == "too few essays to tell"
    assert evaluated(tmp_path, table, "--writer-column", "none")["verdict"] == "passes"


@pytest.mark.parametrize("name", ["prompt_id", "Prompt", "question"])
@pytest.mark.parametrize("flags", [[], ["--scale", "0:10:1"], ["--scale-by", "none"]])
def test_knowing_only_the_prompt_does_not_pass(tmp_path, name, flags):
    table = pd.read_csv(CASES / "two_scales.csv").rename(columns={"prompt_id": name})
    found = evaluated(tmp_path, table.to_dict("list"), *flags)
    assert found["verdict"] == "fails"
    assert {name: one["qwk"] for name, one in found["traits"]["human"]["the machine"]["prompts"].items()} == {
        "A": 0,
        "B": 0,
    }


def test_qwk_within_prompts_is_kappa_against_other_essays_on_the_same_prompt():
    rng = np.random.default_rng(0)
    prompts = np.r_[rng.integers(8, size=40), 99]
    human = rng.normal(size=41) + prompts
    machine = human + rng.normal(size=41)
    peers = [np.flatnonzero((prompts == prompts[at]) & (np.arange(41) != at)) for at in range(41)]
    judged = [at for at in range(41) if len(peers[at])]
    by_chance = np.mean([np.mean((human[at] - machine[peers[at]]) ** 2) for at in judged])
    wanted = 1 - np.mean((human - machine)[judged] ** 2) / by_chance
    assert qwk_within(human, machine, prompts, Sample.plain(41))[0] == pytest.approx(wanted)


@pytest.mark.parametrize("size", [3, 12, 40])
def test_a_good_scorer_passes_on_many_small_prompts(tmp_path, size):
    assert evaluated(tmp_path, agreeing(600, 0.8) | {"prompt": np.arange(600) // size})["verdict"] == "passes"


def test_one_prompt_can_fail_a_scorer_that_is_good_on_the_rest(tmp_path):
    table = agreeing(1000) | {"prompt": np.arange(1000) // 100}
    table["machine"][:100] = table["human"][:100].mean()
    failed = [check for check in evaluated(tmp_path, table)["checks"] if check["verdict"] == "fails"]
    assert [(check["check"], check["where"]) for check in failed] == [("QWK", "prompt 0")]


def test_training_asks_for_the_scales_when_they_plainly_differ(tmp_path):
    rows = [
        row | {"prompt": "AB"[at % 2], "mark": float(row["cohesion"]) * 2 + 12 * (at % 2)}
        for at, row in enumerate(ROWS)
    ]
    path = write_rows(tmp_path / "in.csv", rows)
    for command in ("train-scorer", "crossval"):
        assert "--scale-by prompt" in run(command, path, "--score", "mark", "--out", tmp_path / "run").err
    assert "--scale-by prompt" in run("check", path, "--score", "mark").err
    table = pd.DataFrame(rows)
    with pytest.raises(InputError, match="scales seem to differ"):
        EssayRegressor().fit(table[["text", "prompt"]], table["mark"])
    for flags in (["--scale", "0:24:1"], ["--scale-by", "prompt"]):
        succeed("train-scorer", path, "--score", "mark", *flags, *QUICK, "--out", tmp_path / "run", "--overwrite")


@pytest.mark.parametrize("ends", [(1, 6, 1, 10), (0, 60, 0, 100), (1, 4, 1, 6), (0, 3, 1, 6), (1, 5, 0, 100)])
def test_usual_pairs_of_scales_are_told_apart(ends):
    rng = np.random.default_rng(0)
    marks = np.r_[rng.integers(ends[0], ends[1] + 1, 100), rng.integers(ends[2], ends[3] + 1, 100)]
    assert mixed_scales(["mark"], marks[:, None].astype(float), np.repeat(["A", "B"], 100))


def test_prompts_on_one_scale_never_seem_to_have_two():
    rng = np.random.default_rng(0)
    for _ in range(300):
        sizes = rng.choice([2, 4, 8, 15, 40], rng.integers(2, 12))
        prompts = np.repeat(np.arange(len(sizes)), sizes)
        high = rng.choice([4, 6, 20, 100])
        marks = rng.normal(0.55, 0.18, len(prompts)) + rng.normal(0, 0.05, len(sizes))[prompts]
        assert mixed_scales(["mark"], np.round(marks.clip(0, 1) * high)[:, None], prompts) is None


@needs_data
def test_asaps_scales_differ_and_those_of_persuade_and_ellipse_do_not():
    def differ(table, trait, prompt):
        return mixed_scales([trait], table[[trait]].to_numpy(float), table[prompt].to_numpy()) is not None

    asap = pd.read_csv(DATA / "asap/traits.csv.gz")
    pairs = [(1, 2), (2, 3), (1, 7), (7, 8), (3, 4), (5, 6)]
    assert [differ(asap[asap.prompt_id.isin(pair)], "score", "prompt_id") for pair in pairs] == [True] * 4 + [False] * 2
    persuade = pd.read_csv(DATA / "persuade/holistic.csv.gz").merge(pd.read_csv(DATA / "persuade/splits.csv.gz"))
    assert not differ(persuade, "holistic", "prompt_name")
    assert not differ(pd.read_csv(DATA / "ellipse/test.csv.gz"), "cohesion", "prompt")


def test_codes_for_a_missing_score_are_bad_rows(tmp_path):
    path = CASES / "missing_code.csv"
    result = run("evaluate", path, "--human", "human", "--machine", "machine", "--out", tmp_path / "out")
    assert (result.status, "the score 99 is far from the others" in result.err) == (1, True)
    found = evaluated(tmp_path, path, "--skip-bad-rows")
    assert (found["verdict"], found["essays"], found["left_out"]) == ("fails", 294, 6)
    table = pd.read_csv(path)
    with pytest.raises(InputError, match="the score 99 is far"):
        qwk(table.human, table.machine)
    with pytest.raises(InputError, match=r"y\[0\]: the score 99 is far"):
        EssayRegressor().fit([row["text"] for row in ROWS], [99] + [float(row["cohesion"]) for row in ROWS[1:]])


@pytest.mark.parametrize("column", ["human", "machine", "second"])
def test_a_code_in_any_one_column_is_a_bad_row(tmp_path, column):
    table = agreeing(300)
    table["second"] = table["human"].copy()
    table[column][:4] = -99
    found = evaluated(tmp_path, table, "--second-human", "second", "--skip-bad-rows")
    assert (found["verdict"], found["left_out"]) == ("passes", 4)


@pytest.mark.parametrize("score_type", ["scaled", "scaled-rounded"])
def test_the_verdict_is_on_the_scores_as_they_were_given(tmp_path, score_type):
    table = agreeing(400)
    right = table["machine"]
    found = evaluated(tmp_path, table | {"machine": right + 1}, "--score-type", score_type)
    refitted = found["traits"]["human"]["the machine"]["score_types"][score_type]
    assert (found["verdict"], refitted["verdict"], refitted["refitted"]) == ("fails", "not judged", True)
    assert f"{score_type} (what rescaling could reach)" in (tmp_path / "out/report.html").read_text()
    given = table | {"machine": right + 1, "machine_scaled": right}
    assert evaluated(tmp_path, given, "--score-type", score_type)["verdict"] == "passes"


def test_a_group_that_is_too_small_decides_nothing(tmp_path):
    found = evaluated(tmp_path, agreeing(900) | {"school": ["", *["x"] * 449, *["y"] * 450]}, "--group", "school")
    assert found["verdict"] == "passes"
    assert [check["where"] for check in found["checks"] if check["verdict"] == "not judged"] == ["school: (blank)"]


def test_test_essays_that_were_trained_on_are_left_out(tmp_path):
    seen = [row | {"essay_id": "x" + row["essay_id"], "text": row["text"].upper() + "\r\n"} for row in ROWS[:5]]
    test = write_rows(tmp_path / "test.csv", read_rows(TEST) + seen)
    succeed("train-scorer", TRAIN, "--score", "cohesion", *QUICK, "--test", test, "--out", tmp_path / "run")
    succeed("train-scorer", TRAIN, "--score", "cohesion", *QUICK, "--test", TEST, "--out", tmp_path / "clean")
    found = metrics(tmp_path / "run")
    assert (found["essays"], found["trained_on"], found["mse"]) == (
        8,
        5,
        pytest.approx(metrics(tmp_path / "clean")["mse"]),
    )
    assert "5 essays are left out of every figure" in (tmp_path / "run/report.html").read_text()

    model, scores = tmp_path / "run/scorer.h5", tmp_path / "scores.csv"
    succeed("score", test, "--model", model, "--keep", "cohesion,text", "--out", scores)
    table = pd.read_csv(scores).rename(columns={"cohesion": "machine", "cohesion_input": "human"})
    for dropped, flags in (("text", []), ("trained_on", ["--model", model])):
        found = evaluated(tmp_path, table.drop(columns=dropped).to_dict("list"), *flags)
        assert (found["essays"], found["trained_on"]) == (8, 5)


def test_a_scorer_tested_on_its_training_file_gets_no_figures(tmp_path):
    succeed("train-scorer", TRAIN, "--score", "cohesion", *QUICK, "--test", TRAIN, "--out", tmp_path)
    found = metrics(tmp_path)
    assert (found["verdict"], found["essays"], found["trained_on"]) == ("too few essays to tell", 0, 32)
    assert (tmp_path / "scorer.h5").exists()


@needs_data
def test_the_shipped_models_know_their_training_essays(tmp_path):
    tables = (pd.read_csv(DATA / f"persuade/{name}.csv.gz", dtype=str) for name in ("essays", "splits", "holistic"))
    essays = next(tables).merge(next(tables)).merge(next(tables)).drop(columns="prompt_name")
    pd.concat([essays[essays.split == "train"][:12], essays[essays.split == "test"][:20]]).to_csv(tmp_path / "in.csv")
    flags = "--score", "holistic", "--folds", 2, "--freeze-encoder", *QUICK
    for encoder, trained_on in (("argument", 12), ("shipped", 0)):
        succeed("crossval", tmp_path / "in.csv", *flags, "--encoder", encoder, "--out", tmp_path / encoder)
        assert (metrics(tmp_path / encoder)["trained_on"], metrics(tmp_path / encoder)["essays"]) == (
            trained_on,
            32 - trained_on,
        )
    pd.concat([pd.read_csv(DATA / f"ellipse/{name}.csv.gz", nrows=3) for name in ("train", "test")]).to_csv(
        tmp_path / "ellipse.csv"
    )
    succeed("score", tmp_path / "ellipse.csv", "--keep", "cohesion", "--out", tmp_path / "scores.csv")
    assert pd.read_csv(tmp_path / "scores.csv").trained_on.tolist() == [True] * 3 + [False] * 3


def test_qwk_scorer_does_not_take_the_step_from_a_fold():
    texts, marks = [row["text"] for row in ROWS], np.array([float(row["cohesion"]) for row in ROWS])
    regressor = EssayRegressor(order_traits="none").fit(texts, marks)
    whole = np.flatnonzero(marks % 1 == 0)
    fold, truth = [texts[at] for at in whole], np.roll(marks[whole], 1)
    points = np.floor(2 * regressor.predict(fold) + 0.5).astype(int)
    wanted = cohen_kappa_score((2 * truth).astype(int), points, labels=range(12), weights="quadratic")
    assert qwk(truth, regressor.predict(fold)) != pytest.approx(wanted)
    for estimator in (regressor, make_pipeline(regressor)):
        assert qwk_scorer(estimator, fold, truth) == pytest.approx(wanted)
    identity = LinearRegression().fit([[0], [1]], [0, 1])
    assert qwk_scorer(identity, [[2.4], [3], [3.6]], [2, 3, 4]) < 0.9
    assert qwk([2, 3, 4], [2.5, 3, 3.5]) == pytest.approx(0.8)
    assert qwk_scorer(DummyRegressor().fit(fold, truth), fold, truth) == 0


def test_qwk_scorer_leaves_out_essays_that_were_trained_on_and_takes_weights():
    train, test = pd.read_csv(TRAIN), pd.read_csv(TEST)
    regressor = EssayRegressor(order_traits="none").fit(train.text, train.cohesion)
    mixed = pd.concat([test, train[:20]])
    assert qwk_scorer(regressor, mixed.text, mixed.cohesion) == qwk_scorer(regressor, test.text, test.cohesion)
    search = GridSearchCV(Ridge(), {"alpha": [1]}, scoring={"qwk": qwk_scorer, "r2": "r2"}, refit="qwk", cv=2)
    assert search.fit(train[["cohesion"]], train.cohesion, sample_weight=np.ones(32)).best_score_ > 0.9


def test_copies_of_a_few_essays_are_too_few(tmp_path):
    table = {name: np.tile(scores, 20) for name, scores in agreeing(12).items()}
    texts = [row["text"] for row in ROWS[:12]] * 20
    assert evaluated(tmp_path, table | {"text": texts})["verdict"] == "too few essays to tell"


def test_a_report_holds_no_essay_unless_asked(tmp_path):
    table = agreeing(40) | {"text": [f"Zanzibar {at} is mine." for at in range(40)]}
    table["human"] = ["Zanzibar is where this row has slipped to.", *table["human"][1:]]
    for flags, shown in ((["--include-essays"], True), ([], False)):
        evaluated(tmp_path, table, "--skip-bad-rows", *flags)
        files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
        assert any(b"Zanzibar" in path.read_bytes() for path in files) == shown
