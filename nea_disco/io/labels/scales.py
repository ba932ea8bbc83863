"""Scores, and the scales that they lie on."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from nea_disco.errors import ConfigError, argument

ONE_GROUP = ""

_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_USUAL_STEPS = (1.0, 0.5, 0.25, 0.2, 0.1)
# In steps; wide enough for thirds written as 3.33.
_TOLERANCE = 0.02
_NARROWEST = 3
_MOST_SLIPS = 3
_MOST_SLIPPED = 0.05
# Among so many ratings, a lone one that is more than this many times any other is a slip.
_ENOUGH_FOR_A_LONE_SLIP = 20
_LONE_SLIP_RATIO = 1.5


@dataclass(frozen=True)
class Scale:
    """Scores from `low` to `high`, `step` apart. A step of 0 allows any value between them.

    `levels` are the labels of the scores from 1 up, if people gave labels.
    """

    low: float
    high: float
    step: float
    levels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", tuple(self.levels))

    def __str__(self) -> str:
        step = f":{self.step:g}" if self.step else ""
        levels = f" ({', '.join(self.levels)})" if self.levels else ""
        return f"{self.low:g}:{self.high:g}{step}{levels}"

    def holds(self, scores: np.ndarray) -> np.ndarray:
        inside: np.ndarray = (scores >= self.low) & (scores <= self.high)
        if self.step:
            steps = (scores - self.low) / self.step
            inside &= np.abs(steps - np.round(steps)) <= _TOLERANCE
        return inside

    def points(self, scores: np.ndarray) -> np.ndarray:
        """The number of each score's nearest point of the scale, from 0. Halfway goes up."""
        return np.asarray(np.floor((np.clip(scores, self.low, self.high) - self.low) / self.step + 0.5 + 1e-9))

    def boundary(self, cut: float) -> float:
        """Where unrounded scores pass a cut. One on a point of the scale is reached by all that round to it."""
        return cut - self.step / 2 * bool(self.holds(np.array(cut)))

    def level(self, score: float) -> str:
        """The nearest label. Halfway goes up."""
        return "" if np.isnan(score) else self.levels[int(np.clip(score + 0.5, 1, len(self.levels))) - 1]

    def holding(self, machine: np.ndarray) -> "Scale":
        """Widened to hold a machine's scores. People may not have used the ends, and cutting would flatter it."""
        ends = np.r_[self.low, self.high, machine[~np.isnan(machine)]]
        if self.step:
            ends = np.round(self.low + self.step * np.floor((ends - self.low) / self.step + 0.5 + 1e-9), 9)
        return replace(self, low=float(ends.min()), high=float(ends.max()))

    def rounded(self, scores: np.ndarray) -> np.ndarray:
        """Each score's nearest point of the scale."""
        if not self.step:
            return np.asarray(np.clip(scores, self.low, self.high))
        return np.asarray(np.round(self.low + self.step * self.points(scores), 9))


@dataclass(frozen=True)
class Scales:
    """Each trait's scale for each group of essays. `column` tells an essay's group; without it there is one."""

    by_trait: dict[str, dict[str, Scale]]
    column: str | None = None

    @property
    def traits(self) -> list[str]:
        return list(self.by_trait)

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(group for scales in self.by_trait.values() for group in scales))

    @property
    def labelled(self) -> dict[str, Scale]:
        """The traits that have levels, which all their groups share."""
        return {trait: scale for trait, scales in self.by_trait.items() for scale in scales.values() if scale.levels}

    def as_one(self) -> "Scales":
        """For essays that are all of one group, which then need not name it."""
        traits = self.by_trait.items()
        return Scales({trait: dict(zip([ONE_GROUP], scales.values(), strict=False)) for trait, scales in traits})

    def described(self, trait: str) -> str:
        scales = self.by_trait[trait].items()
        parts = (f"{scale} for {self.column} {name}" if self.column else str(scale) for name, scale in scales)
        return ", ".join(parts) or "none"

    def to_unit(self, scores: np.ndarray, groups: Iterable[str]) -> np.ndarray:
        low, high = self._ends(groups)
        return np.asarray((scores - low) / (high - low))

    def from_unit(self, values: np.ndarray, groups: Iterable[str]) -> np.ndarray:
        """NaN for a trait that an essay's group was never scored on."""
        low, high = self._ends(groups)
        return np.asarray(np.clip(low + values * (high - low), low, high))

    def _ends(self, groups: Iterable[str]) -> np.ndarray:
        unknown = Scale(np.nan, np.nan, 0)
        scales = [[by_group.get(group, unknown) for by_group in self.by_trait.values()] for group in groups]
        return np.array([[(scale.low, scale.high) for scale in row] for row in scales], float).transpose(2, 0, 1)


def in_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels of groups: numbers by their value, and then the rest by their letters."""
    return sorted(map(str, set(labels)), key=lambda label: (number(label) is None, number(label) or 0, label))


def spelt_alike(labels: Iterable[str]) -> list[str]:
    """Labels that differ only in case or spacing all get the spelling of the first of them."""
    spellings: dict[str, str] = {}
    tidy = (" ".join(label.split()) for label in labels)
    return [spellings.setdefault(label.casefold(), label) for label in tidy]


def parse_scale(text: str) -> Scale:
    """LOW:HIGH:STEP, or LOW:HIGH for any value between them."""
    parts = text.split(":")
    if len(parts) in (2, 3) and all(number(part) is not None for part in parts):
        low, high, step, *_ = *map(float, parts), 0.0
        scale = Scale(low, high, step)
        if scale.low < scale.high and 0 <= scale.step <= scale.high - scale.low and scale.holds(np.array(scale.high)):
            return scale
    raise ConfigError(
        f'{argument("scale")} "{text}" is not a scale. Write LOW:HIGH:STEP, such as 1:5:0.5, '
        "with HIGH a whole number of steps above LOW."
    )


def plausible(ratings: np.ndarray) -> Scale:
    """From the median outwards, up to a gap wider than all within it and 0. Past that lie slips, such as 35 or -99."""
    if len(ratings) >= _ENOUGH_FOR_A_LONE_SLIP:
        runner_up, highest = np.sort(ratings)[-2:]
        if runner_up > 0 and highest > max(_LONE_SLIP_RATIO * runner_up, runner_up + _NARROWEST):
            return plausible(ratings[ratings < highest])
    values = np.unique(ratings)
    middle = float(np.quantile(ratings, 0.5, method="nearest"))
    low = min(middle, 0.0)
    high = max(middle, 0.0)
    for value in sorted(values.tolist(), key=lambda value: abs(value - middle)):
        if max(low - value, value - high) <= max(high - low, _NARROWEST):
            low = min(low, value)
            high = max(high, value)
    beyond = ratings[(ratings < low) | (ratings > high)]
    # Many different ones are no slips, but a second scale.
    are_slips = len(set(beyond.tolist())) <= _MOST_SLIPS or len(beyond) <= _MOST_SLIPPED * len(ratings)
    inside = values[(values >= low) & (values <= high)] if are_slips else values
    return Scale(float(inside[0]), float(inside[-1]), 0)


def inferred_scale(scores: np.ndarray) -> Scale:
    """From the lowest score to the highest."""
    low = float(scores.min())
    high = float(scores.max())
    return Scale(low, high, widest_step(scores - low))


def widest_step(distances: np.ndarray) -> float:
    """The widest of the usual steps that divides every distance, or 0."""
    steps = distances[:, None] / _USUAL_STEPS
    fits = np.abs(steps - np.round(steps)).max(axis=0) < 1e-6
    return _USUAL_STEPS[int(fits.argmax())] if fits.any() else 0.0


def number(text: str) -> float | None:
    """Plain decimals only: Python's `float` also takes "nan" and "1_0"."""
    return float(text) if len(text) < 100 and _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None
