"""The range in which the raters' score lies for four essays in five, from the errors on held-out essays."""

import numpy as np

from nea_disco.io.labels.scales import Scales
from nea_disco.model_file.spec import Ranges

COVERAGE = 0.8
FEWEST_ESSAYS = 30
# Errors differ along the scale, so they are taken around each of these quantiles of the machine's scores.
_KNOTS = np.linspace(0.025, 0.975, 11)
# So many essays give a steady quantile.
_NEIGHBOURS = 60
_NARROWEST = 0.05


def fitted_ranges(
    scales: Scales, groups: np.ndarray, human: np.ndarray, machine: np.ndarray, *, holds_raw: bool = True
) -> Ranges:
    """A group with few essays takes the errors of all groups, with their scales laid on 0 to 1.

    If a range `holds_raw`, it is stretched where need be to hold the raw score itself.
    """
    units = np.stack([scales.to_unit(human, groups), scales.to_unit(machine, groups)])
    ranges = Ranges()
    for trait, pairs in zip(scales.traits, np.moveaxis(units, 2, 0), strict=True):
        known = ~np.isnan(pairs).any(axis=0)
        for group, scale in scales.by_trait[trait].items() if known.sum() >= FEWEST_ESSAYS else ():
            own = known & (groups == group)
            essays = own if own.sum() >= FEWEST_ESSAYS else known
            knots, low, high = (scale.high - scale.low) * _quantiles(*pairs[:, essays])
            errors = (np.minimum(low, 0), np.maximum(high, 0)) if holds_raw else (low, high)
            ranges.setdefault(trait, {})[group] = [row.round(6).tolist() for row in (scale.low + knots, *errors)]
    return ranges


def _quantiles(human: np.ndarray, machine: np.ndarray) -> np.ndarray:
    """Three rows: some of the machine's scores, and the low and high quantiles of the errors around each."""
    errors = human - machine
    order = np.argsort(errors, kind="stable")
    places = (np.argsort(np.argsort(machine, kind="stable")) + 0.5) / len(machine)
    width = max(_NEIGHBOURS / len(machine), _NARROWEST)
    tail = (1 - COVERAGE) / 2
    ends = []
    for knot in _KNOTS:
        weights = np.exp(-0.5 * ((places[order] - knot) / width) ** 2)
        # As in conformal prediction, the next essay counts as one more.
        shares = weights.cumsum() / (weights.sum() + 1)
        ends.append(np.interp([tail, 1 - tail], shares, errors[order]))
    return np.vstack([np.quantile(machine, _KNOTS), np.transpose(ends)])


def ranges_of(
    raw: np.ndarray, groups: np.ndarray, scales: Scales, ranges: Ranges, widening: np.ndarray | float = 1.0
) -> np.ndarray:
    """As (essays, traits, 2). NaN where the scorer has no errors to go by.

    `widening` makes each range so many times as wide about its middle.
    """
    factors = np.broadcast_to(widening, raw.shape)
    found = np.full((*raw.shape, 2), np.nan)
    for column, (trait, by_group) in enumerate(scales.by_trait.items()):
        for group, (knots, *errors) in ranges.get(trait, {}).items():
            scores = raw[groups == group, column]
            scale = by_group[group]
            low, high = (scores + np.interp(scores, knots, row) for row in errors)
            margins = (factors[groups == group, column] - 1) * (high - low) / 2
            ends = np.column_stack([low - margins, high + margins])
            found[groups == group, column] = ends.clip(scale.low, scale.high)
    return found
