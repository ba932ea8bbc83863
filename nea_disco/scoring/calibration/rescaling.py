"""Scaled and rounded scores. A regression's scores huddle near the mean; scaling spreads them as the raters' are."""

from collections.abc import Mapping

import numpy as np

from nea_disco.io.labels.scales import Scale, Scales
from nea_disco.model_file.spec import Rescaling

_FEWEST_FOR_OWN_LINE = 10
_LEAST_SPREAD = 1e-6


def fitted_rescaling(scales: Scales, groups: np.ndarray, human: np.ndarray, machine: np.ndarray) -> Rescaling:
    """From held-out essays. A group with few of them takes the line of all groups, with their scales laid on 0 to 1."""
    rescaling = no_rescaling(scales)
    units = np.stack([scales.to_unit(human, groups), scales.to_unit(machine, groups)])
    for trait, pairs in zip(scales.traits, np.moveaxis(units, 2, 0), strict=True):
        known = ~np.isnan(pairs).any(axis=0)
        for group, scale in scales.by_trait[trait].items():
            in_group = known & (groups == group)
            slope, intercept = _line(*pairs[:, in_group if in_group.sum() >= _FEWEST_FOR_OWN_LINE else known])
            rescaling[trait][group] = [slope, scale.low * (1 - slope) + intercept * (scale.high - scale.low)]
    return rescaling


def no_rescaling(scales: Scales) -> Rescaling:
    return {trait: {group: [1.0, 0.0] for group in by_group} for trait, by_group in scales.by_trait.items()}


def _line(human: np.ndarray, machine: np.ndarray) -> tuple[float, float]:
    """Where either side does not vary, there is nothing to go by, and the scores stay as they are."""
    if len(human) < 2 or min(human.std(), machine.std()) < _LEAST_SPREAD:
        return 1.0, 0.0
    slope = float(human.std() / machine.std())
    return slope, float(human.mean() - slope * machine.mean())


def as_score_type(kind: str, raw: np.ndarray, groups: np.ndarray, scales: Scales, rescaling: Rescaling) -> np.ndarray:
    """`raw` has a row an essay and a column a trait."""
    scores = raw.copy()
    for column, (trait, by_group) in zip(scores.T, scales.by_trait.items(), strict=True):
        for group, scale in by_group.items() if "scaled" in kind else ():
            slope, intercept = rescaling[trait][group]
            column[groups == group] = np.clip(slope * column[groups == group] + intercept, scale.low, scale.high)
        if "rounded" in kind:
            column[:] = rounded(column, groups, by_group)
    return scores


def rounded(scores: np.ndarray, groups: np.ndarray, scales: Mapping[str, Scale]) -> np.ndarray:
    """One trait's scores, each at the nearest point of its group's scale. The essays are the last axis."""
    scores = scores.copy()
    for group, scale in scales.items():
        scores[..., groups == group] = scale.rounded(scores[..., groups == group])
    return scores
