"""The default scoring head's weights, by ridge regression.

It averages over its penalties, since few essays cannot tell which one is best.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import orth
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from nea_disco.config import HeadConfig
from nea_disco.features.corpus import Ints, Ragged
from nea_disco.features.error_rates import ErrorType
from nea_disco.features.inputs import Arrays
from nea_disco.model_file.contents import Weights
from nea_disco.model_file.spec import Feature
from nea_disco.scoring.clusters import left_out_errors

# As multiples of the design's summed variance: for a trait or what traits share, and for how they differ.
_USUAL_PENALTY = 2.5
_USUAL_FOR_DIFFERENCES = 10.0
# The variance that each of these is given before the penalty: a state's mean or variance, an error type's rate and
# their sum, the distinct-word count, and the branches together.
_STATE_WEIGHT = 0.33
_RATE_WEIGHTS = np.tile(np.r_[np.full(len(ErrorType), 4.0), 36.0], 2)
_DISTINCT_WEIGHT = 25.0
_BRANCH_WEIGHT = 16.0
# Likewise, for each of a tagger's counts, overlaps and scores.
_COUNT_WEIGHT = 2.0
_SCORE_WEIGHT = 25.0
# The least spread that the branches are taken to have. With one prompt there is none, and dividing by rounding noise
# would send the score of any other prompt off the scale.
_LEAST_BRANCH_SPREAD = 0.3
_BRANCH_NOISE = 1e-3
# Two essays at the mean squared distance have a likeness of exp(-2 * this).
_SHARPNESS = 0.35
# How much the RBF features weigh beside the linear part, which alone reaches essays far from any centre.
_RBF_GAIN = 2.5
# Added to the eigenvalues of the centres' likeness, so that no two units cancel by weights too large for float32.
_EIGENVALUE_FLOOR = 0.01
_CLUSTERING_STEPS = 10
# How much the bag of words may weigh beside the linear part. Each trait's errors decide among these.
_LSA_GAINS = (0.0, 1.25, 2.5)
_FEWEST_ESSAYS = 3
_COMPONENTS = 256
PENALTIES = np.logspace(0, 5, 21)
# Beforehand, the log of a good penalty is taken to be normal with this deviation.
DOUBT = 0.6


class Fit(NamedTuple):
    """A column a target. `left_out` is each row's value by a fit to the rows of all the other clusters."""

    kernel: np.ndarray
    bias: np.ndarray
    left_out: np.ndarray


class Solution(NamedTuple):
    """The weights of the head's layers by their names, and each essay's scores had it been left out."""

    layers: Weights
    left_out: np.ndarray


def _state_gains(spreads: np.ndarray) -> np.ndarray:
    return np.asarray(_STATE_WEIGHT**0.5 / np.maximum(spreads, max(np.median(spreads) / 4, 1e-4)))


# From the deviations of a feature's columns to their multipliers. Any other feature is a branch.
_GAINS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    Feature.MEAN_OVER_TIME: _state_gains,
    Feature.VARIANCES: _state_gains,
    Feature.ERROR_RATES: lambda spreads: _RATE_WEIGHTS**0.5 / np.maximum(spreads, 0.1),
    Feature.DISTINCT_WORDS: lambda spreads: _DISTINCT_WEIGHT**0.5 / np.maximum(spreads, 0.1),
    Feature.SEGMENT_MEANS: _state_gains,
    Feature.TYPE_COUNTS: lambda spreads: _COUNT_WEIGHT**0.5 / np.maximum(spreads, 0.1),
    Feature.TYPE_OVERLAP: lambda spreads: _COUNT_WEIGHT**0.5 / np.maximum(spreads, 0.1),
    Feature.TAGGER_SCORES: lambda spreads: _SCORE_WEIGHT**0.5 / np.maximum(spreads, 0.05),
}


def ridge_solution(
    named: Arrays,
    targets: np.ndarray,
    head: HeadConfig,
    seed: int,
    bags: Ragged | None = None,
    weights: np.ndarray | None = None,
    clusters: Ints | None = None,
) -> Solution:
    """For these features, joined in order. `bags` are given if the head has word buckets. A missing target is NaN.

    With RBF features this is kernel ridge regression, in Nyström's approximation on centres from k-means.
    """
    design, centre, gains, is_branch = _design(named)
    rng = np.random.default_rng(seed)
    blocks = [design]
    spread = max(design.var(axis=0).sum(), 1) ** 0.5
    if head.rbf_units:
        nearness = _SHARPNESS**0.5 / spread
        points = design * nearness
        centres = _centres(points, head.rbf_units, rng)
        values, axes = np.linalg.eigh(rbf_kernel(centres, gamma=1))
        whitening = _RBF_GAIN * spread * axes / np.sqrt(values + _EIGENVALUE_FLOOR)
        blocks.append(rbf_kernel(points, centres, gamma=1) @ whitening)
    choices = [np.ones(sum(block.shape[1] for block in blocks))]
    if bags is not None:
        lsa = fit_lsa(bags, head.word_buckets, int(rng.integers(2**31)))
        blocks.append(lsa.rows)
        choices = [np.r_[choices[0], np.full(lsa.rows.shape[1], gain * spread)] for gain in _LSA_GAINS]
    weights = np.ones(len(targets)) if weights is None else weights
    clusters = np.arange(len(targets)) if clusters is None else clusters
    fit = _fitted(np.hstack(blocks), targets, choices, weights=weights, clusters=clusters)
    linear, *others = np.split(fit.kernel, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
    kernel = linear * gains[:, None]
    # A branch that is constant in training would get weights of exactly zero, and with them no gradient.
    kernel[is_branch] += rng.normal(0, _BRANCH_NOISE, (is_branch.sum(), targets.shape[1]))
    layers = {"scores": [kernel, fit.bias - centre @ kernel]}
    if head.rbf_units:
        layers["rbf"] = [centre, gains * nearness, centres, whitening @ others[0]]
    if bags is not None:
        layers["bag_of_words"] = [lsa.idf, lsa.axes @ others[-1]]
    return Solution(layers, fit.left_out)


def orthogonal_ridge(named: Arrays, targets: np.ndarray, moves: np.ndarray) -> list[np.ndarray]:
    """A kernel and a bias for these features, whose output stays as it is if a row of `moves` is added to them."""
    design, centre, gains, is_branch = _design(named)
    gains[is_branch] = 0
    design[:, is_branch] = 0
    axes = orth((moves * gains).T)
    usual = np.full(targets.shape[1], _USUAL_PENALTY)
    fit = averaged_ridge(design - design @ axes @ axes.T, targets, [np.ones(len(gains))], usual)
    kernel = fit.kernel * gains[:, None]
    return [kernel, fit.bias - centre @ kernel]


def _design(named: Arrays) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The features, joined, less their centre and times their gains; those two; and which columns are a branch's."""
    features = np.hstack(list(named.values()), dtype=np.float64)
    names = np.repeat(list(named), [columns.shape[1] for columns in named.values()])
    centre = features.mean(axis=0)
    spreads = features.std(axis=0)
    is_branch = ~np.isin(names, list(_GAINS))
    gains = np.full(len(names), _BRANCH_WEIGHT**0.5 / max(np.linalg.norm(spreads[is_branch]), _LEAST_BRANCH_SPREAD))
    for name in named.keys() & _GAINS.keys():
        gains[names == name] = _GAINS[name](spreads[names == name])
    return (features - centre) * gains, centre, gains, is_branch


def _fitted(
    design: np.ndarray, targets: np.ndarray, choices: Sequence[np.ndarray], weights: np.ndarray, clusters: Ints
) -> Fit:
    """Traits share most of their signal, and need less of a penalty on what they share than on how they differ. So
    where no score is missing, it is their principal components that are fitted.
    """
    known = ~np.isnan(targets)
    traits = targets.shape[1]
    if known.all():
        turn = np.linalg.eigh(np.atleast_2d(np.cov(targets.T)))[1]
        usual = np.r_[np.full(traits - 1, _USUAL_FOR_DIFFERENCES), _USUAL_PENALTY]
        return Fit(
            *(part @ turn.T for part in averaged_ridge(design, targets @ turn, choices, usual, weights, clusters))
        )
    fit = Fit(np.zeros((design.shape[1], traits)), np.zeros(traits), np.full(targets.shape, np.nan))
    for pattern in np.unique(known, axis=1).T:
        alike = (pattern == known.T).all(axis=1)
        cells = np.ix_(pattern, alike)
        usual = np.full(alike.sum(), _USUAL_PENALTY)
        part = averaged_ridge(design[pattern], targets[cells], choices, usual, weights[pattern], clusters[pattern])
        fit.kernel[:, alike], fit.bias[alike], fit.left_out[cells] = part
    return fit


def _centres(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """By k-means, on one thread: several would sum in the order that they finish, so one seed could give two models."""
    start = points[rng.choice(len(points), count, replace=False)]
    # It warns when copies of an essay leave too few distinct points.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return np.asarray(KMeans(count, init=start, max_iter=_CLUSTERING_STEPS, tol=0).fit(points).cluster_centers_)


class LSA(NamedTuple):
    """`rows` are the essays' bags, weighed by `idf`, scaled to length 1 and multiplied by `axes`."""

    idf: np.ndarray
    axes: np.ndarray
    rows: np.ndarray


def fit_lsa(bags: Ragged, buckets: int, seed: int) -> LSA:
    """Latent semantic analysis. A bucket that hardly any essay fills has an IDF of zero."""
    held = sparse.csr_array((np.ones(len(bags.values)), bags.values, bags.offsets), shape=(len(bags), buckets + 1))
    essays = held.sum(axis=0)
    idf = (np.log((1 + len(bags)) / (1 + essays)) + 1) * (essays >= _FEWEST_ESSAYS)
    weighed = normalize((held * idf).tocsr())
    axes = randomized_svd(weighed, min(_COMPONENTS, *held.shape), n_iter=3, random_state=seed)[2].T
    return LSA(idf, axes, weighed @ axes)


def averaged_ridge(
    design: np.ndarray,
    targets: np.ndarray,
    gains: Sequence[np.ndarray],
    usual: np.ndarray,
    row_weights: np.ndarray | None = None,
    clusters: Ints | None = None,
) -> Fit:
    """The mean of the fits with each penalty and each of the `gains`, which multiply the design's columns.

    A fit counts by the likelihood of its leave-one-out errors, and by how near its penalty is to the target's `usual`
    one, which is given as a multiple of the design's summed variance. Rows of one cluster are left out together.
    """
    count = len(design)
    original = targets
    clusters = np.arange(count) if clusters is None else clusters
    shares = np.ones(count) if row_weights is None else row_weights / row_weights.mean()
    centre = shares @ design / count
    means = shares @ targets / count
    roots = np.sqrt(shares)[:, None]
    design = (design - centre) * roots
    targets = (targets - means) * roots
    kernels = []
    errors = []
    priors = []
    for gain in gains:
        used = np.flatnonzero(gain)
        squares, axes = _axes(design[:, used] * gain[used])
        turned = design[:, used] @ (gain[used, None] * axes)
        shrunk = 1 / (squares + PENALTIES[:, None])
        weights = shrunk[:, :, None] * (turned.T @ targets)
        # The hat matrix is the product of these columns with themselves, each shrunk by its factor.
        columns = np.hstack([roots / count**0.5, turned])
        factors = np.hstack([np.ones((len(PENALTIES), 1)), shrunk])
        errors.append(
            left_out_errors(targets - turned @ weights, clusters, partial(_residual_blocks, columns, factors))
        )
        kernels.append(np.zeros((len(PENALTIES), len(centre), len(means))))
        kernels[-1][:, used] = gain[used, None] * (axes @ weights)
        priors.append(-0.5 * (np.log(PENALTIES[:, None] / (usual * max(squares.sum() / count, 1))) / DOUBT) ** 2)
    kernel, error, prior = map(np.concatenate, (kernels, errors, priors))
    chances = softmax(prior - count / 2 * np.log(np.square(error).mean(axis=1) + 1e-12), axis=0)[:, None]
    kernel = np.sum(chances * kernel, axis=0)
    return Fit(kernel, means - centre @ kernel, original - np.sum(chances * error, axis=0) / roots)


def _residual_blocks(columns: np.ndarray, factors: np.ndarray, members: Ints) -> np.ndarray:
    """For each penalty and each row of `members`, those essays' block of I - H."""
    own = columns[members]
    size = members.shape[1]
    # One product for each essay of a cluster serves all the clusters and penalties.
    hat = np.array([(own * own[:, [at]]).reshape(-1, columns.shape[1]) @ factors.T for at in range(size)])
    return np.asarray(np.eye(size) - hat.reshape(size, len(members), size, -1).transpose(3, 1, 0, 2))


def _axes(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of squares along each principal axis, and the axes as columns."""
    squares, axes = np.linalg.eigh(design.T @ design)
    return np.maximum(squares[-len(design) :], 0), axes[:, -len(design) :]
