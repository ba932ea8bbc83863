"""A class: each student's feedback with the teacher's own word on it, and who needs what."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nea_disco.feedback.changes import Changes, changes_of
from nea_disco.feedback.essay import WORDING, Feedback, Remark, Trait
from nea_disco.io.output.writing import distinct_names
from nea_disco.scoring.flags.checks import OFF_TOPIC, SAFEGUARDING
from nea_disco.scoring.flags.duplicates import NO_SIGNATURE, duplicates

_BANDS = 4


class Disclosure(NamedTuple):
    """The reason of the flag `safeguarding`, which quotes the sentence, and the draft that it is in."""

    draft: int
    reason: str


@dataclass(frozen=True)
class Student:
    """The teacher's `overrides` are by trait, and the `hidden` remarks by their kind. `link` leads to their page.

    The teacher may have `released` a page that was held. `earlier_disclosures` are those of their earlier drafts.
    """

    name: str
    feedback: Feedback
    signature: bytes = NO_SIGNATURE
    before: Feedback | None = None
    draft: int = 1
    overrides: Mapping[str, float] = field(default_factory=dict)
    comment: str = ""
    hidden: Sequence[str] = ()
    link: str = ""
    released: bool = False
    earlier_disclosures: Sequence["Disclosure"] = ()

    def following(self, earlier: "Student") -> "Student":
        """The same, as the draft that comes after this `earlier` one. Grades that are still held are not passed on."""
        before = replace(earlier.feedback, scores=[]) if earlier.are_grades_held else earlier.feedback
        return replace(self, before=before, draft=earlier.draft + 1, earlier_disclosures=earlier.disclosures)

    @property
    def disclosures(self) -> list["Disclosure"]:
        """In all their drafts. A new draft that leaves the passage out does not mean that the danger has passed."""
        reason = self.feedback.flags.get(SAFEGUARDING)
        return [*self.earlier_disclosures, *([Disclosure(self.draft, reason)] if reason else [])]

    @property
    def open_flags(self) -> dict[str, str]:
        """The flags that the student's page and the gradebook may mention."""
        return {name: reason for name, reason in self.feedback.flags.items() if name != SAFEGUARDING}

    @property
    def needs_a_look(self) -> bool:
        return bool(self.feedback.flags or self.disclosures)

    @property
    def is_held(self) -> bool:
        """Whether their page is kept out of what the teacher hands back."""
        return self.feedback.needs_release and not self.released

    @property
    def are_grades_held(self) -> bool:
        return self.is_held and OFF_TOPIC.name in self.feedback.flags

    @property
    def remarks(self) -> list[Remark]:
        """All, hidden or not."""
        return [*filter(None, [self.feedback.strength]), *self.feedback.steps]

    @property
    def steps(self) -> list[Remark]:
        return [step for step in self.feedback.steps if step.kind not in self.hidden]

    @property
    def strength(self) -> Remark | None:
        strength = self.feedback.strength
        return None if strength and strength.kind in self.hidden else strength

    @property
    def scores(self) -> dict[str, float]:
        """By trait: the teacher's, or else the machine's."""
        return {score.trait: score.score for score in self.feedback.scores} | dict(self.overrides)

    @cached_property
    def changes(self) -> Changes | None:
        """None if either draft has a disclosure, which the comparison would quote back to its writer."""
        if self.before is None or any(SAFEGUARDING in draft.flags for draft in (self.before, self.feedback)):
            return None
        found = changes_of(self.before, self.feedback)
        return replace(found, steps_gone=[step for step in found.steps_gone if step.kind not in self.hidden])


@dataclass(frozen=True)
class Class:
    title: str
    prompt: str
    students: Sequence[Student]
    traits: Sequence[Trait]

    @classmethod
    def of(cls, title: str, prompt: str, students: Sequence[Student], traits: Sequence[Trait] = ()) -> "Class":
        """Near-copies are flagged. The `traits` are by default those that the students have scores for."""
        copies = duplicates(b"".join(one.signature for one in students), [one.name for one in students])
        found = list(students)
        for at, (name, reason) in copies.items():
            feedback = found[at].feedback
            found[at] = replace(found[at], feedback=replace(feedback, flags=feedback.flags | {name: reason}))
        scored = {score.trait: score for one in students for score in one.feedback.scores}
        return cls(title, prompt, found, traits or list(scored.values()))

    def to_hand_back(self) -> "Class":
        """Without the students whose pages are held, and without a word of any disclosure."""
        students = [
            replace(one, feedback=replace(one.feedback, flags=one.open_flags), earlier_disclosures=())
            for one in self.students
            if not one.is_held
        ]
        return replace(self, students=students)

    @property
    def by_urgency(self) -> list[Student]:
        """Any disclosure first, then the flagged essays, and then from the lowest score up."""
        first = self.traits[0].trait if self.traits else ""
        return sorted(
            self.students, key=lambda one: (not one.disclosures, not one.needs_a_look, one.scores.get(first, -np.inf))
        )

    @property
    def needs(self) -> dict[str, list[Student]]:
        """By the kind of step, in order of need."""
        groups = {
            kind: [one for one in self.students if kind in (step.kind for step in one.steps)]
            for kind in WORDING["steps"]
        }
        return {kind: group for kind, group in groups.items() if group}

    def distribution(self, trait: Trait) -> list[tuple[str, int]]:
        """Of the scores on this scale."""
        elsewhere = (
            any(score.trait == trait.trait and score.scale != trait.scale for score in one.feedback.scores)
            for one in self.students
        )
        scores = np.array(
            [
                one.scores[trait.trait]
                for one, is_other in zip(self.students, elsewhere, strict=True)
                if trait.trait in one.scores and not is_other
            ]
        )
        low = trait.scale.low
        high = trait.scale.high
        if trait.points:
            counts = Counter(trait.scale.points(scores).tolist())
            return [(trait.shown(point), counts[at]) for at, point in enumerate(trait.points)]
        sizes, edges = np.histogram(scores.clip(low, high), _BANDS, (low, high))
        return [(f"{edges[at]:.3g} to {edges[at + 1]:.3g}", size) for at, size in enumerate(sizes.tolist())]

    def gradebook(self) -> tuple[list[str], Iterator[list[object]]]:
        """The header and the rows."""
        names = [f"{one.trait}{suffix}" for one in self.traits for suffix in ("", "_machine")]
        return distinct_names(["student", "draft", *names, "flags", "next_steps", "comment"]), map(
            self._row, self.students
        )

    def _row(self, student: Student) -> list[object]:
        """While an essay's grades are held, only the teacher's own scores stand in its row."""
        is_held = student.are_grades_held
        machine = {} if is_held else {score.trait: score.score for score in student.feedback.scores}
        cells: list[object] = []
        for trait in self.traits:
            scores = (side.get(trait.trait, np.nan) for side in (machine | dict(student.overrides), machine))
            cells += [trait.scale.level(score) if trait.scale.levels else score for score in scores]
        steps = "" if is_held else "; ".join(step.title for step in student.steps)
        return [student.name, student.draft, *cells, ";".join(student.open_flags), steps, student.comment]
