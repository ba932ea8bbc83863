"""`score --review`."""

import io

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, TRAIN, column, run, succeed
from hypothesis import given
from hypothesis import strategies as st

from nea_disco import ConfigError, Scorer
from nea_disco.io.labels.scales import Scale
from nea_disco.scoring.calibration.forecast import Forecast
from nea_disco.scoring.review import Priority, Quota, review_ranks

PLAIN = column(TRAIN, "text")[:12]
# A near-copy is known only once the whole file is read.
TEXTS = [*PLAIN, PLAIN[0], "Too short.", (ROOT / "tests/cases/disclosure.txt").read_text()]


@pytest.mark.parametrize(
    ("given", "count"),
    [("7", 7), (7, 7), ("1", 1), ("1.0", 25), ("10%", 3), (0.1, 3), (".2", 5), ("0", 0), ("100 %", 25)],
)
def test_a_quota_is_a_count_or_a_share(given, count):
    assert Quota.of(given).among(25) == count


@pytest.mark.parametrize("given", ["-1", "1.5", "120%", "many", "", "nan", float("nan"), True, -2, [3]])
def test_anything_else_is_refused(given):
    with pytest.raises(ConfigError, match="neither a count nor a share"):
        Quota.of(given)


@given(st.lists(st.builds(Priority, st.booleans(), st.booleans(), st.floats(0, 1))), st.integers(0, 12))
def test_the_highest_priorities_are_marked_and_every_disclosure(priorities, count):
    ranks = review_ranks(priorities, Quota(count))
    disclosures = {at for at, one in enumerate(priorities) if one.may_disclose_harm}
    assert sorted(ranks.values()) == list(range(1, 1 + max(min(count, len(priorities)), len(disclosures))))
    assert disclosures <= set(ranks)
    assert [priorities[at] for at in sorted(ranks, key=ranks.get)] == sorted(priorities, reverse=True)[: len(ranks)]


def test_a_forecast_agrees_with_simulated_raters():
    raters = np.random.default_rng(0).normal(3.2, 0.6, 200_000)
    forecast = Forecast.of(Scale(1, 6, 1), 3.6, np.quantile(raters, [0.1, 0.9]))
    assert forecast.chance_of_wrong_side(4) == pytest.approx(np.mean(raters < 3.5), abs=0.01)
    assert forecast.chance_of_wrong_side(5) == pytest.approx(np.mean(raters >= 4.5), abs=0.01)
    assert forecast.squared_error == pytest.approx(np.mean(((4 - raters) / 5) ** 2), rel=0.02)


def test_the_command_and_python_mark_the_same_essays(tmp_path):
    pd.DataFrame({"text": TEXTS}).to_csv(table := tmp_path / "essays.csv", index=False)
    rows = pd.read_csv(io.StringIO(succeed("score", table, "--review", 6, "--cut", "cohesion=3").out))
    found = Scorer.load().score(TEXTS, review=0.4, cut={"cohesion": 3})
    assert rows.review_rank.astype("Int64").tolist() == found.review_rank.tolist()
    marked = found[found.review].sort_values("review_rank")
    assert (marked.review_rank.tolist(), found.review_rank.count()) == ([1, 2, 3, 4, 5, 6], 6)
    assert (marked.index[0], set(marked.index[1:4]), marked.reasons.all()) == (14, {0, 12, 13}, True)
    assert Scorer.load().score(TEXTS, review=0).review.tolist() == [False] * 14 + [True]
    assert "--review: '2.5' is neither" in run("score", table, "--review", "2.5").err
