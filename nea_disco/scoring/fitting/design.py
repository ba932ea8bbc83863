"""From blocks of features to the columns of the fit, scaled so that every weight has a prior variance of 1."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from nea_disco.features.blocks import BLOCKS
from nea_disco.features.blocks.block import BagOfWords, Linear, Signs
from nea_disco.features.corpus import offsets_of
from nea_disco.features.inputs import Arrays
from nea_disco.model_file.spec import Term, TermKind
from nea_disco.scoring.terms import buckets_of, joined, value_of

# The RBF features' prior variance. Two essays at the mean squared distance have a likeness of exp(-2 * the sharpness).
_RBF_VARIANCE = 2.5
_SHARPNESS = 0.35
_ESSAYS_A_CENTRE = 2
# Added to the eigenvalues of the centres' likeness, so that no two units cancel by weights too large for float32.
_EIGENVALUE_FLOOR = 0.01
_CLUSTERING_STEPS = 10
# A hinge rises over so many standard deviations of its sign.
_HINGE_WIDTH = 6.0
_FEWEST_ESSAYS_A_BUCKET = 3
_LSA_COMPONENTS = 256


@dataclass(frozen=True)
class Basis:
    """A term before its fit. With the `projection` for its kernel, it gives the fit's columns.

    `slopes` are the weights that are expected of those columns, for scores with a standard deviation of 1.
    """

    term: Term
    constants: list[np.ndarray]
    projection: np.ndarray
    slopes: np.ndarray | float = 0.0

    def columns(self, features: Arrays) -> np.ndarray:
        return value_of(self.term, features, [*self.constants, self.projection])


@dataclass(frozen=True)
class Design:
    bases: Sequence[Basis]

    def columns(self, features: Arrays) -> np.ndarray:
        return np.hstack([basis.columns(features) for basis in self.bases])

    @property
    def slopes(self) -> np.ndarray:
        return np.concatenate([np.broadcast_to(basis.slopes, basis.projection.shape[1]) for basis in self.bases])

    def terms(self, kernel: np.ndarray) -> Iterator[tuple[Term, list[np.ndarray]]]:
        """Each with its weights, given the `kernel` that was fitted to the columns."""
        offsets = offsets_of([basis.projection.shape[1] for basis in self.bases])
        for basis, own_kernel in zip(self.bases, np.split(kernel, offsets[1:-1]), strict=True):
            yield basis.term, [*basis.constants, basis.projection @ own_kernel]


def design_of(features: Arrays, rbf_units: int = 0) -> Design:
    """From the training essays' features. It has a basis for each block, and one of RBF features over the linear ones.

    What reads the prompt stays out of those, so that a deduction is a term of its own.
    """
    bases = []
    for name, block in features.items():
        match BLOCKS[name].prior:
            case Linear() as prior:
                bases.append(_linear(name, block, prior))
            case Signs() as prior:
                bases.append(_hinges(name, block, prior))
            case BagOfWords() as prior:
                bases.append(_latent_semantic_analysis(name, block, prior))
    essays = len(next(iter(features.values())))
    centres = min(rbf_units, essays // _ESSAYS_A_CENTRE)
    curved = [one for one in bases if one.term.kind is TermKind.LINEAR and not BLOCKS[one.term.name].reads_prompt]
    if centres and curved:
        bases.append(_rbf(curved, features, centres))
    return Design(bases)


def _linear(name: str, block: np.ndarray, prior: Linear) -> Basis:
    deviations = block.std(axis=0, dtype=np.float64)
    # A column that hardly varies in training would get a huge weight, and send a new essay off the scale.
    spreads = np.maximum(deviations, max(prior.least_spread, np.median(deviations) / 4))
    shares = np.broadcast_to(prior.shares, len(spreads))
    scales = np.sqrt(prior.variance * shares / shares.sum())
    return Basis(
        Term(name, TermKind.LINEAR, (name,)),
        constants=[block.mean(axis=0, dtype=np.float64).astype(np.float32)],
        projection=np.diag(scales / spreads),
        slopes=np.asarray(prior.slope) / scales,
    )


def _hinges(name: str, signs: np.ndarray, prior: Signs) -> Basis:
    knots = np.maximum(np.percentile(signs, prior.percentiles, axis=0), prior.lowest_knot)
    widths = _HINGE_WIDTH * np.maximum(signs.std(axis=0), prior.least_spread)
    if prior.width is not None:
        widths = np.full_like(widths, prior.width)
    return Basis(
        Term(name, TermKind.HINGES, (name,)),
        constants=[knots, widths],
        projection=np.sqrt(prior.variance / knots.size) * np.eye(knots.size),
    )


def _latent_semantic_analysis(name: str, essays: np.ndarray, prior: BagOfWords) -> Basis:
    """A bucket that hardly any essay fills has an IDF of zero."""
    bags = [buckets_of(hashes, prior.buckets) for hashes in essays]
    buckets = np.concatenate(bags)
    offsets = offsets_of([len(bag) for bag in bags])
    filled = sparse.csr_array((np.ones(len(buckets)), buckets, offsets), shape=(len(bags), prior.buckets + 1))
    holders = filled.sum(axis=0)
    idf = (np.log((1 + len(bags)) / (1 + holders)) + 1) * (holders >= _FEWEST_ESSAYS_A_BUCKET)
    used = np.flatnonzero(idf)
    components = min(_LSA_COMPONENTS, len(bags), len(used))
    axes = np.zeros((len(idf), components))
    if components:
        weighed = normalize((filled * idf).tocsr()[:, used])
        axes[used] = randomized_svd(weighed, components, n_iter=3, random_state=0)[2].T
    return Basis(Term(name, TermKind.BAG_OF_WORDS, (name,)), [idf], np.sqrt(prior.variance) * axes)


def _rbf(linear_bases: Sequence[Basis], features: Arrays, count: int) -> Basis:
    """Kernel ridge regression, in Nyström's approximation on so many centres."""
    blocks = tuple(basis.term.name for basis in linear_bases)
    origin = np.concatenate([basis.constants[0] for basis in linear_bases])
    gains = np.concatenate([basis.projection.diagonal() for basis in linear_bases])
    gains *= np.sqrt(_SHARPNESS / sum(np.square(gains) * joined(features, blocks).var(axis=0) + 1e-9))
    # Centres need not be exact, and so are stored at half the size.
    centres = _centres((joined(features, blocks) - origin) * gains, count).astype(np.float16).astype(np.float64)
    eigenvalues, axes = np.linalg.eigh(rbf_kernel(centres, gamma=1))
    whitening = axes / np.sqrt(eigenvalues + _EIGENVALUE_FLOOR)
    return Basis(Term("rbf", TermKind.RBF, blocks), [origin, gains, centres], np.sqrt(_RBF_VARIANCE) * whitening)


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    """By k-means, on one thread: several would sum in the order that they finish, and so give different models."""
    start = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    # It warns when copies of an essay leave too few distinct points.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return np.asarray(KMeans(count, init=start, max_iter=_CLUSTERING_STEPS, tol=0).fit(points).cluster_centers_)
