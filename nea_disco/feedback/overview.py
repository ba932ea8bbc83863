"""A class: each student's feedback with the teacher's own word on it, and who needs what."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nea_disco.feedback.changes import Changes, changes_of
from nea_disco.feedback.essay import WORDING, Feedback, Part, Remark, Trait
from nea_disco.feedback.marks import Marking, Piece, laid_out, name_of
from nea_disco.io.output.writing import distinct_names
from nea_disco.proofreading.mistake import Kind
from nea_disco.proofreading.teaching import lessons
from nea_disco.scoring.flags.checks import SAFEGUARDING
from nea_disco.scoring.flags.duplicates import NO_SIGNATURE, duplicates
from nea_disco.scoring.flags.shared import SharedSentence, shared_sentences

_BANDS = 4
# These flags are no matter of opinion, so they cannot be dismissed.
_FACTS = ("empty", "unreadable", "damaged")


def dismissal(flag: str) -> str:
    return f"flag:{flag}"


def spread(trait: Trait, scores: np.ndarray, bands: int) -> list[tuple[str, int]]:
    """How many scores lie at each point of the scale, or in each of so many `bands` if it has many points."""
    if trait.points:
        counts = Counter(trait.scale.points(scores).tolist())
        return [(trait.shown(point), counts[at]) for at, point in enumerate(trait.points)]
    ends = trait.scale.low, trait.scale.high
    sizes, edges = np.histogram(scores.clip(*ends), bands, ends)
    return [(f"{edges[at]:.3g} to {edges[at + 1]:.3g}", size) for at, size in enumerate(sizes.tolist())]


class Disclosure(NamedTuple):
    """The reason of the flag `safeguarding`, which quotes the sentence, and the draft that it is in."""

    draft: int
    reason: str


@dataclass(frozen=True)
class Student:
    """One draft of theirs, scored by the model with this `fingerprint`. `link` leads to its page.

    The teacher's `overrides` are by trait. `hidden` has the kinds of the remarks that they have hidden, the names of
    such marks, and the `dismissal` of each flag that they disagree with. Those flags are `dismissed`, and not in the
    `feedback`. The teacher may have `released` a page that was held.
    `earlier_scores` are those that the student was given for the draft `before`, as far as they can be compared.
    A later draft that has no score is `passed_over`.
    """

    name: str
    feedback: Feedback
    signature: bytes = NO_SIGNATURE
    fingerprint: str = ""
    draft: int = 1
    overrides: Mapping[str, float] = field(default_factory=dict)
    comment: str = ""
    hidden: Sequence[str] = ()
    dismissed: Sequence[str] = ()
    link: str = ""
    released: bool = False
    before: Feedback | None = None
    earlier_scores: Mapping[str, float] = field(default_factory=dict)
    has_another_scorer: bool = False
    passed_over: "Student | None" = None
    other_disclosures: Sequence[Disclosure] = ()

    def following(self, earlier: "Student") -> "Student":
        """The same, as the draft that comes after this `earlier` one."""
        has_another_scorer = bool(earlier.feedback.scores) and earlier.fingerprint != self.fingerprint
        return replace(
            self,
            before=earlier.feedback,
            draft=earlier.draft + 1,
            earlier_scores=earlier.overrides if has_another_scorer or earlier.are_grades_held else earlier.scores,
            has_another_scorer=has_another_scorer,
            other_disclosures=earlier.disclosures,
        )

    def with_flags(self, flags: Mapping[str, str]) -> "Student":
        """The same, with those of these flags too that the teacher has not dismissed."""
        kept = {name: reason for name, reason in flags.items() if dismissal(name) not in self.hidden}
        feedback = replace(self.feedback, flags=self.flags | kept)
        return replace(self, feedback=feedback, dismissed=[*self.dismissed, *(one for one in flags if one not in kept)])

    @property
    def flags(self) -> dict[str, str]:
        return self.feedback.flags

    @property
    def open_flags(self) -> dict[str, str]:
        """The flags that the student's page and the gradebook may mention."""
        return {name: reason for name, reason in self.flags.items() if name != SAFEGUARDING}

    @property
    def own_disclosures(self) -> list[Disclosure]:
        return [Disclosure(self.draft, self.flags[SAFEGUARDING])] if SAFEGUARDING in self.flags else []

    @property
    def disclosures(self) -> list[Disclosure]:
        """In all their drafts. A new draft that leaves the passage out does not mean that the danger has passed."""
        return sorted([*self.other_disclosures, *self.own_disclosures])

    @property
    def can_be_hidden(self) -> dict[str, str]:
        """What the teacher may put in `hidden`, with its wording."""
        strength = self.feedback.strength
        praise = {strength.kind: f"The praise: {strength.title}"} if strength else {}
        steps = {step.kind: step.title for step in self.feedback.steps}
        names = [name for name in (*self.flags, *self.dismissed) if name not in _FACTS]
        flags = {dismissal(name): f"The flag: {name.replace('-', ' ')}" for name in names}
        marks = {
            name_of(mark): f"The mark on \u201c{mark.text}\u201d ({lessons()[mark.kind].title.lower()})"
            for mark in self.marking.chosen
        }
        return praise | steps | flags | marks

    @cached_property
    def marking(self) -> Marking:
        return Marking(self.feedback, self.hidden)

    @property
    def essay(self) -> Iterator[list[tuple[Part, list[Piece]]]]:
        return laid_out(self.feedback, self.steps, self.marking.shown)

    @property
    def hidden_in_the_next_draft(self) -> list[str]:
        """Every draft is screened anew for a writer in danger."""
        return [name for name in self.hidden if name != dismissal(SAFEGUARDING)]

    @property
    def needs_a_look(self) -> bool:
        return bool(self.flags or self.disclosures or self.passed_over)

    @property
    def is_held(self) -> bool:
        """Whether their page is kept out of what the teacher hands back."""
        return self.feedback.needs_release and not self.released

    @property
    def are_grades_held(self) -> bool:
        return self.is_held and self.feedback.do_grades_wait

    @property
    def steps(self) -> list[Remark]:
        steps = self.changes.next_steps if self.changes else self.feedback.steps
        return [step for step in steps if step.kind not in self.hidden]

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
        return replace(found, followed=[one for one in found.followed if one.step.kind not in self.hidden])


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
            found[at] = found[at].with_flags({name: reason})
        scored = {score.trait: score for one in students for score in one.feedback.scores}
        return cls(title, prompt, found, traits or list(scored.values()))

    def without_disclosures(self) -> "Class":
        """For an overview that leaves the app as a file."""
        students = [
            replace(one, feedback=replace(one.feedback, flags=one.open_flags), other_disclosures=())
            for one in self.students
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

    @property
    def patterns(self) -> dict[Kind, list[Student]]:
        """Who should practise each kind of mistake, from the commonest kind."""
        groups = defaultdict(list)
        for student in self.students:
            for pattern in student.marking.to_practise:
                groups[pattern.kind].append(student)
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))

    @property
    def shared_sentences(self) -> list[SharedSentence]:
        return shared_sentences([student.feedback.text for student in self.students], [self.prompt])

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
        return spread(trait, scores, _BANDS)

    def gradebook(self) -> tuple[list[str], Iterator[list[object]]]:
        """The header and the rows."""
        titles = [f"{trait.title}{suffix}" for trait in self.traits for suffix in ("", " (computer)")]
        header = distinct_names(["Student", "Draft", *titles, "Flags", "Needs", "Comment"])
        return header, map(self._row, self.students)

    def _row(self, student: Student) -> list[object]:
        """While an essay's grades are held, only the teacher's own scores stand in its row."""
        is_held = student.are_grades_held
        machine = {} if is_held else {score.trait: score.score for score in student.feedback.scores}
        cells: list[object] = []
        for trait in self.traits:
            scores = (side.get(trait.trait, np.nan) for side in (machine | dict(student.overrides), machine))
            cells += [trait.scale.level(score) if trait.scale.levels else score for score in scores]
        flags = list(student.open_flags)
        if later := student.passed_over:
            flags += [f"draft {later.draft}: {name}" for name in later.open_flags]
        needs = [] if is_held else [WORDING["steps"][step.kind]["need"] for step in student.steps]
        return [student.name, student.draft, *cells, ";".join(flags), "; ".join(needs), student.comment]
