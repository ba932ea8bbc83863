"""Mesgar and Strube's ranking loss, and the pairs that it is taken on."""

from collections import defaultdict

import numpy as np

from nea_disco.backend import tf
from nea_disco.data.corpus import Ints


def partners(scores: np.ndarray, families: np.ndarray, essays: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Those of these essays that can be ranked, and for each a random other of its family whose scores differ."""
    members = defaultdict(list)
    for essay in essays.tolist():
        members[families[essay]].append(essay)
    pairs = []
    for family in map(np.array, members.values()):
        theirs = scores[family]
        for essay, own in zip(family, theirs, strict=True):
            if len(others := family[(np.abs(theirs - own) > 0).any(axis=1)]):
                pairs.append((essay, rng.choice(others)))
    firsts, seconds = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
    return firsts, seconds


def ranking_losses(points: tf.Tensor, targets: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
    """max(0, 1 - (better - worse)) for each essay of the first half and its partner in the second, in score points."""
    (own, other), (wanted, theirs), is_known = (tf.split(part, 2) for part in (points, targets, known))
    sign = tf.sign(wanted - theirs) * is_known[0] * is_known[1]
    return tf.reduce_mean(tf.abs(sign) * tf.nn.relu(1 - sign * (own - other)), axis=1)
