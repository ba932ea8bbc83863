"""Replacing a trained scorer's scales, rescaling and ranges, for one trait and one group of essays at a time."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from nea_disco.io.labels.scales import Scale, Scales
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.scoring.calibration.ranges import fitted_ranges
from nea_disco.scoring.calibration.rescaling import fitted_rescaling

T = TypeVar("T")


def with_scale(spec: ScorerSpec, trait: str, group: str, scale: Scale) -> ScorerSpec:
    """The head's output is then laid on this scale. If its ends are new, the old calibration is dropped."""
    old = spec.scales.by_trait[trait].get(group)
    spec = replace(spec, scales=replace(spec.scales, by_trait=_with(spec.scales.by_trait, trait, group, scale)))
    if old and (old.low, old.high) == (scale.low, scale.high):
        return spec
    rescaling = _with(spec.rescaling, trait, group, [1.0, 0.0])
    return replace(spec, rescaling=rescaling, ranges=_with(spec.ranges, trait, group, None))


def recalibrated(spec: ScorerSpec, trait: str, group: str, *, human: np.ndarray, raw: np.ndarray) -> ScorerSpec:
    """From the raters' scores of some essays and the scorer's raw ones. Too few of them give no ranges."""
    scales = Scales({trait: {group: spec.scales.by_trait[trait][group]}})
    evidence = scales, np.full(len(human), group), human[:, None], raw[:, None]
    line = fitted_rescaling(*evidence)[trait][group]
    # New raters may be so much harsher that the raw score lies outside their range.
    ranges = fitted_ranges(*evidence, holds_raw=False).get(trait, {}).get(group)
    return replace(
        spec, rescaling=_with(spec.rescaling, trait, group, line), ranges=_with(spec.ranges, trait, group, ranges)
    )


def _with(table: dict[str, dict[str, T]], trait: str, group: str, value: T | None) -> dict[str, dict[str, T]]:
    """A copy with one entry set, or removed if the value is None. A trait with no entry is dropped."""
    by_group = dict(table.get(trait, {}))
    if value is None:
        by_group.pop(group, None)
    else:
        by_group[group] = value
    return {name: own for name, own in (table | {trait: by_group}).items() if own or name != trait}
