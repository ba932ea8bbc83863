"""The benchmarks' own logic. Nothing here is timed."""

import numpy as np

from benchmarks import deberta


def test_the_gap_to_a_peer_is_paired_and_is_of_the_mean_of_the_traits_errors():
    human = np.random.default_rng(0).normal(size=(30, 6))
    table = deberta.accuracy({"ours": human + np.arange(6), "theirs": human - 1}, human)
    np.testing.assert_allclose(table.loc["ours"][:7].astype(float), [0, 1, 2, 3, 4, 5, 2.5], atol=1e-9)
    assert table.loc["theirs"].iloc[-1] == "-1.500 (-1.500 to -1.500)"


def test_distinctness_gives_nothing_for_the_overall_level():
    level, own, noise = np.random.default_rng(0).normal(size=(3, 2000, 6))
    human = 5 * level[:, :1] + own
    table = deberta.distinctness({"level": 5 * level[:, :1] + noise, "profile": own}, human)
    np.testing.assert_allclose(table.iloc[:, :6], [[0] * 6, [1] * 6], atol=0.08)
    np.testing.assert_allclose(table["closest_traits"], [25 / 26, 0], atol=0.08)
