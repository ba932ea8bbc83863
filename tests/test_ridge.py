"""The head's averaged penalties, and its bag of words."""

from zlib import crc32

import numpy as np
import pytest
from conftest import corpus_of
from scipy.stats import norm
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from nea_disco.config import HeadConfig
from nea_disco.features.corpus import Ragged
from nea_disco.features.words import word_bags
from nea_disco.model_file.spec import Feature
from nea_disco.models.solved_layers import BagOfWords
from nea_disco.scoring.ridge import DOUBT, PENALTIES, averaged_ridge, fit_lsa, orthogonal_ridge, ridge_solution


@pytest.mark.parametrize("columns", [4, 20])
def test_averaged_ridge_is_the_weighted_mean_of_scikit_learns_fits(columns):
    rng = np.random.default_rng(columns)
    design, fresh = rng.normal(2, 3, (2, 12, columns))
    targets, usual = design[:, :2] + rng.normal(size=(12, 2)), np.array([0.5, 3])
    gains = np.r_[np.ones(columns - 1), 0], np.r_[np.ones(columns - 1), 2]
    fit = averaged_ridge(design, targets, gains, usual)
    scores, left_out, shares = [], [], []
    for gain in gains:
        for penalty in PENALTIES:
            scores.append(Ridge(penalty).fit(design * gain, targets).predict(fresh * gain))
            left_out.append(cross_val_predict(Ridge(penalty), design * gain, targets, cv=LeaveOneOut()))
            errors = left_out[-1] - targets
            prior = norm.pdf(np.log(penalty), np.log(usual * (design * gain).var(axis=0).sum()), DOUBT)
            shares.append(prior * norm.pdf(errors, 0, np.sqrt(np.mean(errors**2, axis=0))).prod(axis=0))
    shares = (shares / np.sum(shares, axis=0))[:, None]
    np.testing.assert_allclose(fresh @ fit.kernel + fit.bias, np.sum(shares * scores, axis=0), atol=1e-6)
    np.testing.assert_allclose(fit.left_out, np.sum(shares * left_out, axis=0), atol=1e-6)


@pytest.mark.parametrize("essays", [1, 2, 30])
def test_with_nothing_to_go_on_it_gives_the_mean(essays):
    targets = np.column_stack([np.arange(essays), np.full(essays, 0.5)])
    fit = averaged_ridge(np.ones((essays, 3)), targets, [np.ones(3)], np.ones(2))
    np.testing.assert_allclose(fit.kernel, 0, atol=1e-12)
    np.testing.assert_allclose(fit.bias, targets.mean(axis=0))
    assert np.isfinite(fit.left_out).all()


def test_a_bag_ignores_case_order_repeats_and_endings():
    bags = word_bags(corpus_of(["Dirigibles dock.", "dock DIRIGABLE. Dock dock.", "Café"]), 8192)
    wanted = sorted(crc32(word) % 8192 + 1 for word in (b"dirig", b"dock", b"."))
    assert [bags[essay].tolist() for essay in range(3)] == [wanted, wanted, [crc32("café".encode()) % 8192 + 1]]


def random_bags(rng, essays, buckets=60):
    held = np.c_[np.zeros(essays, bool), rng.random((essays, buckets)) < np.linspace(0.01, 0.6, buckets)]
    return Ragged.of([np.flatnonzero(row) for row in held]), held


def layer_of(weights):
    layer = BagOfWords(len(weights[0]) - 1, weights[1].shape[1])
    layer.build((None, None))
    layer.set_weights(weights)
    return layer


def test_lsa_and_the_layer_are_scikit_learns_tf_idf_without_the_rare_words():
    bags, held = random_bags(np.random.default_rng(0), 40)
    is_common = held.sum(axis=0) >= 3
    assert held[:, ~is_common].sum() > 0
    wanted, lsa = TfidfTransformer().fit_transform(held * is_common * 1.0).toarray(), fit_lsa(bags, 60, seed=0)
    np.testing.assert_allclose(lsa.rows @ lsa.rows.T, wanted @ wanted.T, atol=1e-9)
    layer = layer_of([lsa.idf, lsa.axes])
    np.testing.assert_allclose(layer(bags.padded(range(40))), lsa.rows, atol=1e-6)
    np.testing.assert_array_equal(layer(np.flatnonzero(~is_common)[None]), 0)


def test_the_head_uses_the_words_for_the_trait_that_turns_on_them():
    rng = np.random.default_rng(0)
    (bags, held), (fresh_bags, fresh_held) = random_bags(rng, 600), random_bags(rng, 600)
    features, fresh = rng.normal(size=(2, 600, 4))
    targets = np.c_[held[:, 50], features[:, 3]] + rng.normal(0, 0.2, (600, 2))
    targets[0, 0] = np.nan
    layers = ridge_solution(
        {"mean_over_time": features[:, :3], "distinct_words": features[:, 3:]},
        targets,
        HeadConfig(word_buckets=60),
        0,
        bags,
    ).layers
    from_words = layer_of(layers["bag_of_words"])(fresh_bags.padded(range(600))).numpy()
    scores = fresh @ layers["scores"][0] + layers["scores"][1] + from_words
    assert (np.mean((scores - np.c_[fresh_held[:, 50], fresh[:, 3]]) ** 2, axis=0) < 0.03).all()
    assert from_words[:, 1].std() < 0.01


def test_weighted_rows_are_scikit_learns(monkeypatch):
    rng = np.random.default_rng(0)
    design, targets, weights = rng.normal(2, 3, (12, 4)), rng.normal(size=(12, 1)), rng.uniform(0.1, 3, 12)
    monkeypatch.setattr("nea_disco.scoring.ridge.PENALTIES", np.array([7.0]))
    fit, given = (
        averaged_ridge(design, targets, [np.ones(4)], np.ones(1), weights),
        {"sample_weight": weights / weights.mean()},
    )
    np.testing.assert_allclose(fit.kernel.ravel(), Ridge(7).fit(design, targets, **given).coef_.ravel())
    np.testing.assert_allclose(
        fit.left_out.ravel(), cross_val_predict(Ridge(7), design, targets, cv=LeaveOneOut(), params=given).ravel()
    )


def test_orthogonal_ridge_fits_only_what_the_moves_and_the_branches_leave():
    rng = np.random.default_rng(0)
    states, branch = rng.normal(5, [1, 2, 3, 4], (4000, 4)), rng.normal(size=(4000, 1))
    targets, moves = states[:, :1] + 2 * states[:, 1:2] + branch, np.array([[3.0, 0, 0, 0, 1], [0, 0, 1, -2, 0]])
    kernel, bias = orthogonal_ridge({Feature.MEAN_OVER_TIME: states, Feature.PFE: branch}, targets, moves)
    np.testing.assert_allclose(moves @ kernel, 0, atol=1e-9)
    np.testing.assert_allclose(kernel[:, 0], [0, 2, 0, 0, 0], atol=0.06)
    np.testing.assert_allclose(np.mean(np.c_[states, branch] @ kernel + bias), targets.mean())
