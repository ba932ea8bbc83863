"""From the average score to one essay's, in steps that add up.

Each block of features gets its Shapley value, estimated by sampling. Starting from an ordinary essay's features, the
blocks are replaced by this essay's one at a time, and each is credited with the change that it makes. That is
averaged over ordinary essays and over orders. The head is only ever run, so it may be of any kind.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nea_disco.evaluation.probes.background import ROWS, background_of
from nea_disco.evaluation.probes.step_names import CLIPPING, DEDUCTION, ROUNDING, SCALING, STOCK, Wording, wording_of
from nea_disco.features.blocks import BLOCKS, extract
from nea_disco.features.inputs import Arrays
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.scoring.head import head_output
from nea_disco.scoring.predictor import Context, Prediction, ScorerPredictor

_LEAST_VARIANCE = 1e-8


class Step(NamedTuple):
    """The name of a block or of a later step, and the points that it adds to each trait."""

    name: str
    points: np.ndarray

    @property
    def wording(self) -> Wording:
        return wording_of(self.name)


@dataclass(frozen=True)
class Attribution:
    """For each of the `traits`, the `average` and the steps add up to the `score`.

    The average `is_calibrated` if it is that of the essays that the scorer's ranges come from. The essay's features
    are compared with those of the sample, where the scorer keeps no record of its training essays'.
    """

    traits: list[str]
    average: np.ndarray
    steps: list[Step]
    score: np.ndarray
    is_calibrated: bool
    is_against_sample: bool

    def rounded(self, decimals: int) -> "Attribution":
        """The running total is rounded in place of each step, so that the rounded figures still add up."""
        totals = np.cumsum([self.average, *(step.points for step in self.steps)], axis=0)
        totals[-1] = self.score
        totals = np.array([[round(total, decimals) for total in row] for row in totals.tolist()])
        points = np.diff(totals, axis=0).round(decimals) + 0.0
        steps = [Step(step.name, own) for step, own in zip(self.steps, points, strict=True)]
        return replace(self, average=totals[0], steps=steps, score=totals[-1])


def attribution(scorer: ScorerPredictor, issued: Prediction, context: Context, score_type: str) -> Attribution:
    """`issued` is the essay's prediction, with scores of this type. A trait that has no scale for it is left out."""
    scales = {trait: own[issued.group] for trait, own in scorer.spec.scales.by_trait.items() if issued.group in own}
    columns = [scorer.outputs.index(trait) for trait in scales]
    lows, highs = np.array([(scale.low, scale.high) for scale in scales.values()]).T

    def in_points(unit: np.ndarray) -> np.ndarray:
        return np.asarray(unit[columns] * (highs - lows))

    def by_trait(scores: dict[str, float]) -> np.ndarray:
        return np.array([scores[trait] for trait in scales])

    reading, by_head = scorer.run_model([issued.document], [context], "raw")
    features = extract(reading, scorer.spec.blocks)
    background = background_of(scorer, features, context)
    known_averages = _calibrated_averages(scorer.spec, issued.group)
    average, parts = shapley_values(scorer.model, features, background.features, known_averages)
    # What reads only the prompt has no part here, since its effect is the deduction.
    steps = [Step(name, in_points(part)) for name, part in parts.items() if part.any() or not BLOCKS[name].reads_prompt]
    steps.sort(key=lambda step: -np.abs(step.points / (highs - lows)).sum())

    output = head_output(scorer.model, features)
    scores = {DEDUCTION: lows + in_points(output.scores[0]), CLIPPING: by_head.scores[0, columns]}
    scores[STOCK] = by_trait(scorer.predict([issued.document], [context], "raw")[0].scores)
    if "scaled" in score_type:
        scores[SCALING] = by_trait(issued.scaled)
    if "rounded" in score_type:
        scores[ROUNDING] = by_trait(issued.scores)
    before = lows + in_points(output.before_deductions[0])
    for name, after in scores.items():
        if not np.allclose(after, before, rtol=0, atol=1e-12):
            steps.append(Step(name, after - before))
        before = after
    return Attribution(
        traits=list(scales),
        average=lows + in_points(average),
        steps=steps,
        score=by_trait(issued.scores),
        is_calibrated=not np.isnan(known_averages[columns]).any(),
        is_against_sample=background.is_sample,
    )


def _calibrated_averages(spec: ScorerSpec, group: str) -> np.ndarray:
    """Each trait's mean raw score on held-out essays, from 0 to 1. It is NaN for a trait that has no ranges.

    A range is stored at evenly spaced quantiles of those scores.
    """
    quantiles = (spec.ranges.get(trait, {}).get(group, [[np.nan]])[0] for trait in spec.scales.traits)
    return np.asarray(spec.scales.to_unit(np.array([[*map(np.mean, quantiles)]]), [group])[0])


def shapley_values(
    model: ModelFile, essay: Arrays, background: Arrays, known_averages: np.ndarray
) -> tuple[np.ndarray, Arrays]:
    """The background's mean output before deductions, and how far each of its blocks moves the `essay` from that.

    Each row of the background is walked in a random order of the blocks, and in the reverse one. For each trait, the
    rows are weighted so that their mean is its known average, unless that is NaN.
    """
    names = list(background)
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(len(names)), (ROWS, 1)), axis=1)
    turns = np.vstack([turns, len(names) - 1 - turns])
    own = {name: np.repeat(rows, len(turns), axis=0) for name, rows in essay.items()}

    def output_after(replaced: int) -> np.ndarray:
        mixed = dict(own)
        for name, turn in zip(names, turns.T, strict=True):
            mixed[name] = np.concatenate([background[name]] * 2, dtype=np.result_type(background[name], own[name]))
            mixed[name][turn < replaced] = own[name][turn < replaced]
        return head_output(model, mixed).before_deductions

    outputs = np.array([output_after(replaced) for replaced in range(len(names) + 1)])
    changes = np.diff(outputs, axis=0)
    weights = _weights(outputs[0], known_averages)
    walks = np.arange(len(turns))
    parts = {name: np.sum(weights * changes[turn, walks], axis=0) for name, turn in zip(names, turns.T, strict=True)}
    return np.sum(weights * outputs[0], axis=0), parts


def _weights(outputs: np.ndarray, wanted_means: np.ndarray) -> np.ndarray:
    """For each column, the most nearly equal weights that give it this mean, as when a survey is calibrated."""
    deviations = outputs - outputs.mean(axis=0)
    variances = outputs.var(axis=0)
    shifts = np.nan_to_num(wanted_means - outputs.mean(axis=0))
    slopes = np.divide(shifts, variances, out=np.zeros_like(shifts), where=variances > _LEAST_VARIANCE)
    return np.asarray((1 + slopes * deviations) / len(outputs))
