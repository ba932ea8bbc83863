"""The solver of the one fit, held to scikit-learn and to a plain minimisation of its loss."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict

from nea_disco.scoring.fitting import ridge
from nea_disco.scoring.fitting.ridge import AttackRows, EssayRows, fit_ridge

PENALTY = 7.0


@pytest.fixture
def one_penalty(monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([PENALTY]))


def rows_of(columns, targets, **others):
    return replace(EssayRows(columns, targets, np.ones(len(columns)), np.arange(len(columns))), **others)


def fitted(rows, expected=None, attacks=None):
    width = rows.columns.shape[1]
    traits = rows.targets.shape[1]
    no_attacks = AttackRows(np.zeros((0, width)), np.zeros((0, traits)), np.zeros((0, traits)))
    return fit_ridge(rows, np.zeros((width, traits)) if expected is None else expected, attacks or no_attacks)


@pytest.mark.parametrize("width", [4, 20])
def test_without_attacks_it_is_scikit_learns_ridge_with_weights_and_clusters(one_penalty, width):
    rng = np.random.default_rng(width)
    columns = rng.normal(2, 3, (12, width))
    targets = rng.normal(size=(12, 2))
    weights = rng.uniform(0.1, 3, 12)
    clusters = np.array([0, 0, 2, 3, 3, 3, 6, 7, 8, 8, 10, 11])
    fit = fitted(rows_of(columns, targets, weights=weights, clusters=clusters))
    given = {"sample_weight": weights / weights.mean()}
    peer = Ridge(PENALTY).fit(columns, targets, **given)
    np.testing.assert_allclose(fit.kernel, peer.coef_.T, atol=1e-9)
    np.testing.assert_allclose(fit.intercept, peer.intercept_, atol=1e-9)
    left_out = cross_val_predict(peer, columns, targets, groups=clusters, cv=LeaveOneGroupOut(), params=given)
    np.testing.assert_allclose(fit.left_out, left_out, atol=1e-8)


def test_the_penalty_is_the_geometric_mean_by_likelihood_and_prior():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(15, 6))
    targets = columns[:, :1] + rng.normal(size=(15, 1))
    shares = []
    for penalty in ridge._PENALTIES:
        errors = cross_val_predict(Ridge(penalty), columns, targets[:, 0], cv=LeaveOneOut()) - targets[:, 0]
        likelihood = norm.pdf(errors, 0, np.sqrt(np.mean(errors**2))).prod()
        shares.append(likelihood * norm.pdf(np.log(penalty), np.log(ridge._USUAL_PENALTY), ridge._DOUBT))
    chosen = np.exp(np.average(np.log(ridge._PENALTIES), weights=shares))
    peer = Ridge(chosen).fit(columns, targets[:, 0])
    np.testing.assert_allclose(fitted(rows_of(columns, targets)).kernel[:, 0], peer.coef_, atol=1e-8)


def problem(seed, traits):
    rng = np.random.default_rng(seed)
    rows = rows_of(rng.normal(1, 2, (25, 5)), rng.normal(size=(25, traits)))
    attacks = AttackRows(rng.normal(0.3, 1, (14, 5)), rng.uniform(0, 1, (14, traits)), rng.uniform(0, 4, (14, traits)))
    return rows, rng.normal(0, 0.3, (5, traits)), attacks


@pytest.mark.parametrize("seed", range(4))
def test_with_attacks_it_finds_the_least_of_its_stated_loss(one_penalty, seed):
    rows, expected, attacks = problem(seed, traits=3)

    def loss(flat):
        *kernel, intercept = flat.reshape(6, 3)
        errors = rows.columns @ kernel + intercept - rows.targets
        shortfalls = np.maximum(attacks.columns @ kernel + attacks.drops, 0)
        return np.sum(errors**2) + PENALTY * np.sum((kernel - expected) ** 2) + np.sum(attacks.weights * shortfalls**2)

    fit = fitted(rows, expected, attacks)
    np.testing.assert_allclose(
        np.vstack([fit.kernel, fit.intercept]).ravel(), minimize(loss, np.zeros(18)).x, atol=1e-4
    )


@pytest.mark.parametrize("seed", range(4))
def test_left_out_scores_with_attacks_are_near_those_of_fitting_again(one_penalty, seed):
    rows, expected, attacks = problem(seed, traits=1)
    again = []
    for essay in range(25):
        fit = fitted(rows.only(np.arange(25) != essay, np.array([True])), expected, attacks)
        again.append(rows.columns[essay] @ fit.kernel + fit.intercept)
    fit = fitted(rows, expected, attacks)
    in_sample = rows.columns @ fit.kernel + fit.intercept
    assert np.abs(fit.left_out - again).mean() < np.abs(in_sample - again).mean() / 20


def test_within_families_only_the_differences_count():
    rng = np.random.default_rng(0)
    families = np.repeat(np.arange(40), 3)
    own = rng.normal(size=(120, 1))
    level = np.repeat(rng.normal(0, 5, (40, 1)), 3, axis=0)
    # Between families the column goes with lower scores, and within them with higher ones.
    rows = rows_of(own + level, own - level, clusters=families)
    assert fitted(rows).kernel[0, 0] < -0.8
    assert fitted(replace(rows, families=families)).kernel[0, 0] == pytest.approx(1, abs=0.05)


def test_traits_that_share_a_signal_are_fitted_better_together_and_a_missing_score_parts_them():
    rng = np.random.default_rng(0)
    columns, fresh = rng.normal(0, 0.3, (2, 150, 31))
    rule = rng.normal(size=(31, 1))
    targets = columns @ rule + rng.normal(size=(150, 6))

    def error(kernel):
        return np.mean((fresh @ (kernel - rule)) ** 2)

    apart = np.hstack([fitted(rows_of(columns, own[:, None])).kernel for own in targets.T])
    together = fitted(rows_of(columns, targets))
    assert error(together.kernel) < 0.75 * error(apart)
    assert 0.9 < np.mean((together.left_out - targets) ** 2) < 1.25
    targets[0, 0] = np.nan
    alone = fitted(rows_of(columns[1:], targets[1:, :1]))
    np.testing.assert_allclose(fitted(rows_of(columns, targets)).kernel[:, :1], alone.kernel, atol=1e-9)


@pytest.mark.parametrize("essays", [1, 2, 30])
def test_with_nothing_to_go_on_it_gives_the_mean(essays):
    targets = np.column_stack([np.arange(essays), np.full(essays, 0.5)])
    fit = fitted(rows_of(np.ones((essays, 3)), targets))
    np.testing.assert_allclose(fit.kernel, 0, atol=1e-12)
    np.testing.assert_allclose(fit.intercept, targets.mean(axis=0))
    assert np.isfinite(fit.left_out).all()
