"""Near-copies among essays, by MinHash (Broder 1997) with one permutation, on runs of three words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nea_disco.features.corpus import Corpus, Ints, owners_of
from nea_disco.features.overlap import runs_of
from nea_disco.scoring.flags.checks import FEWEST_WORDS, Flag

BINS = 64
_RUN = 3
_LEAST_JACCARD = 0.4
_EMPTY = np.iinfo(np.uint32).max
_ESSAYS_AT_ONCE = 8192
NO_SIGNATURE = np.full(BINS, _EMPTY, np.uint32).tobytes()


class Pairs(NamedTuple):
    """Pairs of essays by their numbers, with the Jaccard similarity of each pair's runs of words."""

    first: Ints
    second: Ints
    jaccard: np.ndarray


def signatures_of(corpus: Corpus) -> list[bytes]:
    """The least hash in each bin. Short essays have none, since they are often alike by chance."""
    essays = corpus.without_marks
    least = np.full((len(corpus), BINS), _EMPTY, np.uint32)
    starts, keys = runs_of(corpus, _RUN)
    places = owners_of(essays.offsets)[starts] * BINS + (keys >> np.uint64(58)).astype(np.int64)
    np.minimum.at(least.ravel(), places, (keys >> np.uint64(26)).astype(np.uint32))
    least[essays.lengths < FEWEST_WORDS] = _EMPTY
    return [row.tobytes() for row in least]


def near_copies(signatures: bytes | bytearray, least_jaccard: float = _LEAST_JACCARD) -> Iterator[Pairs]:
    """The pairs that are this alike, some at a time. The `signatures` lie end to end.

    Sorted by each two bins in turn, an essay is compared with its neighbours alone. So the time is near-linear.
    """
    least = np.frombuffer(signatures, np.uint32).reshape(-1, BINS)
    for band in least.view(np.uint64).T:
        order = np.argsort(band, kind="stable")
        alike = np.flatnonzero((band[order[1:]] == band[order[:-1]]) & (band[order[1:]] != np.iinfo(np.uint64).max))
        for some in np.split(alike, range(_ESSAYS_AT_ONCE, len(alike), _ESSAYS_AT_ONCE)):
            first = order[some]
            second = order[some + 1]
            filled = np.minimum(least[first], least[second]) != _EMPTY
            jaccard = np.sum((least[first] == least[second]) & filled, axis=1) / filled.sum(axis=1)
            near = jaccard >= least_jaccard
            yield Pairs(first[near], second[near], jaccard[near])


def duplicates(signatures: bytes | bytearray, ids: Sequence[object]) -> dict[int, Flag]:
    """The flag of each essay that has a near-copy, by the essay's number. It names the nearest."""
    best = np.zeros(len(ids))
    nearest = np.zeros(len(ids), np.int64)
    for first, second, jaccard in near_copies(signatures):
        for essays, partners in ((second, first), (first, second)):
            better = jaccard > best[essays]
            best[essays[better]] = jaccard[better]
            nearest[essays[better]] = partners[better]
    reason = 'Much of the essay is the same as essay "{}", which was scored with it.'
    return {at: Flag("duplicate", reason.format(ids[nearest[at]])) for at in np.flatnonzero(best).tolist()}
