"""Ridge regression that averages over its penalties, since few essays cannot tell which one is best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

PENALTIES = np.logspace(0, 5, 21)
# Beforehand, the log of a good penalty is taken to be normal with this deviation.
DOUBT = 0.6


class Fit(NamedTuple):
    """A column a target. `left_out` is each row's value by a fit to all the others."""

    kernel: np.ndarray
    bias: np.ndarray
    left_out: np.ndarray


def averaged_ridge(design: np.ndarray, targets: np.ndarray, gains: Sequence[np.ndarray], usual: np.ndarray) -> Fit:
    """The mean of the fits with each penalty and each of the `gains`, which multiply the design's columns.

    A fit counts by the likelihood of its leave-one-out errors, and by how near its penalty is to the target's `usual`
    one, which is given as a multiple of the design's summed variance.
    """
    centre, means, count = design.mean(axis=0), targets.mean(axis=0), len(design)
    design, targets = design - centre, targets - means
    kernels, errors, priors = [], [], []
    for gain in gains:
        used = np.flatnonzero(gain)
        squares, axes = _axes(design[:, used] * gain[used])
        turned = design[:, used] @ (gain[used, None] * axes)
        shrunk = 1 / (squares + PENALTIES[:, None])
        weights = shrunk[:, :, None] * (turned.T @ targets)
        leverage = 1 / count + shrunk @ np.square(turned).T
        errors.append((targets - turned @ weights) / np.maximum(1 - leverage, 1e-9)[:, :, None])
        kernels.append(np.zeros((len(PENALTIES), len(centre), len(means))))
        kernels[-1][:, used] = gain[used, None] * (axes @ weights)
        priors.append(-0.5 * (np.log(PENALTIES[:, None] / (usual * max(squares.sum() / count, 1))) / DOUBT) ** 2)
    kernel, error, prior = map(np.concatenate, (kernels, errors, priors))
    shares = softmax(prior - count / 2 * np.log(np.square(error).mean(axis=1) + 1e-12), axis=0)[:, None]
    kernel = np.sum(shares * kernel, axis=0)
    return Fit(kernel, means - centre @ kernel, targets + means - np.sum(shares * error, axis=0))


def _axes(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of squares along each principal axis, and the axes as columns."""
    squares, axes = np.linalg.eigh(design.T @ design)
    return np.maximum(squares[-len(design) :], 0), axes[:, -len(design) :]
