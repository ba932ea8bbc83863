"""Predictions as the rows of `score` and `Scorer.score`."""

from collections.abc import Iterable, Sequence

import numpy as np

from nea_disco.errors import ConfigError, argument
from nea_disco.io.labels.scales import Scales
from nea_disco.progress import log
from nea_disco.scoring.flags.checks import Flag
from nea_disco.scoring.predictor import Prediction, ScorerPredictor

# The scores at which a decision changes, each with its trait. "" stands for every trait.
Cuts = Sequence[tuple[str, float]]
# `score --keep` marks the essays that the scorer learned from in this column, and `evaluate` leaves them out.
TRAINED_ON_COLUMN = "trained_on"
# Without a range, a score is near a cut within this share of its scale.
_NEAR = 0.1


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


class ScoreTable:
    """A row's cells up to its flags are known with its essay, and the rest only once the whole batch is."""

    def __init__(self, scorer: ScorerPredictor, details: bool = False, cuts: Cuts = ()) -> None:
        self._scorer = scorer
        self._details = details or bool(cuts)
        self._scales = scorer.spec.scales
        self._cuts = cuts_by_trait(cuts, self._scales)
        lacking = [trait for trait in scorer.outputs if trait not in scorer.spec.ranges]
        if self._details and lacking:
            why = "it is from an earlier release, or had too few held-out essays. Train it again to get them"
            log.warning(f"the scorer has no calibration data for {', '.join(lacking)}, and so no ranges: {why}.")

    @property
    def header(self) -> list[str]:
        columns = [*self._scales.traits, *(f"{trait}_level" for trait in self._scales.labelled)]
        if not self._details:
            return [*columns, "flags"]
        columns += [f"{trait}_{end}" for trait in self._scales.traits for end in ("low", "high", "rounded")]
        return [*columns, "flags", "reasons", "review", "model"]

    def scores(self, prediction: Prediction) -> list[object]:
        """Levels and rounded scores are grades, and so come from the scaled scores."""
        scaled = prediction.scaled
        levels = [scale.level(scaled[trait]) for trait, scale in self._scales.labelled.items()]
        cells: list[object] = [*prediction.scores.values(), *levels]
        for trait, by_group in self._scales.by_trait.items() if self._details else ():
            scale = by_group.get(prediction.group)
            cells += [*prediction.ranges[trait], float(scale.rounded(np.array(scaled[trait]))) if scale else np.nan]
        return cells

    def doubts(self, prediction: Prediction) -> list[str]:
        """A sentence for each cut that the raters' score may well lie on the other side of, from the grade."""
        found = []
        for trait, cuts in self._cuts.items():
            scale = self._scales.by_trait[trait].get(prediction.group)
            if not (cuts and scale):
                continue
            score = prediction.scaled[trait]
            low, high = prediction.ranges[trait]
            if np.isnan(low):
                low = score - _NEAR * (scale.high - scale.low)
                high = score + _NEAR * (scale.high - scale.low)
            near = [cut for cut in cuts if min(low, score) <= scale.boundary(cut) <= max(high, score)]
            found += [f"The score for {trait} is near the cut of {cut:g}." for cut in near]
        return found

    def verdict(self, flags: Sequence[Flag], doubts: Iterable[str]) -> list[object]:
        names = ";".join(flag.name for flag in flags)
        reasons = " ".join([*(flag.reason for flag in flags), *doubts])
        return [names, reasons, bool(reasons), self._scorer.model.fingerprint] if self._details else [names]

    def row(self, prediction: Prediction) -> list[object]:
        return self.scores(prediction) + self.verdict(prediction.flags, self.doubts(prediction))
