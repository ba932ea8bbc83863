"""The measures, through `evaluate` and alone, against scikit-learn, SciPy, hand-worked cases and RSMTool."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from conftest import read_rows, run, succeed
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import cohen_kappa_score, mean_squared_error

from nea_disco.evaluation.bootstrap import Estimate, Sample, estimate
from nea_disco.evaluation.evidence import Evidence, Predictions, Raters, TraitScores
from nea_disco.evaluation.findings import findings, studies_of
from nea_disco.evaluation.measures import agreement, prmse, ranks
from nea_disco.evaluation.verdict import SUBGROUP, Check
from nea_disco.io.labels.scales import Scale, Scales
from nea_disco.scoring.calibration.rescaling import as_score_type, fitted_rescaling

FLAGS = ["--human", "human", "--machine", "machine"]


def simulated(count, seed=0, noise=0.4):
    """Two raters and a machine around a true score, on 0 to 5. A third of the second ratings are blank."""
    rng = np.random.default_rng(seed)
    true = rng.normal(2.2, 1.1, count)
    human, second = np.clip(np.rint(true + rng.normal(0, 0.4, (2, count))), 0, 5)
    table = {"human": human, "second": np.where(np.arange(count) % 3, second, np.nan)}
    table |= {"machine": np.clip(0.9 * true + 0.25 + rng.normal(0, noise, count), 0, 5)}
    return pd.DataFrame(table | {"school": rng.choice(list("abc"), count), "words": rng.poisson(np.exp(5 + true / 3))})


def evaluate(table, folder, *flags):
    pd.DataFrame(table).to_csv(folder / "table.csv", index=False)
    succeed("evaluate", folder / "table.csv", *FLAGS, *flags, "--out", folder / "out")
    return json.loads((folder / "out/metrics.json").read_text())


def kappa(human, machine, points):
    return cohen_kappa_score(
        np.rint(human).astype(int), np.rint(machine).astype(int), labels=points, weights="quadratic"
    )


def plainly(human, machine, scale):
    found = agreement(np.array(human, float), np.array(machine, float), scale, Sample.plain(len(human)))
    return {name: estimate(draws).value for name, draws in found.items()}


@pytest.mark.parametrize("seed", range(10))
def test_agreement_with_half_points_zeros_and_unused_levels(seed):
    rng = np.random.default_rng(seed)
    human = rng.choice([0, 1.5, 3, 4.5], 30)
    machine = human + rng.normal(0, 1, 30)
    halves = np.rint(2 * np.clip(machine, 0, 5))
    spread = human.var() + machine.var() + (human.mean() - machine.mean()) ** 2
    assert plainly(human, machine, Scale(0, 5, 0.5)) == pytest.approx(
        {
            "mse": mean_squared_error(human, machine),
            "qwk": kappa(2 * human, halves, np.arange(11)),
            "qwk_continuous": 1 - mean_squared_error(human, machine) / spread,
            "exact": np.mean(halves == 2 * human),
            "adjacent": np.mean(np.abs(halves - 2 * human) <= 1),
            "pearson": stats.pearsonr(human, machine).statistic,
            "spearman": stats.spearmanr(human, machine).statistic,
            "smd": (machine.mean() - human.mean()) / human.std(ddof=1),
        }
    )


@pytest.mark.parametrize(
    ("human", "machine", "step", "undefined"),
    [
        ([1, 2, 5], [3.3] * 3, 1, {"pearson", "spearman"}),
        ([3, 3], [3.1, 2.9], 1, {"qwk", "pearson", "spearman", "smd"}),
        ([0.1] * 7, [0.1] * 7, 0.1, {"qwk", "qwk_continuous", "pearson", "spearman", "smd"}),
        ([2], [4], 1, {"pearson", "spearman", "smd"}),
        ([1, 3], [1.25, 3.25], 0, {"exact", "adjacent"}),
    ],
)
def test_what_is_undefined_and_no_more(human, machine, step, undefined):
    found = plainly(human, machine, Scale(0, 5, step))
    assert {name for name, value in found.items() if value is None} == undefined
    assert found["qwk"] in (0, None) if step else found["qwk"] == pytest.approx(2 / 2.0625)


def test_halfway_rounds_up_whatever_the_step():
    assert list(Scale(0, 1, 0.1).rounded(np.array([0.15, 0.25, 0.35, -3, 0.7]))) == [0.2, 0.3, 0.4, 0, 0.7]


def test_prmse_by_hand_and_against_the_true_scores():
    # Error variance 0.5; true variance (between - 2 * 0.5) / (5 - 9 / 5); the machine's error (2.5 - 3 * 0.5) / 5.
    ratings, machine = np.array([[1, 2], [3, np.nan], [5, 6]]), np.array([2.0, 3.0, 4.5])
    between = 2 * (1.5 - 3.4) ** 2 + (3 - 3.4) ** 2 + 2 * (5.5 - 3.4) ** 2
    assert prmse(ratings, machine, Sample.plain(3))[0] == pytest.approx(1 - 0.2 / ((between - 1) / 3.2))
    rng = np.random.default_rng(0)
    true = rng.normal(size=50_000)
    ratings, machine = true[:, None] + rng.normal(0, 0.8, (50_000, 2)), true + rng.normal(0, 0.5, 50_000)
    ratings[::2, 1] = np.nan
    assert prmse(ratings, machine, Sample.plain(50_000))[0] == pytest.approx(0.75, abs=0.02)


def test_each_draw_is_the_measure_of_a_resample():
    table, sample = simulated(40), Sample.resampled(40)
    human, machine = table["human"].to_numpy(), table["machine"].to_numpy()
    draws = agreement(human, machine, Scale(0, 5, 1), sample)
    for draw in (1, 700, 2000):
        essays = np.repeat(np.arange(40), sample.weights[draw, sample.bundles].astype(int))
        assert draws["qwk"][draw] == pytest.approx(kappa(human[essays], machine[essays], np.arange(6)))
        assert draws["pearson"][draw] == pytest.approx(stats.pearsonr(human[essays], machine[essays]).statistic)


@pytest.mark.parametrize("count", [300, 9000])
def test_an_interval_is_as_wide_as_theory_says_with_or_without_bundles(count):
    human, machine = simulated(count)[["human", "machine"]].to_numpy().T
    found = estimate(agreement(human, machine, Scale(0, 5, 1), Sample.resampled(count))["mse"])
    assert found.high - found.low == pytest.approx(2 * 1.96 * stats.sem((human - machine) ** 2), rel=0.1)


def test_evaluate_with_a_second_rater_groups_and_length(tmp_path):
    table = simulated(2000)
    table.loc[5, "machine"] = table.loc[6, "human"] = np.nan
    found = evaluate(table, tmp_path, "--second-human", "second", "--group", "school", "--scale", "0:5:1")
    assert [row["reason"] for row in read_rows(tmp_path / "out/report-tables/left-out.csv")] == [
        "no machine score",
        "no human score",
    ]
    table = table.drop([5, 6])
    human, machine, twice = table["human"], table["machine"], table.dropna()
    assert (found["essays"], found["verdict"]) == (1998, "passes")
    assert (found["mse"], found["qwk"]) == pytest.approx(
        (mean_squared_error(human, machine), kappa(human, machine, np.arange(6)))
    )
    (raters,) = found["raters"]
    assert (raters["essays"], raters["qwk"]) == pytest.approx(
        (len(twice), kappa(twice["human"], twice["second"], np.arange(6)))
    )
    differences = ((machine - machine.mean()) / machine.std() - (human - human.mean()) / human.std()).groupby(
        table["school"]
    )
    assert {row["subgroup"]: row["difference"] for row in found["subgroups"]} == pytest.approx(dict(differences.mean()))
    length = np.log1p(table[["words"]])
    fits = [LinearRegression().fit(length, scores) for scores in (human, machine)]
    beyond = stats.pearsonr(human - fits[0].predict(length), machine - fits[1].predict(length)).statistic
    assert [found["length"][0][name] for name in ("human_r2", "machine_r2", "partial_r")] == pytest.approx(
        [fits[0].score(length, human), fits[1].score(length, machine), beyond]
    )


def test_prompts_with_their_own_scales_are_measured_apart(tmp_path):
    low = simulated(60).assign(task="low")
    high = simulated(30, seed=1).assign(task="high", human=lambda own: 10 * own["human"] + 10, machine=35.0)
    found = evaluate(pd.concat([low, high]), tmp_path, "--scale-by", "task", "--scale", "low=0:5:1,high=0:60:1")
    assert found["qwk"] == pytest.approx(kappa(low["human"], low["machine"], np.arange(6)) / 2)
    assert (found["pearson"], found["verdict"]) == (None, "fails")
    assert "undefined" in (tmp_path / "out/report-tables/prompts.csv").read_text()


def test_an_inferred_scale_does_not_flatter_the_machine(tmp_path):
    found = evaluate({"human": [2, 3, 4, 4], "machine": [1.1, 3, 4, 5.2]}, tmp_path)
    assert (found["exact"], found["qwk"]) == pytest.approx((0.5, kappa([2, 3, 4, 4], [1, 3, 4, 5], np.arange(1, 6))))


def test_evaluates_scaled_scores_are_the_tables_own_or_else_keep_the_machines_ties(tmp_path):
    table = simulated(200).assign(machine=lambda own: own["machine"].clip(1, 4).round())
    types = evaluate(table, tmp_path)["traits"]["human"]["the machine"]["score_types"]
    assert types["scaled"]["spearman"] == pytest.approx(types["raw"]["spearman"])
    assert "these very essays" in (tmp_path / "out/report.html").read_text()
    assert evaluate(table.assign(machine_scaled=table["human"]), tmp_path, "--score-type", "scaled")["mse"] == 0
    alone = evaluate({"human": [3], "machine": [3.0]}, tmp_path)
    assert (alone["qwk"], alone["intervals"]["mse"], alone["verdict"]) == (None, None, "too few essays to tell")


def test_a_row_of_totals_is_not_an_essay(tmp_path):
    found = evaluate({"name": ["a", "b", "Total:"], "human": [2, 3, 5], "machine": [2, 4, 6]}, tmp_path)
    assert (found["mse"], found["left_out"]) == (0.5, 1)


def test_summed_ratings_give_the_prmse_of_their_mean(tmp_path):
    table = simulated(200).dropna().rename(columns={"human": "first"})
    table["human"] = (table["first"] + table["second"]) / 2
    by_mean = evaluate(table, tmp_path, "--second-human", "first+second")
    by_sum = evaluate(
        table.assign(human=2 * table["human"], machine=2 * table["machine"]), tmp_path, "--second-human", "first+second"
    )
    assert [own["raters"][0]["ratings_summed"] for own in (by_mean, by_sum)] == [1, 2]
    assert (by_sum["prmse"], by_sum["degradation"]) == pytest.approx((by_mean["prmse"], by_mean["degradation"]))
    assert by_mean["raters"][0]["adjacent"] == pytest.approx(np.mean(np.abs(table["first"] - table["second"]) <= 1))
    assert Raters.of(np.ones(2), np.array([[1, np.nan], [np.nan, 1]]), Scale(0, 5, 1)) is None


@pytest.mark.parametrize(
    ("found", "essays", "verdict"),
    [
        ((0.02, -0.09, 0.1), 30, "passes"),
        ((0.02, -0.09, 0.1), 29, "too few essays to tell"),
        ((0.15, 0.05, 0.25), 400, "too few essays to tell"),
        ((-0.2, -0.3, -0.11), 400, "fails"),
        ((0.0, None, None), 400, "too few essays to tell"),
        ((None, None, None), 400, "undefined"),
    ],
)
def test_a_check_goes_by_its_interval(found, essays, verdict):
    assert Check("", "", SUBGROUP, essays, essays, Estimate(*found)).verdict == verdict


def compared(human, systems, subgroups=None):
    count, scores = len(human), {name: Predictions(*[np.atleast_2d(own)] * 2) for name, own in systems.items()}
    trait = TraitScores("t", {"": Scale(0, 5, 0.5)}, np.asarray(human), np.zeros((count, 0)), scores)
    names = list(systems)
    evidence = Evidence(
        [""] * count, None, None, np.full(count, ""), [trait], names[0], names[-1], subgroups=subgroups or {}
    )
    return findings(evidence, studies_of(evidence))


def test_random_groups_seldom_fail_and_a_marked_down_one_does():
    failed = 0
    for seed in range(10):
        table = simulated(400, seed, noise=0.9)
        groups = {"g": np.random.default_rng(seed).choice(list("abcd"), 400).astype(object)}
        checks = compared(table["human"], {"a": table["machine"]}, groups)["checks"]
        failed += any(check["verdict"] == "fails" for check in checks if check["where"])
    assert failed <= 1
    checks = compared(table["human"], {"a": table["machine"] - (groups["g"] == "b")}, groups)["checks"]
    assert {check["where"]: check["verdict"] for check in checks}["g: b"] == "fails"


def test_wilcoxon_can_favour_the_worse_system_and_the_bootstrap_does_not():
    human = np.repeat([3.0, 1.0], [800, 200])
    against = compared(human, {"mode": np.full(1000, 3.0), "mean": np.full(1000, 2.6)})["traits"]["t"]["mode"][
        "against"
    ]
    test = stats.wilcoxon((human - 3) ** 2, (human - 2.6) ** 2, alternative="less")
    assert against["wilcoxon_p"] == pytest.approx(2 * test.pvalue)
    assert against["mse_difference"] == pytest.approx(0.16)
    assert 0 < against["intervals"]["mse_difference"][0] < 0.16
    assert against["bootstrap_p"] < 0.01


def test_a_lead_that_only_one_seed_has_is_not_significant():
    table = simulated(500)
    seeds = np.stack([table["human"], table["machine"] + 0.1, table["machine"] - 0.1])
    found = compared(table["human"], {"lucky": seeds, "steady": [table["machine"]] * 3})["traits"]["t"]["lucky"]
    assert found["mse_by_seed"] == pytest.approx([mean_squared_error(table["human"], own) for own in seeds])
    assert found["against"]["mse_difference"] < 0 < found["against"]["intervals"]["mse_difference"][1]


def test_rescaling_gives_the_raters_mean_and_spread_and_a_small_group_borrows():
    rng = np.random.default_rng(0)
    human, groups = rng.normal(50, 5, (43, 1)), np.repeat(["a", "b"], [40, 3])
    machine = 45 + 0.3 * (human - 50) + rng.normal(0, 1, (43, 1))
    scales = Scales({"t": {"a": Scale(10, 90, 1), "b": Scale(10, 90, 1)}}, "g")
    rescaling = fitted_rescaling(scales, groups, human, machine)
    scaled = as_score_type("scaled", machine, groups, scales, rescaling)
    assert (scaled[:40].mean(), scaled[:40].std()) == pytest.approx((human[:40].mean(), human[:40].std()))
    assert rescaling["t"]["b"][0] == pytest.approx(human.std() / machine.std())
    np.testing.assert_array_equal(as_score_type("scaled-rounded", machine, groups, scales, rescaling), np.rint(scaled))
    assert fitted_rescaling(scales, groups, human, np.full((43, 1), 40.1))["t"]["a"] == [1, 0]


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("human,machine\n3,x\n", [], 'row 2, column "machine": score "x" is not a number'),
        ("human,machine\n3,1e200\n", [], "row 2: a score is too large"),
        ("human,machine\n7,3\n", ["--scale", "1:5:1"], 'score "7" is off the scale'),
        ("human,machine,b\n3,3,?\n", ["--second-human", "b"], 'column "b": score "?" is not a number'),
        ("human,machine\n3,3\n", ["--second-human", "human"], "part of the score already"),
        ("human,machine\n3,\n,3\n", [], "no row has both scores"),
        ("human,model\n3,3\n", [], 'no column "machine"'),
        ("human,machine\n3,3\n", ["--group", "sex"], "Check --group"),
        ("human,machine\n3,3\n", ["--scale", "a=1:5:1"], "Give their column as --scale-by"),
        ("human,machine,words\n3,3,-4\n", [], "not a number of words"),
        ("human,machine,n\n" + "".join(f"3,3,{n}\n" for n in range(101)), ["--group", "n"], "101 different values"),
    ],
)
def test_a_bad_table_gets_a_message_and_no_report(tmp_path, content, flags, message):
    (tmp_path / "t.csv").write_text(content)
    result = run("evaluate", tmp_path / "t.csv", *FLAGS, *flags, "--out", tmp_path / "out")
    assert (result.status, message in result.err, (tmp_path / "out").exists()) == (1, True, False), result.err


_RSMTOOL = """
import json, sys
import pandas as pd
from rsmtool.analyzer import Analyzer
from rsmtool.utils.metrics import difference_of_standardized_means
from rsmtool.utils.prmse import prmse_true

table = pd.read_csv(sys.argv[1])
human, machine, twice = table["human"], table["machine"], table.dropna()
whole = human.mean(), machine.mean(), human.std(), machine.std()
print(json.dumps({
    "machine": Analyzer.metrics_helper(human, machine).to_dict(),
    "rounded": Analyzer.metrics_helper(human, machine.round()).to_dict(),
    "raters": Analyzer.metrics_helper(twice["human"], twice["second"], smd_method="pooled").to_dict(),
    "prmse": prmse_true(machine, table[["human", "second"]]),
    "groups": {
        name: difference_of_standardized_means(own["human"], own["machine"], *whole)
        for name, own in table.groupby("school")
    },
}))
"""


@pytest.mark.skipif("RSMTOOL_PYTHON" not in os.environ, reason="make rsmtool runs this, in an environment of its own")
def test_against_rsmtool(tmp_path):
    ours = evaluate(simulated(500), tmp_path, "--second-human", "second", "--group", "school", "--scale", "0:5:1")
    command = [os.environ["RSMTOOL_PYTHON"], "-c", _RSMTOOL, tmp_path / "table.csv"]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    for own, other in ((ours, theirs["machine"]), (ours["raters"][0], theirs["raters"])):
        assert [own[name] for name in ("mse", "qwk_continuous", "pearson", "smd")] == pytest.approx(
            [other["RMSE"] ** 2, other["wtkappa"], other["corr"], other["SMD"]], abs=1e-9
        )
    rounded = theirs["rounded"]
    assert (ours["qwk"], 100 * ours["exact"], 100 * ours["adjacent"], ours["prmse"]) == pytest.approx(
        (rounded["wtkappa"], rounded["exact_agr"], rounded["adj_agr"], theirs["prmse"]), abs=1e-9
    )
    assert {row["subgroup"]: row["difference"] for row in ours["subgroups"]} == pytest.approx(
        theirs["groups"], abs=1e-9
    )


@given(st.lists(st.integers(0, 6).map(lambda half: half / 2), min_size=1, max_size=30))
def test_ranks_are_scipys(values):
    assert list(ranks(np.array(values))) == list(stats.rankdata(values))
