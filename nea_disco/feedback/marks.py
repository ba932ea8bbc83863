"""Which of an essay's mistakes a page shows, and the essay cut into the pieces that carry its marks and steps."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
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

    @property
    def chosen(self) -> list[Mark]:
        chosen = set(teaching.marks_to_show(self.feedback.mistakes))
        return [mark for mark in self.feedback.mistakes if mark in chosen]

    @property
    def shown(self) -> list[Mark]:
        return [mark for mark in self.chosen if name_of(mark) not in self.hidden]

    @property
    def mistakes(self) -> list[Mark]:
        """All of the kinds that are shown."""
        kinds = {mark.kind for mark in self.shown}
        return [mark for mark in self.feedback.mistakes if mark.kind in kinds and name_of(mark) not in self.hidden]

    @property
    def patterns(self) -> list[Pattern]:
        """One for each kind. Its example is a mark that is shown."""
        examples = {pattern.kind: pattern.example for pattern in teaching.patterns(self.shown)}
        return [replace(pattern, example=examples[pattern.kind]) for pattern in teaching.patterns(self.mistakes)]

    @property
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
    placed = list(_placed_parts(feedback))
    pins = [(number, step.side == "after", _place_of(step, placed)) for number, step in enumerate(steps, 1)]
    cuts = {place for _, _, place in pins if place is not None} | {end for mark in marks for end in mark.place}

    def pieces(start: int, part: Part) -> Iterator[Piece]:
        end = start + len(part.text)
        for first, last in pairwise(sorted({start, end, *(cut for cut in cuts if start < cut < end)})):
            mark = next((mark for mark in marks if mark.place[0] <= first < mark.place[1]), None)
            yield Piece(
                text=part.text[first - start : last - start],
                mark=mark,
                ends_mark=mark is not None and mark.place[1] == last,
                steps_before=[number for number, is_after, place in pins if not is_after and place == first],
                steps_after=[number for number, is_after, place in pins if is_after and place == last],
            )

    for paragraph in placed:
        yield [(part, list(pieces(start, part))) for start, part in paragraph]


def _placed_parts(feedback: Feedback) -> Iterator[list[tuple[int, Part]]]:
    """Each paragraph's parts, with where each starts in the `Feedback.text`."""
    start = 0
    for paragraph in feedback.paragraphs:
        placed = []
        for part in paragraph:
            placed.append((start, part))
            start += len(part.text)
        yield placed
        start += len("\n\n")


def _place_of(step: Remark, paragraphs: Sequence[Sequence[tuple[int, Part]]]) -> int | None:
    """A step that was stored without a place points at the part that its passage begins in."""
    if step.place:
        return step.place[step.side == "after"]
    parts = (placed for paragraph in paragraphs for placed in paragraph)
    return next((start for start, part in parts if step.start is not None and step.start < part.end), None)
