"""Scores, and the scales that they lie on."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.corpus.tables import Table
from nea_disco.errors import NeaDiscoError

_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_USUAL_STEPS = (1.0, 0.5, 0.25, 0.2, 0.1)
# In steps; wide enough for thirds written as 3.33.
_TOLERANCE = 0.02


@dataclass(frozen=True)
class Scale:
    """Scores from `low` to `high`, `step` apart. A step of 0 allows any value between them."""

    low: float
    high: float
    step: float

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}:{self.step:g}"

    def holds(self, scores: np.ndarray) -> np.ndarray:
        inside: np.ndarray = (scores >= self.low) & (scores <= self.high)
        if self.step:
            steps = (scores - self.low) / self.step
            inside &= np.abs(steps - np.round(steps)) <= _TOLERANCE
        return inside

    def points(self, scores: np.ndarray) -> np.ndarray:
        """The number of each score's nearest point of the scale, from 0. Halfway goes up."""
        return np.asarray(np.floor((np.clip(scores, self.low, self.high) - self.low) / self.step + 0.5))

    def to_unit(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray((scores - self.low) / (self.high - self.low))

    def from_unit(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip(self.low + values.astype(np.float64) * (self.high - self.low), self.low, self.high))


def parse_scale(text: str) -> Scale:
    """LOW:HIGH:STEP, or LOW:HIGH for any value between them."""
    parts = text.split(":")
    if len(parts) in (2, 3) and all(_is_number(part) for part in parts):
        scale = Scale(*[*map(float, parts), 0.0][:3])
        if scale.low < scale.high and 0 <= scale.step <= scale.high - scale.low and scale.holds(np.array(scale.high)):
            return scale
    raise NeaDiscoError(
        f'--scale "{text}" is not a scale. Write LOW:HIGH:STEP, such as 1:5:0.5, '
        "with HIGH a whole number of steps above LOW."
    )


def inferred_scale(scores: np.ndarray) -> Scale:
    """From the lowest score to the highest, in the widest of the usual steps that reaches every one."""
    low, high = float(scores.min()), float(scores.max())
    steps = (scores - low)[:, None] / _USUAL_STEPS
    fits = np.abs(steps - np.round(steps)).max(axis=0) < 1e-6
    return Scale(low, high, _USUAL_STEPS[int(fits.argmax())] if fits.any() else 0.0)


def read_scores(table: Table, traits: Sequence[str], scales: Sequence[Scale] | None) -> np.ndarray:
    """One row an essay and one column a trait, held to the traits' scales if these are given."""
    columns = []
    for number, trait in enumerate(traits):
        cells = table.column(trait, advice="Name the columns of scores with --score.")
        for row, cell in enumerate(cells):
            if not _is_number(cell):
                cause = (
                    f'score "{cell[:40]}" in column "{trait}" is not a number'
                    if cell.strip()
                    else f'no score in column "{trait}"'
                )
                raise NeaDiscoError(f"{table.place(row)}: {cause}. Fix the cell, or remove the row.")
        columns.append(np.array(list(map(float, cells))))
        if scales and not (held := scales[number].holds(columns[-1])).all():
            row = int(held.argmin())
            raise NeaDiscoError(
                f'{table.place(row)}: score "{cells[row]}" in column "{trait}" is off the scale {scales[number]}. '
                "Fix the cell, or give another --scale."
            )
    return np.column_stack(columns)


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and math.isfinite(float(text))
