"""The page that `explain` writes, for a teacher."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nea_disco.data.features import FEWEST_WORDS
from nea_disco.io.files import PathLike
from nea_disco.io.scales import Scale
from nea_disco.report.page import write_page

CAVEAT = "This shows what a model reacted to. It is not a rater's feedback."

_FUNCTIONS = {"I": "Introduction", "B": "Body", "R": "Rebuttal", "C": "Conclusion"}
_FLAGS = {
    "short": f"The essay has fewer than {FEWEST_WORDS} words, which is too few to judge.",
    "unknown-words": "The model does not know most of the essay's words.",
    "repeated": "The essay repeats a paragraph, or much of its text.",
}
_LISTED = 3
# An effect under this share of the scale's range goes unmarked.
_LEAST_EFFECT = 0.0025


class Stretch(NamedTuple):
    """A part of a sentence, with its `sense` if it is a discourse indicator."""

    text: str
    sense: str = ""


class Sentence(NamedTuple):
    """`effect` is the essay's score less its score without this sentence. `link` ties it to the one before."""

    number: int
    stretches: list[Stretch]
    effect: float
    link: float | None

    @property
    def text(self) -> str:
        return "".join(stretch.text for stretch in self.stretches)


class Paragraph(NamedTuple):
    function: str
    sentences: list[Sentence]


class Score(NamedTuple):
    trait: str
    value: float
    scale: Scale


@dataclass(frozen=True)
class Explanation:
    """The sentences' effects are on `trait`. `reads_functions` tells whether the scorer sees the paragraphs' labels."""

    essay_id: str
    scores: list[Score]
    flags: list[str]
    trait: str
    paragraphs: list[Paragraph]
    reads_functions: bool

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [sentence for paragraph in self.paragraphs for sentence in paragraph.sentences]

    @cached_property
    def least_effect(self) -> float:
        return _LEAST_EFFECT * max(
            (own.scale.high - own.scale.low for own in self.scores if own.trait == self.trait), default=1
        )

    @cached_property
    def weakest(self) -> list[Sentence]:
        """The sentences after the weakest links, weakest first. Of a few links, a third at most are called weak."""
        linked = sorted(self.sentences[1:], key=lambda sentence: sentence.link or 0)
        return linked[: min(_LISTED, len(linked) // 3)]

    def strongest(self, sign: int) -> list[Sentence]:
        """The sentences that raise the score most or, with a `sign` of -1, lower it most."""
        marked = (sentence for sentence in self.sentences if sign * sentence.effect >= self.least_effect)
        return sorted(marked, key=lambda sentence: -sign * sentence.effect)[:_LISTED]

    @property
    def indicators(self) -> dict[str, Counter[str]]:
        """By sense, how often each is used."""
        senses: dict[str, Counter[str]] = defaultdict(Counter)
        for stretch in (own for sentence in self.sentences for own in sentence.stretches if own.sense):
            senses[stretch.sense][stretch.text.lower()] += 1
        return senses


def write_explanation(path: PathLike, found: Explanation) -> None:
    largest = max(5 * found.least_effect, *(abs(sentence.effect) for sentence in found.sentences))
    write_page(
        path, "explanation.html", essay=found, caveat=CAVEAT, functions=_FUNCTIONS, flags=_FLAGS, largest=largest
    )
