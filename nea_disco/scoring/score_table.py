"""Predictions as the rows of `score` and `Scorer.score`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from nea_disco.errors import ConfigError, argument
from nea_disco.io.labels.scales import Scales
from nea_disco.progress import log
from nea_disco.scoring.calibration.forecast import Forecast
from nea_disco.scoring.flags.checks import Flag
from nea_disco.scoring.predictor import Prediction, ScorerPredictor
from nea_disco.scoring.review import Priority, Quota, review_ranks
from nea_disco.text.reading_notes import reading_notes

# The scores at which a decision changes, each with its trait. "" stands for every trait.
Cuts = Sequence[tuple[str, float]]
# `score --keep` marks the essays that the scorer learned from in this column, and `evaluate` leaves them out.
TRAINED_ON_COLUMN = "trained_on"
REVIEW_RANK_COLUMN = "review_rank"
_LEAST_CERTAIN = "This essay is among those whose grades are the least certain."


def cuts_by_trait(cuts: Cuts, scales: Scales) -> dict[str, list[float]]:
    traits = {trait.casefold(): trait for trait in scales.traits}
    found = {trait: list[float]() for trait in scales.traits}
    for name, cut in cuts:
        if name and name.casefold() not in traits:
            raise ConfigError(
                f'{argument("cut")} "{name[:60]}" is not a trait. Choose from: {", ".join(scales.traits)}.'
            )
        for trait in [traits[name.casefold()]] if name else scales.traits:
            if not any(scale.low <= cut <= scale.high for scale in scales.by_trait[trait].values()):
                fault = f"{cut:g} is off the scale of {trait}, {scales.described(trait)}"
                raise ConfigError(f"{argument('cut')}: {fault}. Give a score on it, or name the trait that it is for.")
            found[trait].append(cut)
    return found


class Row(NamedTuple):
    """What is known of an essay before the rest of its batch is. `doubts` are sentences on the cuts that it is near."""

    scores: list[object]
    flags: list[Flag]
    doubts: list[str]
    risk: float
    is_new_prompt: bool
    reading_notes: list[str]


class ScoreTable:
    """A `Row` is known with its essay, and its `cells` only once the whole batch is."""

    def __init__(
        self, scorer: ScorerPredictor, details: bool = False, cuts: Cuts = (), quota: Quota | None = None
    ) -> None:
        self._scorer = scorer
        self._details = details or bool(cuts) or quota is not None
        self._scales = scorer.spec.scales
        self._cuts = cuts_by_trait(cuts, self._scales)
        self._has_cuts = any(self._cuts.values())
        self._quota = quota
        lacking = [trait for trait in scorer.outputs if trait not in scorer.spec.ranges]
        if self._details and lacking:
            why = "it is from an earlier release, or had too few held-out essays. Recalibrate it to get them"
            log.warning(f"the scorer has no calibration data for {', '.join(lacking)}, and so no ranges: {why}.")

    @property
    def header(self) -> list[str]:
        columns = [*self._scales.traits, *(f"{trait}_level" for trait in self._scales.labelled)]
        if not self._details:
            return [*columns, "flags"]
        columns += [f"{trait}_{end}" for trait in self._scales.traits for end in ("low", "high", "rounded")]
        rank = [REVIEW_RANK_COLUMN] if self._quota else []
        return [*columns, "flags", "reasons", "review", *rank, "new_prompt", "reading_notes", "model"]

    def row(self, prediction: Prediction) -> Row:
        risk = self._risk(prediction) if self._quota else 0.0
        return Row(
            scores=self._scores(prediction),
            flags=prediction.flags,
            doubts=self._doubts(prediction) if self._has_cuts else [],
            risk=risk,
            is_new_prompt=prediction.is_new_prompt,
            reading_notes=reading_notes(prediction.document) if self._details else [],
        )

    def ranks(self, rows: Iterable[Row]) -> dict[int, int]:
        """Under a quota, the rank of each essay that is for review, by its place in the batch."""
        return review_ranks([Priority.of(row.flags, row.risk) for row in rows], self._quota) if self._quota else {}

    def cells(self, row: Row, rank: int | None) -> list[object]:
        """A cell for each column of the `header`."""
        names = ";".join(flag.name for flag in row.flags)
        if not self._details:
            return [*row.scores, names]
        reasons = " ".join([*(flag.reason for flag in row.flags), *row.doubts])
        review: list[object] = [reasons, bool(reasons)]
        if self._quota:
            review = [reasons or _LEAST_CERTAIN, True, rank] if rank else [reasons, False, None]
        notes = " ".join(row.reading_notes)
        return [*row.scores, names, *review, row.is_new_prompt, notes, self._scorer.model.fingerprint]

    def _scores(self, prediction: Prediction) -> list[object]:
        """Levels and rounded scores are grades, and so come from the scaled scores."""
        scaled = prediction.scaled
        levels = [scale.level(scaled[trait]) for trait, scale in self._scales.labelled.items()]
        cells: list[object] = [*prediction.scores.values(), *levels]
        for trait, by_group in self._scales.by_trait.items() if self._details else ():
            scale = by_group.get(prediction.group)
            cells += [*prediction.ranges[trait], float(scale.rounded(np.array(scaled[trait]))) if scale else np.nan]
        return cells

    def _forecasts(self, prediction: Prediction) -> Iterator[tuple[str, Forecast]]:
        """For each trait that the essay has a score for."""
        for trait, by_group in self._scales.by_trait.items():
            if prediction.group in by_group and not np.isnan(prediction.scaled[trait]):
                yield trait, Forecast.of(by_group[prediction.group], prediction.scaled[trait], prediction.ranges[trait])

    def _doubts(self, prediction: Prediction) -> list[str]:
        return [
            f"The score for {trait} is near the cut of {cut:g}."
            for trait, forecast in self._forecasts(prediction)
            for cut in self._cuts[trait]
            if forecast.is_near(cut)
        ]

    def _risk(self, prediction: Prediction) -> float:
        """The number of cuts at which the grades are expected to be wrong. Without cuts, their expected error.

        An essay that has text and no score needs a person most of all.
        """
        forecasts = dict(self._forecasts(prediction))
        if not forecasts:
            return math.inf if prediction.document.text else 0.0
        if self._has_cuts:
            return sum(own.chance_of_wrong_side(cut) for trait, own in forecasts.items() for cut in self._cuts[trait])
        return fmean(forecast.squared_error for forecast in forecasts.values())
