"""Pair accuracy: of two texts of one family that people scored differently, how often the better one is put first."""

import numpy as np


def pair_counts(human: np.ndarray, machine: np.ndarray, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each family: its pairs that are put in the right order, with a tie as half, and all its pairs."""
    order = np.argsort(families, kind="stable")
    counts = []
    for own in np.split(order, np.unique(families[order], return_index=True)[1][1:]):
        margins = [machine[essay] - machine[own[human[own] < human[essay]]] for essay in own]
        counts.append((sum(np.sum(np.sign(one) + 1) for one in margins) / 2, sum(map(len, margins))))
    right, pairs = np.array(counts, float).T
    return right, pairs
