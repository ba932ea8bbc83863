"""The essays that a teacher's scorer learns from, and their marks on each criterion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nea_disco.app.training.job import FOLDS
from nea_disco.errors import InputError
from nea_disco.evaluation.verdict import FEWEST_ESSAYS
from nea_disco.feedback.essay import Trait
from nea_disco.feedback.overview import spread
from nea_disco.io.labels.origins import writer_keys
from nea_disco.io.labels.scales import Scale

_BANDS = 10


class OddMark(NamedTuple):
    """A cell that the teacher may type again in the form's `field`. Once it is mended, it has no `cause`."""

    field: str
    place: str
    typed: str
    cause: str


@dataclass(frozen=True)
class Criterion:
    """`marks` has one for each essay, or NaN. With a `fault` it cannot be learned, however many marks it has."""

    title: str
    scale: Scale
    marks: np.ndarray
    odd: Sequence[OddMark] = ()
    fault: str = ""

    @property
    def given(self) -> np.ndarray:
        return np.asarray(self.marks[~np.isnan(self.marks)])

    @property
    def chart(self) -> list[tuple[str, int]]:
        return spread(Trait(self.title, self.title, self.scale, ()), self.given, _BANDS)

    @property
    def why_left_out(self) -> str:
        if self.fault:
            return self.fault
        if len(self.given) < FEWEST_ESSAYS:
            return (
                f"There are too few essays: {len(self.given)} have your score for {self.title}, "
                f"and training needs {FEWEST_ESSAYS}."
            )
        if len(np.unique(self.given)) < 2:
            return f"Every essay has the same score for {self.title}, so there is nothing to learn."
        return ""


@dataclass(frozen=True)
class Examples:
    """Any `writers` and `prompts` have an entry for each text."""

    texts: Sequence[str]
    criteria: Sequence[Criterion]
    writers: Sequence[str] = ()
    prompts: Sequence[str] = ()

    @property
    def learned(self) -> list[Criterion]:
        return [criterion for criterion in self.criteria if not criterion.why_left_out]

    @property
    def left_out(self) -> list[str]:
        """The reasons."""
        return [reason for criterion in self.criteria if (reason := criterion.why_left_out)]

    @property
    def used(self) -> list[int]:
        """The places of the essays that have a mark to learn from."""
        marks = np.reshape([criterion.marks for criterion in self.learned], (len(self.learned), len(self.texts)))
        return list(map(int, np.flatnonzero(~np.isnan(marks).all(axis=0))))

    def check(self) -> None:
        if not self.learned:
            raise InputError(" ".join(self.left_out) or "Choose where your scores are.")
        if self.writers:
            writers = writer_keys([self.writers[at] for at in self.used])
            # Each essay whose writer is not known counts as another student's.
            students = len(set(filter(None, writers))) + writers.count("")
            if students < FOLDS:
                fault = f"The essays are by too few students: {students}, and training needs {FOLDS}"
                raise InputError(f"{fault}. To tell whether it agrees with you, it needs {FEWEST_ESSAYS}.")
