"""Ridge regression in which attacked copies are rows too. It minimises one convex loss:

the squared errors on the real essays
+ the penalty * the squared distance of the weights from those that are expected
+ the squared amounts by which copies fail to score as far below their originals as they should.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax

from nea_disco.features.corpus import Ints
from nea_disco.scoring.clusters import left_out_errors

_PENALTIES = np.logspace(-2, 2.5, 19)
# Traits share most of their signal, so how they differ needs more of a penalty than what they have in common.
_USUAL_PENALTY = 1.0
_USUAL_PENALTY_ON_DIFFERENCES = 4.0
# Beforehand, the log of a good penalty is taken to be normal, with this standard deviation.
_DOUBT = 0.6
_MOST_STEPS = 500


@dataclass(frozen=True)
class EssayRows:
    """A row a scored essay. `targets` have a column a trait, and a missing one is NaN.

    The essays of one of the `clusters` are left out together. Given `families`, only the differences within each count.
    """

    columns: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    clusters: Ints
    families: Ints | None = None

    def only(self, rows: np.ndarray, traits: np.ndarray) -> "EssayRows":
        return EssayRows(
            columns=self.columns[rows],
            targets=self.targets[rows][:, traits],
            weights=self.weights[rows] / self.weights[rows].mean(),
            clusters=self.clusters[rows],
            families=None if self.families is None else self.families[rows],
        )

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Less their weighted mean, or their family's."""
        families = np.zeros(len(values), int) if self.families is None else self.families
        _, numbers = np.unique(families, return_inverse=True)
        shares = self.weights / np.bincount(numbers, self.weights)[numbers]
        means = csr_array((shares, (numbers, np.arange(len(numbers))))) @ values
        return np.asarray(values - means[numbers])


@dataclass(frozen=True)
class AttackRows:
    """A row an attacked copy. Its `columns` are its own less its original's.

    The other two have a column a trait: how much lower the copy should score, and the weight of any shortfall.
    """

    columns: np.ndarray
    drops: np.ndarray
    weights: np.ndarray

    def shortfalls(self, kernel: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(self.columns @ kernel + self.drops, 0))

    def only(self, traits: np.ndarray) -> "AttackRows":
        return AttackRows(self.columns, self.drops[:, traits], self.weights[:, traits])


class Fit(NamedTuple):
    """A column a trait. `left_out` is each essay's score by a fit that has not seen its cluster's scores."""

    kernel: np.ndarray
    intercept: np.ndarray
    left_out: np.ndarray


def fit_ridge(essays: EssayRows, expected: np.ndarray, attacks: AttackRows) -> Fit:
    """`expected` is the kernel that the penalty draws towards. Traits that the same essays have are fitted together."""
    known = ~np.isnan(essays.targets)
    fit = Fit(np.zeros(expected.shape), np.zeros(known.shape[1]), np.zeros(known.shape))
    for rows in np.unique(known, axis=1).T:
        traits = (rows == known.T).all(axis=1)
        part = _fit_together(essays.only(rows, traits), expected[:, traits], attacks.only(traits))
        fit.kernel[:, traits] = part.kernel
        fit.intercept[traits] = part.intercept
        fit.left_out[np.ix_(rows, traits)] = part.left_out
        fit.left_out[np.ix_(~rows, traits)] = essays.columns[~rows] @ part.kernel + part.intercept
    return fit


def _fit_together(essays: EssayRows, expected: np.ndarray, attacks: AttackRows) -> Fit:
    """It works on the principal axes of the columns and of the traits, where each weight has a loss of its own."""
    roots = np.sqrt(essays.weights)[:, None]
    centred_columns = roots * essays.centred(essays.columns)
    squares, axes = np.linalg.eigh(centred_columns.T @ centred_columns)
    squares = np.maximum(squares, 0)
    columns = centred_columns @ axes
    centred_targets = roots * essays.centred(essays.targets)
    _, trait_axes = np.linalg.eigh(centred_targets.T @ centred_targets)
    targets = (centred_targets - centred_columns @ expected) @ trait_axes
    attacks = AttackRows(attacks.columns @ axes, attacks.drops + attacks.columns @ expected, attacks.weights)

    curvatures = squares[:, None] + _likely_penalties(essays, columns, squares, targets)
    weights = _with_attacks(columns.T @ targets / curvatures, curvatures, trait_axes, attacks)
    kernel = expected + axes @ weights @ trait_axes.T
    fitted = essays.columns @ kernel
    intercept = np.average(essays.targets - fitted, axis=0, weights=essays.weights)

    # The copies that fall short are plain rows of a ridge regression, and are taken to stay so without an essay.
    falls_short = attacks.shortfalls(weights @ trait_axes.T) > 0
    copy_weights = (attacks.weights * falls_short) @ trait_axes**2
    errors = targets - columns @ weights
    left_out = np.empty_like(errors)
    for axis in range(len(trait_axes)):
        copies = np.sqrt(copy_weights[:, [axis]]) * attacks.columns
        hessian = np.diag(curvatures[:, axis]) + copies.T @ copies
        whitened = solve_triangular(cholesky(hessian, lower=True), columns.T, lower=True).T
        left_out[:, [axis]] = _left_out_errors(essays, errors[None, :, [axis]], whitened, np.ones((1, len(squares))))[0]
    return Fit(kernel, intercept, left_out=fitted + intercept + (errors - left_out) @ trait_axes.T / roots)


def _left_out_errors(essays: EssayRows, errors: np.ndarray, columns: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """From some fits' `errors`, as (fits, essays, targets).

    A fit's hat matrix is that of its intercept, plus the product of the `columns` with themselves, each of them
    multiplied by its entry in the fit's row of `factors`.
    """
    columns = np.column_stack([np.sqrt(essays.weights / len(columns)), columns])
    factors = np.column_stack([np.ones(len(factors)), factors])

    def residual_blocks(members: Ints) -> np.ndarray:
        own = columns[members]
        size = members.shape[1]
        # One product for each essay of a cluster serves all the clusters and fits.
        hat = np.array([(own * own[:, [at]]).reshape(-1, columns.shape[1]) @ factors.T for at in range(size)])
        return np.asarray(np.eye(size) - hat.reshape(size, len(members), size, -1).transpose(3, 1, 0, 2))

    return left_out_errors(errors, essays.clusters, residual_blocks)


def _likely_penalties(essays: EssayRows, columns: np.ndarray, squares: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One for each target, of which the last is what the traits share. The real essays alone decide them.

    Few essays cannot tell which penalty is best. So each counts by the likelihood of its leave-one-out errors, and by
    how near it is to the usual one, and their geometric mean is taken.
    """
    factors = 1 / (squares + _PENALTIES[:, None])
    weights = factors[:, :, None] * (columns.T @ targets)
    errors = _left_out_errors(essays, targets - columns @ weights, columns, factors)
    log_likelihoods = -len(targets) / 2 * np.log(np.square(errors).mean(axis=1) + 1e-12)
    usual = np.r_[np.full(targets.shape[1] - 1, _USUAL_PENALTY_ON_DIFFERENCES), _USUAL_PENALTY]
    log_priors = -0.5 * (np.log(_PENALTIES[:, None] / usual) / _DOUBT) ** 2
    return np.asarray(np.exp(np.log(_PENALTIES) @ softmax(log_likelihoods + log_priors, axis=0)))


def _with_attacks(
    weights: np.ndarray, curvatures: np.ndarray, trait_axes: np.ndarray, attacks: AttackRows
) -> np.ndarray:
    """The weights that minimise the whole loss, by L-BFGS, from those that minimise its first two parts.

    Moving a weight from there by `move / sqrt(curvature)` adds the square of the move to those parts.
    """
    steps = 1 / np.sqrt(curvatures)

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        moves = flat.reshape(weights.shape)
        shortfalls = attacks.shortfalls((weights + steps * moves) @ trait_axes.T)
        pulls = attacks.weights * shortfalls
        gradient = moves + steps * (attacks.columns.T @ pulls @ trait_axes)
        return (np.sum(moves**2) + np.sum(pulls * shortfalls)) / 2, gradient.ravel()

    options = {"maxiter": _MOST_STEPS, "ftol": 1e-10, "gtol": 1e-7}
    found = minimize(loss_and_gradient, np.zeros(weights.size), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(weights + steps * found.x.reshape(weights.shape))
