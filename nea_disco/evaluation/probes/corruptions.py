"""One essay's ids after a corruption, without TensorFlow, which takes longer to load than `probe` takes to run.

Pre-training makes the same moves on whole batches in `data/corruptions.py`. A parity test holds the two together.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nea_disco.config import Move

_PAIRS_SWAPPED = 0.75
_PIECES_LOST = 0.3
# How far, as a share, a donor's length may be from that of the essay that it gives to.
_DONOR_SPREAD = 0.1


class Pieced(NamedTuple):
    """An essay's ids, and a row for each of its pieces: the start, length, group and case."""

    ids: np.ndarray
    pieces: np.ndarray

    def piece(self, slot: int) -> np.ndarray:
        start, length, _, _ = self.pieces[slot]
        return self.ids[start : start + length]

    def gaps(self) -> list[np.ndarray]:
        """What lies before each piece, and after the last."""
        starts, lengths, _, _ = self.pieces.T
        return np.split(self.ids, np.column_stack([starts, starts + lengths]).ravel())[::2]


def donors_for(essays: list[Pieced], rng: Generator) -> list[Pieced]:
    """Each essay gets another of them, of about its length, so that the negative's size tells little."""
    line = np.argsort(np.log([len(essay.ids) for essay in essays]) + rng.normal(0, _DONOR_SPREAD, len(essays)))
    donors = np.empty_like(line)
    donors[line] = np.r_[line[1], line[:-1]]
    return [essays[donor] for donor in donors]


def corrupted(essay: Pieced, move: Move, *, donor: Pieced, recased: np.ndarray, rng: Generator) -> np.ndarray:
    """`recased` is the table of `Tokenizer.recased_ids`. Only `Move.REPLACE` takes anything from the `donor`."""
    _, _, groups, cases = essay.pieces.T
    gaps = essay.gaps()
    if move in (Move.DROP, Move.REPLACE):
        lost = rng.permutation(len(groups))[: max(round(_PIECES_LOST * len(groups)), 1)]
        return _dropped(essay, lost) if move is Move.DROP else _replaced(essay, lost, donor)
    pieces = []
    for slot, source in enumerate(_SOURCES[move](groups, rng)):
        piece = essay.piece(source).copy()
        if source != slot:
            piece[0] = recased[cases[slot], piece[0]]
        pieces.append(piece)
    return _woven(gaps, pieces)


def _woven(gaps: list[np.ndarray], pieces: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([gaps[0], *(part for pair in zip(pieces, gaps[1:], strict=True) for part in pair)])


def _dropped(essay: Pieced, lost: np.ndarray) -> np.ndarray:
    """A paragraph takes one break with it."""
    gaps = essay.gaps()
    kept = np.delete(np.arange(len(essay.pieces)), lost)
    return _woven([gaps[0], *(gaps[slot] for slot in kept[1:]), gaps[-1]], [*map(essay.piece, kept.tolist())])


def _replaced(essay: Pieced, lost: np.ndarray, donor: Pieced) -> np.ndarray:
    """Each by the donor's piece that lies as far through its essay."""
    pieces = [*map(essay.piece, range(len(essay.pieces)))]
    for slot in lost:
        pieces[slot] = donor.piece(round(slot / (len(pieces) - 1) * (len(donor.pieces) - 1)))
    return _woven(essay.gaps(), pieces)


def _shuffled(groups: np.ndarray, rng: Generator) -> np.ndarray:
    """For each slot, the slot whose piece it gets. The next three give the same."""
    sources = rng.permutation(len(groups))
    return sources if np.any(groups[sources] != groups) else _groups_swapped(groups, rng)


def _groups_swapped(groups: np.ndarray, rng: Generator) -> np.ndarray:
    """The pieces line up group by group, at random, and the first half of the line pairs off with the second."""
    line = np.lexsort([rng.random(len(groups)), rng.random(groups.max() + 1)[groups]])
    sources = np.arange(len(groups))
    for first, second in zip(line, line[(len(line) + 1) // 2 :], strict=False):
        if groups[first] != groups[second]:
            sources[[first, second]] = second, first
    return sources


def _run_reversed(groups: np.ndarray, rng: Generator) -> np.ndarray:
    """A run grows from two neighbours that differ. If it reads the same both ways, they alone change places."""
    left = rng.choice(np.flatnonzero(np.diff(groups)))
    run = np.arange(rng.integers(left + 1), rng.integers(left + 1, len(groups)) + 1)
    if np.array_equal(groups[run], groups[run[::-1]]):
        run = np.array([left, left + 1])
    sources = np.arange(len(groups))
    sources[run] = run[::-1]
    return sources


def _pairs_swapped(groups: np.ndarray, rng: Generator) -> np.ndarray:
    draws = rng.random(len(groups) // 2)
    is_swapped = draws <= max(draws.min(), _PAIRS_SWAPPED)
    return np.asarray(np.arange(len(groups)) ^ np.repeat(is_swapped, 2))


_SOURCES = {
    Move.SHUFFLE: _shuffled,
    Move.SWAP_GROUPS: _groups_swapped,
    Move.REVERSE_RUN: _run_reversed,
    Move.SWAP_PAIRS: _pairs_swapped,
}
