"""What an essay's range says of its grade: whether a cut is in doubt, and how far off the grade may be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from nea_disco.io.labels.scales import Scale
from nea_disco.scoring.calibration.ranges import COVERAGE

# Without a range, the raters' score is taken to lie within this share of the scale of the scaled score.
_USUAL_REACH = 0.1
_DEVIATIONS_IN_A_RANGE = 2 * NormalDist().inv_cdf((1 + COVERAGE) / 2)
# As a share of the scale. A range that is cut off at an end of the scale can have no width.
_LEAST_DEVIATION = 1e-3


@dataclass(frozen=True)
class Forecast:
    """One trait's `scaled` score, and the range in which the raters' score is expected."""

    scale: Scale
    scaled: float
    low: float
    high: float

    @classmethod
    def of(cls, scale: Scale, scaled: float, ends: Sequence[float]) -> "Forecast":
        """The `ends` are NaN if the scorer has no ranges."""
        reach = _USUAL_REACH * (scale.high - scale.low)
        low, high = (scaled - reach, scaled + reach) if math.isnan(ends[0]) else ends
        return cls(scale, scaled, low, high)

    def is_near(self, cut: float) -> bool:
        """Whether the cut lies within the range, or between the range and the grade."""
        return min(self.low, self.scaled) <= self.scale.boundary(cut) <= max(self.high, self.scaled)

    def chance_of_wrong_side(self, cut: float) -> float:
        """The chance that the raters' score and the grade lie on different sides of the cut."""
        boundary = self.scale.boundary(cut)
        below = self._raters.cdf(boundary)
        return below if self.scaled >= boundary else 1 - below

    @property
    def squared_error(self) -> float:
        """That which is expected of the grade, with the scale laid on 0 to 1."""
        grade = float(self.scale.rounded(np.array(self.scaled)))
        return (self._raters.variance + (grade - self._raters.mean) ** 2) / self._span**2

    @property
    def _raters(self) -> NormalDist:
        """The normal distribution whose middle part is the range."""
        deviation = max((self.high - self.low) / _DEVIATIONS_IN_A_RANGE, _LEAST_DEVIATION * self._span)
        return NormalDist((self.low + self.high) / 2, deviation)

    @property
    def _span(self) -> float:
        return self.scale.high - self.scale.low
