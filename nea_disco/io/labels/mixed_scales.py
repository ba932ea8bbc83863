"""Whether the prompts of a table were plainly marked on different scales."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from nea_disco.io.labels.scales import plausible

# Two ranges plainly differ if they share little of their joint span, many of one prompt's scores lie outside the
# other's range, and chance cannot explain it. A harder prompt on the same scale seldom meets the first condition.
_MOST_SHARED = 0.65
_LEAST_OUTSIDE = 0.2
_MOST_CHANCE = 1e-5
# Only so many of the largest prompts are compared, each with each.
_MOST_PROMPTS = 50


def mixed_scales(traits: Sequence[str], scores: np.ndarray, prompts: np.ndarray | None) -> str | None:
    """A sentence that names two prompts whose ranges plainly differ, if there are any. A missing score is NaN."""
    if prompts is None:
        return None
    for trait, column in zip(traits, scores.T, strict=True):
        known = ~np.isnan(column)
        largest = Counter(prompts[known]).most_common(_MOST_PROMPTS)
        by_prompt = {prompt: _without_slips(column[known & (prompts == prompt)]) for prompt, _ in largest}
        for (prompt, own), (other, theirs) in permutations(by_prompt.items(), 2):
            if _plainly_differ(own, theirs, comparisons=len(by_prompt) - 1):
                return (
                    f'the scores for "{trait}" run from {own.min():g} to {own.max():g} on the prompt "{prompt}", '
                    f'and from {theirs.min():g} to {theirs.max():g} on "{other}", so their scales seem to differ'
                )
    return None


def _without_slips(scores: np.ndarray) -> np.ndarray:
    return np.asarray(scores[plausible(scores).holds(scores)])


def _plainly_differ(own: np.ndarray, theirs: np.ndarray, comparisons: int) -> bool:
    outside = int(np.sum((theirs < own.min()) | (theirs > own.max())))
    shared_span = min(own.max(), theirs.max()) - max(own.min(), theirs.min())
    joint_span = max(own.max(), theirs.max()) - min(own.min(), theirs.min())
    if outside < _LEAST_OUTSIDE * len(theirs) or shared_span > _MOST_SHARED * joint_span:
        return False
    # The chance that none of those scores would fall to this prompt, were both prompts' scores dealt out at random.
    total = len(own) + len(theirs)
    log_chance = float(np.log1p(-outside / (total - np.arange(len(own)))).sum())
    return log_chance < math.log(_MOST_CHANCE / comparisons)
