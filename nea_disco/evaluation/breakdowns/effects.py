"""How far each label's values lie above the others', when only values in the same block are compared.

This is least squares with a term for each label and one for each block. A draw is the first-order change in that fit
under the bootstrap's weights, so that one solution serves all the draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nea_disco.evaluation.bootstrap import Sample

_ROUNDING = 1e-9


def numbered(*factors: np.ndarray) -> np.ndarray:
    """A number from 0 for each combination of the factors' values."""
    columns = [np.unique(factor, return_inverse=True)[1] for factor in factors]
    return np.unique(np.stack(columns, axis=1), axis=0, return_inverse=True)[1].ravel()


def _indicators(numbers: np.ndarray, width: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(numbers)), (np.arange(len(numbers)), numbers)), (len(numbers), width))


@dataclass(frozen=True)
class Fit:
    """`effects` has a row of draws for each label. The `residuals` are what neither label nor block explains."""

    effects: np.ndarray
    residuals: np.ndarray


class Design:
    """Each value has a label, a block, and an essay of the `sample`. Labels and blocks are numbered from 0.

    Labels that share blocks, directly or through others, have the same number in `circles`. Only their effects can be
    compared. A label's `information` is about the number of its values that can be compared with another label's.
    """

    def __init__(self, labels: np.ndarray, blocks: np.ndarray, essays: np.ndarray, sample: Sample) -> None:
        self._sample = sample
        self._labels = _indicators(labels, labels.max() + 1)
        self._blocks = _indicators(blocks, blocks.max() + 1)
        self._bundles = _indicators(sample.bundles[essays], sample.weights.shape[1])
        self._block_means = sparse.diags_array(1 / np.bincount(blocks)) @ self._blocks.T
        self._shares = self._block_means @ self._labels
        normal = (self._labels.T @ self._labels - (self._labels.T @ self._blocks) @ self._shares).toarray()
        normal[np.abs(normal) < _ROUNDING] = 0
        self._inverse = np.linalg.pinv(normal, rcond=_ROUNDING, hermitian=True)
        self.information = np.diag(normal)
        _, self.circles = connected_components(sparse.csr_array(normal), directed=False)
        # A block's mean takes up one essay's worth of its residuals.
        sizes = np.bincount(np.unique(np.stack([blocks, essays]), axis=1)[0])[blocks]
        self._inflation = np.sqrt(sizes / np.maximum(sizes - 1, 1))

    def _within_blocks(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values - self._blocks @ (self._block_means @ values))

    def fit(self, values: np.ndarray) -> Fit:
        """The effects of each circle add up to zero."""
        effects = self._inverse @ (self._labels.T @ self._within_blocks(values))
        residuals = self._within_blocks(values - self._labels @ effects)
        by_bundle = self._bundles.T @ sparse.diags_array(residuals * self._inflation)
        pulls = (by_bundle @ self._labels - (by_bundle @ self._blocks) @ self._shares).toarray()
        changes = self._sample.weights @ pulls - pulls.sum(axis=0)
        return Fit(effects[:, None] + self._inverse @ changes.T, residuals)
