"""Marks in a table of their own or a row a rater, and the severity of named raters."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import run, succeed
from sklearn.metrics import cohen_kappa_score

from nea_disco.evaluation.bootstrap import Sample, estimate
from nea_disco.evaluation.breakdowns.effects import Design
from nea_disco.evaluation.breakdowns.raters import Panel
from nea_disco.evaluation.evidence import Evidence, Predictions, TraitScores
from nea_disco.evaluation.findings import studies_of
from nea_disco.evaluation.verdict import checks, overall
from nea_disco.io.labels.scales import Scale

NAMES = np.array(["A", "B", "C", "D"], object)
FLAGS = "--human", "mark", "--machine", "machine", "--scale", "1:6:1"


def marking(seed, design, severities=(0, 0, 0, 1), count=400):
    """Each essay's raters, their ratings on 1 to 6, and the scores of a good machine."""
    rng = np.random.default_rng(seed)
    size = len(severities)
    first = np.arange(count) % size
    true = rng.normal(3.7, 1, count)
    if design == "classes":
        # One fair rater has much the weakest class, and another much the strongest.
        true += np.array([-0.8, 0.8, 0, 0])[first]
    raters = {
        "pairs": np.c_[first, (first + rng.integers(1, size, count)) % size],
        "teams": np.c_[first, first ^ 1],
        "all": np.tile(np.arange(size), (count, 1)),
    }.get(design, first[:, None])
    ratings = np.rint(true[:, None] - np.array(severities)[raters] + rng.normal(0, 0.4, raters.shape)).clip(1, 6)
    return raters, ratings, 3.7 + 0.85 * (true - 3.7) + rng.normal(0, 0.35, count)


def panel_of(raters, ratings, machine, **more):
    systems = {"m": Predictions(machine[None], machine[None])}
    scales = {"": Scale(1, 6, 1 / ratings.shape[1])}
    trait = TraitScores("t", scales, ratings.mean(axis=1), ratings, systems, NAMES[raters])
    count = len(machine)
    (study,) = studies_of(Evidence([""] * count, None, None, np.full(count, ""), [trait], "m", **more))
    return Panel(study)


def named(panel):
    findings = {rater.name: rater.severity.finding for rater in panel.raters()}
    return {name: finding for name, finding in findings.items() if finding in ("harsh", "lenient")}


def verdict(study):
    return overall(checks(study, "m", "raw"))


def long_table(raters, ratings, machine):
    essays = np.repeat(np.arange(len(machine)), raters.shape[1])
    columns = {"rater": NAMES[raters].ravel(), "mark": ratings.ravel(), "machine": machine[essays]}
    return pd.DataFrame({"essay_id": [f"e{at}" for at in essays], **columns})


def evaluated(folder, table, *flags, scores=None):
    table.to_csv(folder / "table.csv", index=False)
    if scores is not None:
        scores.to_csv(folder / "marks.csv", index=False)
        flags += ("--scores", folder / "marks.csv")
    result = succeed("evaluate", folder / "table.csv", *flags, "--out", folder / "out")
    return json.loads((folder / "out/metrics.json").read_text()), result.out


@pytest.mark.parametrize("design", ["alone", "classes", "pairs", "teams", "all"])
def test_only_the_harsh_rater_is_named_and_the_machine_does_not_fail(design):
    for seed in range(3):
        panel = panel_of(*marking(seed, design))
        assert named(panel) == {"D": "harsh"}
        assert verdict(panel.corrected) != "fails"
        assert named(panel_of(*marking(seed, design, (0, 0, 0, 0)))) == {}


def test_a_lenient_rater_of_three_is_named_and_two_camps_are_not():
    assert named(panel_of(*marking(0, "alone", (0, -1, 0)))) == {"B": "lenient"}
    for severities in ((0, 1), (0, 0, 1, 1)):
        panel = panel_of(*marking(0, "pairs", severities))
        assert {rater.severity.finding for rater in panel.raters()} == {"differs, with no majority"}
        assert panel.corrected is panel.study


def test_a_harsh_rater_does_not_excuse_a_generous_machine():
    raters, ratings, machine = marking(0, "alone")
    assert verdict(panel_of(raters, ratings, machine + 0.5).corrected) == "fails"


@pytest.mark.parametrize("kind", ["prompts", "subgroups"])
def test_a_fault_of_the_machine_is_not_laid_on_the_only_rater_of_those_essays(kind):
    raters, ratings, machine = marking(0, "alone", (0, 0, 0, 0))
    labels = np.where(raters[:, 0] == 3, "x", "y").astype(object)
    more = {kind: labels if kind == "prompts" else {"school": labels}}
    panel = panel_of(raters, ratings, machine + (labels == "x"), **more)
    assert (named(panel), verdict(panel.corrected)) == ({}, "fails")


def test_effects_are_those_of_least_squares_and_their_intervals_as_wide_as_theory_says():
    rng = np.random.default_rng(0)
    labels, blocks = rng.integers(3, size=900), rng.permutation(900) // 3
    values = 0.5 * labels + rng.normal(size=300)[blocks] + rng.normal(size=900)
    terms = np.c_[np.eye(3)[labels][:, 1:], np.eye(300)[blocks]]
    effects = Design(labels, blocks, np.arange(900), Sample.resampled(900)).fit(values).effects
    found = estimate(effects[2] - effects[0])
    assert found.value == pytest.approx(np.linalg.lstsq(terms, values)[0][1])
    assert found.high - found.low == pytest.approx(2 * 1.96 * np.linalg.inv(terms.T @ terms)[1, 1] ** 0.5, rel=0.12)


def test_every_layout_of_two_raters_gives_the_same_figures(tmp_path):
    raters, ratings, machine = marking(0, "pairs", count=300)
    long = long_table(raters, ratings, machine)
    found, printed = evaluated(tmp_path, long, *FLAGS)
    assert (found["essays"], found["mse"]) == (300, pytest.approx(np.mean((ratings.mean(axis=1) - machine) ** 2)))
    assert ("Rater D is harsh" in printed, printed.count("Rater ")) == (True, 1)
    own = ratings[raters == 3], ratings[:, ::-1][raters == 3]
    assert found["each_rater"][3]["qwk"] == pytest.approx(cohen_kappa_score(*own, weights="quadratic"))
    assert found["each_rater"][3]["severity_points"] == pytest.approx(1, abs=0.15)

    def figures(found):
        return [found["essays"], found["mse"], *(row["severity"] for row in found["each_rater"])]

    scores = long[["essay_id", "machine"]].drop_duplicates()
    marks = long.drop(columns="machine").sample(frac=1, random_state=0)
    wide = long.pivot(index=["essay_id", "machine"], columns="rater", values="mark").reset_index()
    merged_cells = long.assign(machine=long["machine"].mask(long["essay_id"].duplicated()))
    same_name = "--human", "mark", "--machine", "mark", "--scale", "1:6:1"
    for other, _ in (
        evaluated(tmp_path, scores.rename(columns={"machine": "mark"}), *same_name, scores=marks),
        evaluated(tmp_path, marks, *FLAGS, scores=scores),
        evaluated(tmp_path, merged_cells.rename(columns={"rater": "who"}), *FLAGS, "--rater-column", "who"),
        evaluated(tmp_path, wide, "--human", "mark=A+B+C+D", *FLAGS[2:]),
    ):
        assert figures(other) == pytest.approx(figures(found))


def test_summed_ratings_are_corrected_on_the_scale_of_the_sum(tmp_path):
    long = long_table(*marking(0, "pairs"))
    by_mean, _ = evaluated(tmp_path, long, *FLAGS)
    by_sum, _ = evaluated(tmp_path, long.assign(machine=2 * long["machine"]), *FLAGS[:-1], "2:12:1", "--combine", "sum")
    assert [one["value"] for one in by_sum["checks"]] == pytest.approx(
        [one["value"] for one in by_mean["checks"]], abs=0.01
    )


def test_raters_given_as_groups_do_not_fail_the_machine(tmp_path):
    long = long_table(*marking(0, "alone", count=1000))
    found, _ = evaluated(tmp_path, long, *FLAGS, "--group", "rater")
    assert (found["verdict"], found["subgroups"], found["smd"] > 0.15) == ("passes", [], True)


def test_marks_for_only_some_essays_and_a_table_of_groups_alone(tmp_path):
    table = long_table(*marking(0, "alone", count=40)).drop(columns="rater")
    marks = table[["essay_id", "mark"]][:30].replace({"e0": "stray"}).rename(columns={"mark": "mark_1"})
    found, _ = evaluated(tmp_path, table.drop(columns="mark"), *FLAGS, scores=marks.assign(mark_2=marks["mark_1"]))
    assert (found["essays"], found["left_out"], found["raters"][0]["exact"]) == (29, 12, 1)
    groups = table[["essay_id"]].assign(school=["x", "y"] * 20)[:38]
    found, _ = evaluated(tmp_path, table, *FLAGS, "--group", "school", scores=groups)
    assert {row["subgroup"]: row["essays"] for row in found["subgroups"]} == {"(blank)": 2, "x": 19, "y": 19}


def test_one_students_essays_are_not_taken_for_one_essay(tmp_path):
    table = long_table(*marking(0, "pairs", count=40)).drop(columns="essay_id").assign(student_id=np.arange(80) // 4)
    assert evaluated(tmp_path, table, *FLAGS)[0]["essays"] == 40


def test_prompts_come_from_a_table_of_their_own(tmp_path):
    table = long_table(*marking(0, "pairs", count=40)).assign(prompt_id=np.arange(80) // 20)
    pd.DataFrame({"prompt_id": range(4), "prompt": ["Cats", "Dogs"] * 2}).to_csv(tmp_path / "prompts.csv", index=False)
    found, _ = evaluated(tmp_path, table, *FLAGS, "--prompts", tmp_path / "prompts.csv")
    prompts = found["traits"]["mark"]["the machine"]["prompts"]
    assert {name: figures["essays"] for name, figures in prompts.items()} == {"Cats": 20, "Dogs": 20}


@pytest.mark.parametrize(
    ("table", "marks", "message"),
    [
        ("id,mark,machine\na,3,3\na,4,3\n", None, 'row 3, column "id": the id "a" is repeated and no column names'),
        ("id,rater,mark,machine\na,X,3,3\na,x,4,3\n", None, 'is repeated by rater "x"'),
        ("id,rater,mark,machine\na,X,3,3\na,Y,4,2\n", None, "has 2 here, and 3 on an earlier row"),
        ("id,machine\na,3\n", "id,mark\na,3\na,4\n", "no column names a rater"),
        ("id,machine\na,3\na,4\n", "id,mark\na,3\n", 'different essays have the id "a"'),
        ("id,machine\na,3\n", "id,mark\nb,3\n", "The ids of both tables must match"),
        ("id,machine\na,3\n", "id,grade\na,3\n", 'marks.csv: no column "mark"'),
        ("machine\n3\n", "id,mark\na,3\n", "needs the essays' ids"),
        ("id,machine\na,3\n", "id,mark\na,9\n", 'marks.csv, row 2, column "mark": score "9" is off the scale'),
    ],
)
def test_tables_that_do_not_fit_together_get_a_message(tmp_path, table, marks, message):
    (tmp_path / "table.csv").write_text(table)
    (tmp_path / "marks.csv").write_text(marks or "")
    joined = ["--scores", tmp_path / "marks.csv"] if marks else []
    result = run("evaluate", tmp_path / "table.csv", *FLAGS, *joined, "--out", tmp_path / "out")
    assert (result.status, message in result.err) == (1, True), result.err
