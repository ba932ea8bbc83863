"""Essays that are not independent of each other: near-copies, and the essays of one writer.

A scorer that has learned from one essay of a cluster recognises the others. So a cluster stays on one side of every
split, and the bootstrap resamples it whole. An array of clusters has a number for each essay.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nea_disco.features.corpus import Corpus, Ints
from nea_disco.scoring.flags.duplicates import near_copies, signatures_of

_ESSAYS_AT_ONCE = 4096
# This is below the threshold of the flag `duplicate`. Joining two essays needlessly costs little, and two drafts that
# are left apart give a false verdict.
_LEAST_JACCARD = 0.3


def first_places(labels: Iterable[Hashable]) -> Ints:
    """For each label, the place where it first stands. A blank label matches no other."""
    places: dict[Hashable, int] = {}
    return np.array([at if label == "" else places.setdefault(label, at) for at, label in enumerate(labels)], np.int64)


def clusters_of(corpus: Corpus, *labellings: Iterable[Hashable] | None) -> Ints:
    """Join the near-copies, and the essays that share a label. A cluster's number is that of its first essay."""
    parts = (corpus.part(start, start + _ESSAYS_AT_ONCE) for start in range(0, len(corpus), _ESSAYS_AT_ONCE))
    signatures = b"".join(signature for part in parts for signature in signatures_of(part))
    links = [(pairs.first, pairs.second) for pairs in near_copies(signatures, _LEAST_JACCARD)]
    return _components(len(corpus), [*links, *(_links(labels) for labels in labellings if labels is not None)])


def clusters_by_labels(*labellings: Sequence[Hashable]) -> Ints:
    """Join only the essays that share a label."""
    return _components(len(labellings[0]), list(map(_links, labellings)))


def _links(labels: Iterable[Hashable]) -> tuple[Ints, Ints]:
    firsts = first_places(labels)
    return np.arange(len(firsts)), firsts


def _components(count: int, links: Sequence[tuple[Ints, Ints]]) -> Ints:
    firsts, seconds = np.hstack(links)
    graph = coo_array((np.ones(len(firsts)), (firsts, seconds)), shape=(count, count))
    _, components = connected_components(graph, directed=False)
    return first_places(components.tolist())


def first_clusters(essays: Ints, clusters: Ints, count: int) -> Ints:
    """Up to so many of these essays, taken from the front in whole clusters. If none fits, the smallest cluster."""
    starts = first_places(clusters[essays].tolist())
    firsts, sizes = np.unique(starts, return_counts=True)
    taken = []
    room = count
    for first, size in zip(firsts.tolist(), sizes.tolist(), strict=True):
        if size <= room:
            taken.append(first)
            room -= size
    if count and len(essays) and not taken:
        taken.append(firsts[sizes.argmin()])
    return essays[np.isin(starts, taken)]


def balanced_folds(clusters: Ints, order: Ints, count: int) -> Ints:
    """Each essay's fold, from 0. In this `order`, each cluster goes whole to the fold that is smallest so far."""
    sizes = np.bincount(clusters)
    fold_sizes = np.zeros(count, np.int64)
    fold_of = np.zeros(len(sizes), np.int64)
    for cluster in order:
        fold_of[cluster] = fold_sizes.argmin()
        fold_sizes[fold_of[cluster]] += sizes[cluster]
    return fold_of[clusters]


def left_out_errors(errors: np.ndarray, clusters: Ints, blocks: Callable[[Ints], np.ndarray]) -> np.ndarray:
    """A linear fit's errors on each cluster, had that cluster been left out of the fit.

    The last two axes of `errors` are the essays and the targets, and any before them are for several fits. Given the
    essays of some clusters of one size, a row a cluster, `blocks` gives each cluster's block of I - H, where H is the
    fit's hat matrix.
    """
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)[clusters[order]]
    left_out = np.empty_like(errors)
    for size in np.unique(sizes):
        members = order[sizes == size].reshape(-1, size)
        left_out[..., members, :] = np.linalg.solve(blocks(members) + 1e-12 * np.eye(size), errors[..., members, :])
    return left_out
