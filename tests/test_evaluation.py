import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, mean_squared_error

from nea_disco.corpus.arrays import analyse
from nea_disco.corpus.scales import Scale
from nea_disco.evaluation.baselines import baseline_scores
from nea_disco.evaluation.measures import agreement, qwk
from nea_disco.evaluation.order import order_accuracy, shape_accuracy
from nea_disco.text.tokenizer import RESERVED, Tokenizer


@pytest.mark.parametrize("seed", range(10))
def test_measures_match_scikit_learn_with_half_points_and_unused_levels(seed):
    rng = np.random.default_rng(seed)
    human = rng.choice([1, 1.5, 3, 4.5], 30)
    machine = human + rng.normal(0, 1, 30)
    halves = np.rint(2 * np.clip(machine, 1, 5)).astype(int)
    kappa = cohen_kappa_score((2 * human).astype(int), halves, labels=np.arange(2, 11), weights="quadratic")
    assert agreement(human, machine, Scale(1, 5, 0.5)) == pytest.approx(
        {"mse": mean_squared_error(human, machine), "qwk": kappa}
    )


def test_qwk_at_the_edges():
    assert qwk(np.array([3.0, 3.0]), np.array([3.1, 2.9]), Scale(1, 5, 1)) is None
    assert qwk(np.array([1.0, 2.0, 5.0]), np.full(3, 3.0), Scale(1, 5, 1)) == 0
    # Unrounded: 2 cov / (var + var + difference of means squared) = 2 / (1 + 1 + 0.0625).
    assert qwk(np.array([1.0, 3.0]), np.array([1.25, 3.25]), Scale(1, 5, 0)) == pytest.approx(2 / 2.0625)


def test_order_accuracy():
    accuracy = order_accuracy(np.array([2.0, -1.0, 1.0, 3.0]), np.array([1.0, -2.0, 1.0, 4.0]))
    assert accuracy == {"pairwise": 2.5 / 4, "single": 4 / 8}


def test_the_shape_baseline_sees_paragraph_lengths_and_not_words():
    tokenizer = Tokenizer((*RESERVED, "a", "b"), False, True)
    original = [np.array([3, 2, 4, 4, 4, 0])] * 50
    for twin, expected in (([4, 4, 4, 2, 3, 0], 1.0), ([4, 2, 4, 4, 3, 0], 0.5)):
        pairs = original, [np.array(twin)] * 50
        assert shape_accuracy(tokenizer, pairs, pairs) == {"pairwise": expected, "single": expected}


def test_each_baseline_learns_what_it_can_see_and_no_test_score():
    rng = np.random.default_rng(0)
    good, length = rng.integers(2, size=120), rng.integers(20, 60, size=120)
    texts = [("fine work " if flag else "poor work ") * count for flag, count in zip(good, length, strict=True)]
    scores = np.column_stack([good, np.log(length)])
    train, dev, test = np.split(np.arange(120), [80, 100])
    hidden = np.where(np.arange(120)[:, None] < 100, scores, np.nan)
    predicted = baseline_scores(texts, analyse(texts), hidden, train, dev, test)
    errors = {name: np.mean((values - scores[test]) ** 2, axis=0) for name, values in predicted.items()}
    assert predicted["mean"] == pytest.approx(np.tile(scores[train].mean(axis=0), (20, 1)))
    assert errors["TF-IDF ridge"][0] < 0.01 < 0.15 < errors["length and shape"][0]
    assert errors["length and shape"][1] < 0.01 < errors["mean"][1]
