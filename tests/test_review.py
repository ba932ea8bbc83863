"""Ranges, `--details`, `--cut`, and the report's sections on them."""

import csv
import hashlib
import io
import json

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, TEST, TRAIN, column, run, succeed

from nea_disco import ConfigError, Scorer
from nea_disco.io.labels.scales import Scale, Scales
from nea_disco.scoring.calibration.ranges import fitted_ranges, ranges_of


def test_a_range_holds_four_in_five_where_errors_grow_along_the_scale():
    rng, scales = np.random.default_rng(0), Scales({"a": {"x": Scale(0, 100, 1), "y": Scale(0, 10, 0)}}, "prompt")
    groups, units = rng.choice(["x", "y"], 24_000), rng.uniform(0.1, 0.7, (24_000, 1))
    machine = scales.from_unit(units, groups)
    human = scales.from_unit(units * (1 + rng.normal(0, np.where(groups == "x", 0.1, 0.2))[:, None]), groups)
    ranges = fitted_ranges(scales, groups[:4000], human[:4000], machine[:4000])
    low, high = ranges_of(machine, groups, scales, ranges)[4000:, 0].T
    inside = pd.Series((low <= human[4000:, 0]) & (human[4000:, 0] <= high))
    assert inside.groupby([groups[4000:], units[4000:, 0] // 0.1]).mean().between(0.74, 0.87).all()
    assert fitted_ranges(scales, groups[:20], human[:20], machine[:20]) == {}


def test_details_are_the_same_from_the_command_and_from_python():
    rows = pd.read_csv(io.StringIO(succeed("score", TEST, "--details").out), keep_default_na=False)
    found = Scorer.load().score(TEST, details=True).reset_index()
    pd.testing.assert_frame_equal(rows, found, check_dtype=False, atol=1e-5)
    assert found["grammar"].between(found["grammar_low"], found["grammar_high"]).all()
    assert not found["review"].any()
    other = Scorer.load("argument").score([""], details=True).iloc[0]
    assert (other["review"], other["reasons"], np.isnan(other["holistic_low"])) == (
        True,
        "The essay has no text.",
        True,
    )
    assert other["model"] != found["model"][0]


def test_essays_whose_range_reaches_a_cut_are_for_review():
    found = Scorer.load().score(column(TRAIN, "text"), cut={"Cohesion": 3})
    # A raw score of 2.75 rounds to the cut.
    near = (found["cohesion_low"] <= 2.75) & (found["cohesion_high"] >= 2.75)
    assert (found["review"].tolist(), 0 < near.mean() < 1) == (near.tolist(), True)
    rows = csv.DictReader(io.StringIO(succeed("score", TRAIN, "--cut", "cohesion=3").out))
    assert [row["reasons"] for row in rows] == ["The score for cohesion is near the cut of 3." * one for one in near]


@pytest.mark.parametrize(("cut", "said"), [("9", "off the scale"), ("style=3", "not a trait"), ("high", "not a score")])
def test_a_bad_cut_is_refused(cut, said):
    assert said in run("score", TEST, "--cut", cut).err
    with pytest.raises(ConfigError):
        Scorer.load().score(["A text."], cut=cut)


def test_a_model_without_calibration_data_says_so():
    result = succeed("score", TEST, "--model", ROOT / "tests/released/1/paper.h5", "--cut", "cohesion=3")
    assert "no calibration data" in result.err
    assert {row["cohesion_low"] for row in csv.DictReader(io.StringIO(result.out))} == {""}


def evaluated(tmp_path, table, *flags):
    pd.DataFrame(table).to_csv(tmp_path / "table.csv", index=False)
    result = succeed("evaluate", tmp_path / "table.csv", *flags, "--out", tmp_path / "out")
    return json.loads((tmp_path / "out/metrics.json").read_text()), result


def test_the_review_curve_by_hand(tmp_path):
    # Three are on the wrong side of 2.5: one that is flagged, the nearest, and one that is far off.
    table = {
        "h": [1, 2, 4, 1, 1, 1, 4, 4, 4, 4],
        "m": [4, 2.6, 1, 1.5, 1.5, 1.5, 3.2, 3.5, 3.5, 3.5],
        "flags": ["short"] + [""] * 9,
    }
    found, _ = evaluated(tmp_path, table, "--human", "h", "--machine", "m", "--scale", "1:4:1", "--cut", 3)
    points = {row["share"]: (row["agreement"], row["at_random"]) for row in found["review"]}
    assert [points[share] for share in (0, 0.1, 0.2, 0.5)] == [(0.7, 0.7), (0.8, 0.73), (0.9, 0.76), (0.9, 0.85)]
    assert (
        hashlib.sha256((tmp_path / "table.csv").read_bytes()).hexdigest() in (tmp_path / "out/report.html").read_text()
    )


def test_the_verdict_follows_rsmtool_and_raters_are_compared_on_equal_terms(tmp_path):
    rng = np.random.default_rng(0)
    true = rng.normal(3.5, 1.2, 300)
    first, second = np.clip(np.round(true + rng.normal(0, 0.5, (2, 300))), 1, 6)
    second[100:], machine = np.nan, true + rng.normal(0, 0.5, 300)
    table, trimmed = {"a": first, "b": second, "m": machine}, machine.clip(0.5002, 6.4998)

    def qwk(one, other):
        return 2 * np.cov(one, other, bias=True)[0, 1] / (one.var() + other.var() + (one.mean() - other.mean()) ** 2)

    found, _ = evaluated(tmp_path, table, "--human", "a", "--second-human", "b", "--machine", "m", "--scale", "1:6:1")
    wanted = (
        qwk(first, trimmed),
        (trimmed - first).mean() / first.std(ddof=1),
        qwk(first, trimmed) - qwk(first[:100], second[:100]),
    )
    assert [check["value"] for check in found["checks"]] == pytest.approx(wanted)
    # The score is now the ratings' mean, in half points.
    found, _ = evaluated(tmp_path, table, "--human", "h=a+b", "--machine", "m", "--scale", "1:6:1")
    exact = np.mean(np.round(machine.clip(1, 6))[:100] == first[:100]), np.mean(first[:100] == second[:100])
    assert (found["raters"][0]["machine_exact"], found["raters"][0]["exact"]) == pytest.approx(exact)


@pytest.mark.parametrize(("noise", "is_distinct"), [(0.05, False), (1, True)])
def test_traits_that_are_not_distinct_are_named(tmp_path, noise, is_distinct):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 1)) + rng.normal(0, [0.5, 0.5, noise, noise], (200, 4))
    found, result = evaluated(tmp_path, dict(zip("abxy", table.T, strict=True)), "--human", "a,b", "--machine", "x,y")
    (row,), by_numpy = found["correlations"], np.corrcoef(table.T)
    assert (row["human"], row["machine"]) == pytest.approx((by_numpy[0, 1], by_numpy[2, 3]))
    assert (row["distinct"], "not really distinct" not in result.err) == (is_distinct, is_distinct)


def test_a_report_tells_what_its_scorer_was_made_from(trained):
    page, fingerprint = (
        (trained.folder / "report.html").read_text(),
        Scorer.load(trained.model).score(TEST, details=True)["model"],
    )
    for wanted in (
        hashlib.sha256(TRAIN.read_bytes()).hexdigest(),
        "encoder.h5",
        "CC BY-NC-SA",
        "seed",
        fingerprint.iloc[0],
    ):
        assert wanted in page
