"""Ways to spoil an argument and leave its language as good as it was. They need to know where its evidence is."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from nea_disco.text.elements import EVIDENCE, Element


class Argument(NamedTuple):
    """A raw text, its elements in order, and its prompt if that is known."""

    text: str
    elements: Sequence[Element]
    prompt: str = ""

    @property
    def evidence(self) -> list[Element]:
        """Without the white space at their ends, which may be a paragraph's break."""
        found = ((start, self.text[start:end]) for name, start, end, _ in self.elements if name == EVIDENCE)
        return [Element(EVIDENCE, at + len(text) - len(text.lstrip()), at + len(text.rstrip())) for at, text in found]

    def with_evidence(self, new: Iterator[str]) -> str:
        parts = []
        done = 0
        for _, start, end, _ in self.evidence:
            parts += [self.text[done:start], next(new)]
            done = end
        return "".join([*parts, self.text[done:]])


def removed(arguments: Sequence[Argument], rng: np.random.Generator) -> dict[int, str]:
    """By number, each essay that has evidence and something else, without its evidence."""
    texts = {number: one.with_evidence(cycle([""])) for number, one in enumerate(arguments) if one.evidence}
    return {number: text for number, text in texts.items() if text.strip()}


def swapped(arguments: Sequence[Argument], rng: np.random.Generator) -> dict[int, str]:
    """The same essays with another's evidence, which is on another prompt if the prompts are known and differ."""
    holders = np.flatnonzero([bool(argument.evidence) for argument in arguments])
    prompts = np.unique([argument.prompt for argument in arguments], return_inverse=True)[1]
    texts = {}
    for number in removed(arguments, rng):
        others = holders[prompts[holders] != prompts[number]]
        if not len(others):
            others = holders[holders != number]
        if len(others):
            other = arguments[rng.choice(others)]
            foreign = [other.text[start:end] for _, start, end, _ in other.evidence]
            texts[number] = arguments[number].with_evidence(cycle(foreign))
    return texts
