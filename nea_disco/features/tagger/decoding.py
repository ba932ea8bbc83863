"""From the segments' probabilities to spans, by minimum Bayes risk.

The likeliest labelling misses the rare types, and stakes all on exact boundaries. So each candidate is valued by its
chance of matching a true span, as span F1 counts a match, and the best are taken where they do not overlap.
"""

from typing import NamedTuple

import numpy as np

from nea_disco.features.corpus import Ints, offsets_of

# A candidate runs from one possible boundary to another, at most so many further on.
_LEAST_BOUNDARY = 0.03
_REACH = 16
_LEAST_CHANCE = 0.01
# It is compared with so many others on each side.
_NEIGHBOURS = 24
# A comparison takes about 4 KB a candidate, so a very long essay's are taken so many at a time.
_AT_ONCE = 4096
# Of candidates that would match alike, this favours the one that is likeliest to be exact.
_EXACTNESS = 0.3
_LEAST = 1e-12


class Candidates(NamedTuple):
    """A row a run of segments, by its first and the one after its last. The chances have a column a type."""

    first: Ints
    last: Ints
    exact: np.ndarray
    matching: np.ndarray


def candidates(types: np.ndarray, boundaries: np.ndarray, lengths: np.ndarray) -> Candidates:
    """For one essay, from each segment's probabilities of the types and of a boundary before it."""
    boundaries = np.r_[1.0, boundaries[1:], 1.0]
    cuts = np.flatnonzero(boundaries > _LEAST_BOUNDARY)
    places = offsets_of(lengths)
    opening, further = np.nonzero(np.arange(len(cuts))[:, None] + np.arange(1, _REACH + 1) < len(cuts))
    first = cuts[opening]
    last = cuts[opening + further + 1]
    unbroken = np.cumsum(np.log(np.maximum(1 - boundaries, _LEAST)))
    chances = boundaries[first] * np.exp(unbroken[last - 1] - unbroken[first]) * boundaries[last]
    first, last, chances = (values[chances > _LEAST_CHANCE] for values in (first, last, chances))

    starts = places[first]
    ends = places[last]
    sizes = places[last] - places[first]
    totals = np.cumsum(np.vstack([np.zeros(types.shape[1]), types * lengths[:, None]]), axis=0)
    exact = (totals[last] - totals[first]) * (chances / sizes)[:, None]
    width = min(2 * _NEIGHBOURS + 1, len(first))
    matching = np.empty_like(exact)
    for rows in np.split(np.arange(len(first)), range(_AT_ONCE, len(first), _AT_ONCE)):
        others = np.clip(rows - _NEIGHBOURS, 0, len(first) - width)[:, None] + np.arange(width)
        shared = np.minimum(ends[rows, None], ends[others]) - np.maximum(starts[rows, None], starts[others])
        is_match = 2 * shared >= np.maximum(sizes[rows, None], sizes[others])
        matching[rows] = (is_match[:, None].astype(float) @ exact[others])[:, 0]
    return Candidates(first, last, exact, matching)


def chosen(found: Candidates, thresholds: np.ndarray) -> list[tuple[int, int, int]]:
    """In the essay's order: each span's first segment, the one after its last, and its type's number from 0."""
    rows, kinds = np.nonzero(found.matching > thresholds)
    order = np.argsort(thresholds[kinds] - (found.matching + _EXACTNESS * found.exact)[rows, kinds], kind="stable")
    taken = set[int]()
    spans = []
    for span in np.column_stack([found.first[rows], found.last[rows], kinds])[order].tolist():
        segments = range(*span[:2])
        if taken.isdisjoint(segments):
            taken.update(segments)
            spans.append(tuple(span))
    return sorted(spans)
