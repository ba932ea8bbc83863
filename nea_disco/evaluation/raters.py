"""The ratings behind a score, for their agreement with each other and for PRMSE."""

from dataclasses import dataclass

import numpy as np

from nea_disco.io.scales import Scale, inferred_scale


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
