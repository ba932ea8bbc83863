"""Discourse elements: the parts of an argument, under the names of PERSUADE (Crossley et al. 2022)."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

DISCOURSE_TYPES = ("Lead", "Position", "Claim", "Counterclaim", "Rebuttal", "Evidence", "Concluding Statement")
LEAD, POSITION, CLAIM, COUNTERCLAIM, REBUTTAL, EVIDENCE, CONCLUDING_STATEMENT = DISCOURSE_TYPES
EFFECTIVENESS = ("Ineffective", "Adequate", "Effective")
# The mean effectiveness of an essay's elements, from 1 to 3.
ARGUMENT_STRENGTH = "argument_strength"


class Element(NamedTuple):
    """`start` and `end` count characters of the raw text. A rated one has a probability for each `EFFECTIVENESS`."""

    discourse_type: str
    start: int
    end: int
    probabilities: tuple[float, ...] = ()

    @property
    def effectiveness(self) -> str:
        """The likeliest, if it is rated."""
        return EFFECTIVENESS[self.probabilities.index(max(self.probabilities))] if self.probabilities else ""


def types_of(essays: Iterable[Sequence[Element]]) -> list[str]:
    """Those in use: PERSUADE's in their own order, and then any others by name."""
    names = {element.discourse_type for elements in essays for element in elements}
    return [*(name for name in DISCOURSE_TYPES if name in names), *sorted(names - set(DISCOURSE_TYPES))]


def mean_effectiveness(elements: Sequence[Element]) -> float:
    """NaN if none is rated."""
    rated = [element.probabilities for element in elements if element.probabilities]
    return float(np.mean(rated, axis=0) @ np.arange(1, len(EFFECTIVENESS) + 1)) if rated else np.nan


def type_sizes(elements: Sequence[Element], paragraph_starts: Sequence[int]) -> list[Counter[str]]:
    """For each paragraph, its characters of each type."""
    sizes = [Counter[str]() for _ in paragraph_starts]
    bounds = [0, *paragraph_starts[1:], np.inf]
    for name, start, end, _ in elements:
        for number in range(bisect_right(bounds, start) - 1, bisect_left(bounds, end)):
            sizes[number][name] += int(min(end, bounds[number + 1]) - max(start, bounds[number]))
    return sizes


def paragraph_functions(elements: Sequence[Element], paragraph_starts: Sequence[int]) -> str:
    """One letter a paragraph, as the rules of `paragraph_functions.py` give. Saved scorers read them."""
    functions: list[str] = []
    for number, size in enumerate(type_sizes(elements, paragraph_starts), 1):
        opening = size[LEAD] + size[POSITION]
        counter = size[COUNTERCLAIM] + size[REBUTTAL]
        is_last = number == len(paragraph_starts) > 1
        is_early = functions[-1:] in ([], ["I"])
        if 2 * (size[CONCLUDING_STATEMENT] + opening * is_last) > size.total():
            functions.append("C")
        elif not size:
            # A title, a greeting or a signature.
            functions.append("C" if is_last else functions[-1] if functions else "I")
        elif is_early and opening and 2 * size[EVIDENCE] < size.total():
            functions.append("I")
        else:
            functions.append("R" if counter > size[CLAIM] else "B")
    return "".join(functions)
