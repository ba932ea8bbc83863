"""From a scorer's features to its scores: the sum of its head's terms, and then its calibration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nea_disco.config import SCORE_TYPES
from nea_disco.features.blocks import BLOCKS
from nea_disco.features.blocks.relevance import IRRELEVANCE
from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import sigmoid
from nea_disco.io.labels.scales import Scales
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import OffTopicMultiplier, Term
from nea_disco.scoring.calibration import rescaling
from nea_disco.scoring.calibration.ranges import ranges_of
from nea_disco.scoring.terms import value_of


class HeadOutput(NamedTuple):
    """A row an essay and a column a trait, with 0 and 1 at the ends of each scale."""

    scores: np.ndarray
    before_deductions: np.ndarray


class Scored(NamedTuple):
    """A row an essay, and a column an output. The `scores` are of the type that was asked for.

    An essay `is_lowered` if a deduction is large enough to be flagged.
    """

    scores: np.ndarray
    scaled: np.ndarray
    ranges: np.ndarray
    deductions: np.ndarray
    is_lowered: np.ndarray

    def capped_by(self, other: "Scored", rows: Sequence[int]) -> "Scored":
        """`other` has a row for each of these `rows`. Each trait takes its score and range where it is the lower."""
        is_lower = other.scaled < self.scaled[rows]
        essays, traits = np.nonzero(is_lower)
        places = np.array(rows)[essays], traits

        def capped(own: np.ndarray, lower: np.ndarray) -> np.ndarray:
            values = own.copy()
            values[places] = lower[is_lower]
            return values

        return self._replace(
            scores=capped(self.scores, other.scores),
            scaled=capped(self.scaled, other.scaled),
            ranges=capped(self.ranges, other.ranges),
        )


def head_output(model: ModelFile, features: Arrays) -> HeadOutput:
    spec = model.scorer_spec
    essays = len(next(iter(features.values())))
    by_text = np.zeros((essays, len(spec.scales.traits)))
    by_prompt = np.zeros_like(by_text)
    for term in spec.terms:
        total = by_prompt if _reads_only_the_prompt(term) else by_text
        total += value_of(term, features, model.weights_of(term))
    scores = by_text + by_prompt
    if spec.off_topic:
        scores *= _share_kept(spec.off_topic, features[IRRELEVANCE.name])
    return HeadOutput(scores, before_deductions=by_text)


def _reads_only_the_prompt(term: Term) -> bool:
    return bool(term.blocks) and all(BLOCKS[name].reads_prompt for name in term.blocks)


def _share_kept(multiplier: OffTopicMultiplier, irrelevance: np.ndarray) -> np.ndarray:
    sureness = sigmoid(multiplier.steepness * (multiplier.half_lost_at + irrelevance))
    return np.asarray(1 - multiplier.most_lost * sureness)


def scored(
    model: ModelFile,
    features: Arrays,
    groups: np.ndarray,
    score_type: str = SCORE_TYPES[0],
    *,
    widening: np.ndarray | float = 1.0,
) -> Scored:
    """`groups` tell each essay's scale. An essay whose group has none gets NaN. `widening` multiplies the ranges."""
    spec = model.scorer_spec
    scales = spec.scales
    output = head_output(model, features)
    raw = scales.from_unit(output.scores, groups)
    whole = scales.from_unit(output.before_deductions, groups)

    def typed(kind: str, values: np.ndarray) -> np.ndarray:
        return rescaling.as_score_type(kind, values, groups, scales, spec.rescaling)

    # Scaling magnifies a deduction, and an essay has the same flags whichever type of score is asked for.
    lost = {kind: typed(kind, whole) - typed(kind, raw) for kind in ("raw", "scaled")}
    is_lowered = np.maximum(*lost.values()) > _least_flagged_deductions(scales, groups)
    return Scored(
        scores=typed(score_type, raw),
        scaled=typed("scaled", raw),
        ranges=ranges_of(raw, groups, scales, spec.ranges, widening),
        deductions=lost["scaled" if "scaled" in score_type else "raw"],
        is_lowered=is_lowered.any(axis=1),
    )


def _least_flagged_deductions(scales: Scales, groups: np.ndarray) -> np.ndarray:
    """A tenth of the scale's step, for each essay and trait. A scale with no steps is taken to have ten."""
    least = np.full((len(groups), len(scales.traits)), np.inf)
    for column, by_group in zip(least.T, scales.by_trait.values(), strict=True):
        for group, scale in by_group.items():
            column[groups == group] = (scale.step or (scale.high - scale.low) / 10) / 10
    return least
