"""Which of an essay's mistakes a page shows, and the essay cut into the pieces that carry its marks and steps."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from nea_disco.feedback.essay import Feedback, Mark, Part, Remark
from nea_disco.proofreading import teaching
from nea_disco.proofreading.mistake import Mistake
from nea_disco.proofreading.teaching import Pattern

_WORDS_AROUND = 4
_CHARACTERS_AROUND = 60


def name_of(mistake: Mistake) -> str:
    """By this the teacher hides it, with any other like it in this draft or a later one."""
    return f"mark:{mistake.kind}:{' '.join(mistake.text.split())}:{mistake.suggestion}"


@dataclass(frozen=True)
class Marking:
    """Marks are chosen before any is `hidden`, so that hiding one never shows another that the teacher has not seen."""

    feedback: Feedback
    hidden: Container[str]

    @cached_property
    def chosen(self) -> list[Mark]:
        chosen = set(teaching.marks_to_show(self.feedback.mistakes))
        return [mark for mark in self.feedback.mistakes if mark in chosen]

    @cached_property
    def shown(self) -> list[Mark]:
        return [mark for mark in self.chosen if name_of(mark) not in self.hidden]

    @cached_property
    def mistakes(self) -> list[Mark]:
        """Every mistake that is not hidden and is of a kind that is shown, whether or not it has a mark itself."""
        kinds = {mark.kind for mark in self.shown}
        return [mark for mark in self.feedback.mistakes if mark.kind in kinds and name_of(mark) not in self.hidden]

    @cached_property
    def patterns(self) -> list[Pattern]:
        """One for each kind. Its example is a mark that is shown."""
        examples = {pattern.kind: pattern.example for pattern in teaching.patterns(self.shown)}
        return [replace(pattern, example=examples[pattern.kind]) for pattern in teaching.patterns(self.mistakes)]

    @cached_property
    def to_practise(self) -> list[Pattern]:
        kinds = {pattern.kind for pattern in teaching.patterns_to_practise(self.mistakes)}
        return [pattern for pattern in self.patterns if pattern.kind in kinds]

    def in_context(self, mark: Mark) -> tuple[str, str, str]:
        """A few words before it, its own text, and a few words after it."""
        text = self.feedback.text
        start, end = mark.place
        before = text[max(start - _CHARACTERS_AROUND, 0) : start].rpartition("\n")[2].split(" ")
        after = text[end : end + _CHARACTERS_AROUND].partition("\n")[0].split(" ")
        return " ".join(before[-_WORDS_AROUND - 1 :]), text[start:end], " ".join(after[: _WORDS_AROUND + 1])


class Piece(NamedTuple):
    """A stretch of the essay, with the numbers of the steps that point just before it and just after it."""

    text: str
    mark: Mark | None
    ends_mark: bool
    steps_before: list[int]
    steps_after: list[int]


def laid_out(
    feedback: Feedback, steps: Sequence[Remark], marks: Sequence[Mark]
) -> Iterator[list[tuple[Part, list[Piece]]]]:
    """Each paragraph's parts, with their pieces."""
    steps_before = defaultdict[int, list[int]](list)
    steps_after = defaultdict[int, list[int]](list)
    for number, step in enumerate(steps, 1):
        place = feedback.place_of(step)
        if place and step.side == "after":
            steps_after[place[1]].append(number)
        elif place:
            steps_before[place[0]].append(number)
    cuts = {*steps_before, *steps_after, *(end for mark in marks for end in mark.place)}

    def pieces(part: Part, start: int, end: int) -> Iterator[Piece]:
        for first, last in pairwise(sorted({start, end, *(cut for cut in cuts if start < cut < end)})):
            mark = next((mark for mark in marks if mark.place[0] <= first < mark.place[1]), None)
            yield Piece(
                text=part.text[first - start : last - start],
                mark=mark,
                ends_mark=mark is not None and mark.place[1] == last,
                steps_before=steps_before[first],
                steps_after=steps_after[last],
            )

    for paragraph in feedback.placed_paragraphs:
        yield [(part, list(pieces(part, *place))) for part, place in paragraph]
