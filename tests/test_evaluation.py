import numpy as np
import pytest
from conftest import corpus_of
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from nea_disco.evaluation.baselines import baseline_scores, left_out_scores
from nea_disco.evaluation.probes.order import order_accuracy, shape_accuracy
from nea_disco.text.tokenizer import RESERVED, Tokenizer


def test_order_accuracy():
    accuracy = order_accuracy(np.array([2.0, -1.0, 1.0, 3.0]), np.array([1.0, -2.0, 1.0, 4.0]))
    assert accuracy == {"pairwise": 2.5 / 4, "single": 4 / 8}


def test_the_shape_baseline_sees_paragraph_lengths_and_not_words():
    tokenizer = Tokenizer((*RESERVED, "a", "b"), False, True)
    original = [np.array([3, 2, 4, 4, 4, 0])] * 50
    for negative, expected in (([4, 4, 4, 2, 3, 0], 1.0), ([4, 2, 4, 4, 3, 0], 0.5)):
        pairs = original, [np.array(negative)] * 50
        assert shape_accuracy(tokenizer, pairs, pairs) == {"pairwise": expected, "single": expected}


def test_each_baseline_learns_what_it_can_see_and_no_test_score():
    rng = np.random.default_rng(0)
    good, length = rng.integers(2, size=120), rng.integers(20, 60, size=120)
    texts = [("fine work " if flag else "poor work ") * count for flag, count in zip(good, length, strict=True)]
    scores = np.column_stack([good, np.log(length)])
    train, dev, test = np.split(np.arange(120), [80, 100])
    hidden = np.where(np.arange(120)[:, None] < 100, scores, np.nan)
    predicted = baseline_scores(texts, corpus_of(texts), hidden, np.full(120, ""), train, dev, test)
    errors = {name: np.mean((values - scores[test]) ** 2, axis=0) for name, values in predicted.items()}
    assert predicted["mean"] == pytest.approx(np.tile(scores[train].mean(axis=0), (20, 1)))
    assert errors["TF-IDF ridge"][0] < 0.01 < 0.15 < errors["length and shape"][0]
    assert errors["length and shape"][1] < 0.01 < errors["mean"][1]


def test_a_baseline_holds_a_training_essay_out_and_knows_each_groups_mean():
    rng = np.random.default_rng(0)
    features, scores = sparse.random_array((12, 30), density=0.4, rng=rng, format="csr"), rng.normal(5, 1, 12)
    for clusters in (np.arange(12), rng.integers(5, size=12)):
        wanted = cross_val_predict(Ridge(2.0), features.toarray(), scores, groups=clusters, cv=LeaveOneGroupOut())
        for form in (features, features.toarray()):
            assert left_out_scores(form, scores, 2.0, clusters) == pytest.approx(wanted)
    texts, groups = ["Some words here."] * 8, np.array(list("aabbaabc"))
    scores, parts = np.array([[1.0, 3, 10, 12, 0, 0, 0, 0]]).T, np.split(np.arange(8), [4, 5])
    assert list(baseline_scores(texts, corpus_of(texts), scores, groups, *parts)["mean"][:, 0]) == [2, 11, 6.5]
