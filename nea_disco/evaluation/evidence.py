"""What a report is made from: held-out scores by one system or several, beside people's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nea_disco.config import SCORE_TYPES
from nea_disco.io.labels.periods import Periods
from nea_disco.io.labels.scales import Scale, inferred_scale

TRAINED_ON = "the model, or one that it is built on, learned from this essay's labels"


@dataclass(frozen=True)
class Predictions:
    """Each has a row a seed, and a column an essay. The rescaling `is_held_out` unless these essays fitted it."""

    raw: np.ndarray
    scaled: np.ndarray
    is_held_out: bool = True


@dataclass(frozen=True)
class TraitScores:
    """`scales` are by group. `ratings` has a row an essay and a column a rater. A missing score is NaN.

    `raters` has the shape of `ratings`, and names those who gave the ratings that make each score. The rest are "".
    """

    name: str
    scales: Mapping[str, Scale]
    human: np.ndarray
    ratings: np.ndarray
    systems: Mapping[str, Predictions]
    raters: np.ndarray | None = None


@dataclass(frozen=True)
class Evidence:
    """`groups` tell each essay's scale. The verdict is on the `lead` system's scores of `score_type`.

    `subgroups` hold each essay's value of each --group column. The systems are tested `against` one of them.
    `families` are the values of --rank-within. People would score the `flagged` essays, and those near `cuts`.
    `prompts` label each essay's prompt, if there are several. Essays in one of the `clusters` are not independent.
    `texts` are given only if the report is to show them. So many essays were left out as `trained_on`.
    """

    ids: Sequence[str]
    texts: Sequence[str] | None
    words: np.ndarray | None
    groups: np.ndarray
    traits: Sequence[TraitScores]
    lead: str
    against: str | None = None
    score_type: str = SCORE_TYPES[0]
    subgroups: Mapping[str, np.ndarray] = field(default_factory=dict)
    families: np.ndarray | None = None
    flagged: np.ndarray | None = None
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    prompts: np.ndarray | None = None
    clusters: np.ndarray | None = None
    trained_on: int = 0
    periods: Periods | None = None

    def is_refitted(self, system: str, score_type: str) -> bool:
        """Whether these scores were scaled to fit the very marks that they are measured against."""
        return "scaled" in score_type and not all(trait.systems[system].is_held_out for trait in self.traits)

    def as_given(self) -> "Evidence":
        """With the verdict on scores that were not refitted, whichever type was asked for."""
        if not self.is_refitted(self.lead, self.score_type):
            return self
        return replace(self, score_type="rounded" if "rounded" in self.score_type else "raw")

    def without_groups_of_raters(self) -> "Evidence":
        """A --group column that names the raters is no group of writers, and the machine need not match each one."""

        def folded(names: np.ndarray) -> list[str]:
            return ["".join(name.casefold().split()) for name in names]

        first_raters = [folded(trait.raters[:, 0]) for trait in self.traits if trait.raters is not None]
        kept = {column: cells for column, cells in self.subgroups.items() if folded(cells) not in first_raters}
        return replace(self, subgroups=kept)

    def independent(self, essays: np.ndarray) -> int:
        """The number of clusters among the essays that this mask picks."""
        return int(essays.sum()) if self.clusters is None else len(np.unique(self.clusters[essays]))


@dataclass(frozen=True)
class Raters:
    """One prompt's ratings, with each essay's missing ones last. The score is `factor` times as large as a rating."""

    ratings: np.ndarray
    factor: int
    scale: Scale

    @classmethod
    def of(cls, human: np.ndarray, ratings: np.ndarray, scale: Scale) -> "Raters | None":
        """None unless some essay has two ratings."""
        ratings = np.take_along_axis(ratings, np.argsort(np.isnan(ratings), axis=1, kind="stable"), axis=1)
        if ratings.shape[1] < 2 or np.isnan(ratings[:, 1]).all():
            return None
        if np.array_equal(ratings[:, 0], human) and scale.holds(ratings[~np.isnan(ratings)]).all():
            return cls(ratings, 1, scale)
        factor = _summed(human, ratings)
        # Past those that are summed, a rating is an adjudicator's, and may be on either scale.
        ratings = ratings[:, :factor] if factor > 1 else ratings
        return cls(ratings, factor, inferred_scale(ratings[~np.isnan(ratings)]))

    @property
    def once(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.ratings[:, 0]))

    @property
    def twice(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.ratings[:, 1]))


def _summed(human: np.ndarray, ratings: np.ndarray) -> int:
    """How many ratings most scores are the sum of; 1 if they are not sums."""
    for count in range(ratings.shape[1], 1, -1):
        totals = ratings[:, :count].sum(axis=1)
        telling = ~np.isnan(totals) & (totals != 0)
        if 2 * np.isclose(totals, human)[telling].sum() > telling.sum():
            return count
    return 1
