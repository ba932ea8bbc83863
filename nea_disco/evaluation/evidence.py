"""What a report is made from: held-out scores by one system or several, beside people's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from nea_disco.config import SCORE_TYPES
from nea_disco.io.scales import Scale
from nea_disco.runtime.rescaling import rounded


@dataclass(frozen=True)
class Predictions:
    """Each has a row a seed, and a column an essay. The rescaling `is_held_out` unless these essays fitted it."""

    raw: np.ndarray
    scaled: np.ndarray
    is_held_out: bool = True


@dataclass(frozen=True)
class TraitScores:
    """`scales` are by prompt. `ratings` has a row an essay and a column a rater. A missing score is NaN."""

    name: str
    scales: Mapping[str, Scale]
    human: np.ndarray
    ratings: np.ndarray
    systems: Mapping[str, Predictions]


@dataclass(frozen=True)
class Evidence:
    """`prompts` tell each essay's scale. The verdict is on the `lead` system's scores of `score_type`.

    `subgroups` hold each essay's value of each --group column. The systems are tested `against` one of them.
    `families` are the values of --rank-within.
    """

    ids: Sequence[str]
    texts: Sequence[str] | None
    words: np.ndarray | None
    prompts: np.ndarray
    traits: Sequence[TraitScores]
    lead: str
    against: str | None = None
    score_type: str = SCORE_TYPES[0]
    subgroups: Mapping[str, np.ndarray] = field(default_factory=dict)
    families: np.ndarray | None = None

    def scores(self, trait: TraitScores, system: str | None = None, score_type: str | None = None) -> np.ndarray:
        """By default, those that the verdict is on."""
        predictions, score_type = trait.systems[system or self.lead], score_type or self.score_type
        scores = predictions.scaled if "scaled" in score_type else predictions.raw
        return rounded(scores, self.prompts, trait.scales) if "rounded" in score_type else scores

    def by_prompt(self, trait: TraitScores) -> dict[str, np.ndarray]:
        """For each prompt that has any, which of the essays have both scores."""
        known = ~np.isnan(trait.human) & ~np.isnan(trait.systems[self.lead].raw).any(axis=0)
        masks = {prompt: known & (self.prompts == prompt) for prompt in trait.scales}
        return {prompt: own for prompt, own in masks.items() if own.any()}
