"""The scale that a column of marks or grades seems to be on. The teacher sees the guess, and can correct it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import mean

import numpy as np

from nea_disco.io.labels.scales import Scale, number, widest_step

# What teachers mark out of.
_USUAL_TOTALS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40, 50, 100)
# A scale up to this begins at 1, unless someone got less.
_SHORT_SCALE = 9
_LETTER = re.compile(r"([a-gu])([*+-]?)")
_SIGNS = ("-", "", "+", "*")
# From the worst.
_WORDS = (
    *("fail", "unsatisfactory", "ineffective", "very poor", "poor", "weak", "low", "beginning", "emerging"),
    *("below basic", "basic", "developing", "approaching", "fair", "pass", "satisfactory", "adequate", "medium"),
    *("meets", "proficient", "good", "merit", "effective", "very good", "strong", "high", "exceeds", "advanced"),
    *("distinction", "excellent", "outstanding", "exemplary"),
)
_LEAST_KNOWN = 0.9


def scale_of_marks(marks: np.ndarray, usual: Scale, is_stated: bool) -> Scale:
    """`usual` is the range that the sheet states, or else that of the marks without their slips."""
    low = usual.low
    high = usual.high
    if not is_stated and low >= 0:
        high = next((total for total in _USUAL_TOTALS if total >= high), high)
        low = 1 if low >= 1 and 1 < high <= _SHORT_SCALE else 0
    inside = marks[(marks >= low) & (marks <= high)]
    return Scale(low, max(high, low + 1), widest_step(np.r_[inside, high] - low))


def grades_in(cells: Sequence[str], lengths: Sequence[int]) -> list[str]:
    """From the worst. Grades that we do not know are ordered by the `lengths` of their essays.

    A rare grade among well-known ones, or an unknown one that only one essay has, is taken for a slip.
    """
    spellings = {cell.casefold(): cell for cell, _ in reversed(Counter(cells).most_common())}
    by_grade: dict[str, list[int]] = {grade: [] for grade in spellings}
    for cell, length in zip(cells, lengths, strict=True):
        by_grade[cell.casefold()].append(length)
    ranks: Mapping[str, float] = {grade: rank for grade in by_grade if (rank := _rank(grade)) is not None}
    if sum(len(by_grade[grade]) for grade in ranks) < _LEAST_KNOWN * len(cells):
        ranks = {grade: mean(its) for grade, its in by_grade.items() if len(its) > 1}
    return [spellings[grade] for grade in sorted(ranks, key=ranks.__getitem__)]


def _rank(grade: str) -> float | None:
    if letter := _LETTER.fullmatch(grade.replace("\u2212", "-")):
        return _SIGNS.index(letter[2]) - len(_SIGNS) * ord(letter[1])
    return _WORDS.index(grade) if grade in _WORDS else number(grade)


def oriented(grades: Sequence[str], best: str, guessed: Sequence[str]) -> list[str]:
    """The teacher's list of `grades`, whichever end they began at, from the worst.

    That is told by the `best` if it is at an end, and else by the order that was `guessed`.
    """
    plain = [grade.casefold() for grade in grades]
    if best.casefold() in (plain[0], plain[-1]):
        is_best_first = best.casefold() == plain[0]
    else:
        places = [plain.index(grade.casefold()) for grade in guessed if grade.casefold() in plain]
        is_best_first = not places or places[-1] <= places[0]
    return list(reversed(grades) if is_best_first else grades)
