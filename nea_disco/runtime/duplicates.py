"""Near-copies among a batch's essays, by MinHash (Broder 1997) with one permutation, on runs of three words."""

from collections.abc import Sequence

import numpy as np

from nea_disco.data.corpus import Corpus, owners_of
from nea_disco.data.overlap import runs_of
from nea_disco.runtime.flags import FEWEST_WORDS, Flag

BINS = 64
_RUN, _LEAST_JACCARD = 3, 0.4
_EMPTY = np.iinfo(np.uint32).max
_ESSAYS_AT_ONCE = 8192
NO_SIGNATURE = np.full(BINS, _EMPTY, np.uint32).tobytes()


def signatures_of(corpus: Corpus) -> list[bytes]:
    """The least hash in each bin. Short essays have none, since they are often alike by chance."""
    essays, least = corpus.without_marks, np.full((len(corpus), BINS), _EMPTY, np.uint32)
    starts, keys = runs_of(corpus, _RUN)
    places = owners_of(essays.offsets)[starts] * BINS + (keys >> np.uint64(58)).astype(np.int64)
    np.minimum.at(least.ravel(), places, (keys >> np.uint64(26)).astype(np.uint32))
    least[essays.lengths < FEWEST_WORDS] = _EMPTY
    return [row.tobytes() for row in least]


def duplicates(signatures: bytes | bytearray, ids: Sequence[object]) -> dict[int, Flag]:
    """By number, for each essay that has a near-copy. `signatures` lie end to end.

    Sorted by each two bins in turn, an essay is compared with its neighbours alone. So the time is near-linear.
    """
    least = np.frombuffer(signatures, np.uint32).reshape(-1, BINS)
    best, others = np.zeros(len(least)), np.zeros(len(least), np.int64)
    for band in least.view(np.uint64).T:
        order = np.argsort(band, kind="stable")
        alike = np.flatnonzero((band[order[1:]] == band[order[:-1]]) & (band[order[1:]] != np.iinfo(np.uint64).max))
        for some in np.split(alike, range(_ESSAYS_AT_ONCE, len(alike), _ESSAYS_AT_ONCE)):
            first, second = least[order[some]], least[order[some + 1]]
            filled = np.minimum(first, second) != _EMPTY
            jaccard = np.sum((first == second) & filled, axis=1) / filled.sum(axis=1)
            for essays, partners in ((order[some + 1], order[some]), (order[some], order[some + 1])):
                better = jaccard > best[essays]
                best[essays[better]], others[essays[better]] = jaccard[better], partners[better]
    reason = 'Much of the essay is the same as essay "{}", which was scored with it.'
    return {
        at: Flag("duplicate", reason.format(ids[others[at]])) for at in np.flatnonzero(best >= _LEAST_JACCARD).tolist()
    }
