"""An assignment's stored students as the pages show them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from nea_disco.app.store.assignments import Assignment
from nea_disco.app.store.database import NotFound
from nea_disco.app.store.records import Draft, StudentRecord
from nea_disco.feedback.essay import Trait
from nea_disco.feedback.overview import Class, Student


@dataclass(frozen=True)
class History:
    """One student's `drafts` that have been scored, in order and by their ids."""

    record: StudentRecord
    drafts: dict[int, Student]

    @classmethod
    def of(cls, record: StudentRecord, assignment: Assignment) -> "History":
        drafts = dict[int, Student]()
        for draft in record.drafts:
            if draft.feedback is None:
                continue
            earlier = list(drafts.values())
            student = Student(
                name=record.name,
                feedback=replace(draft.feedback, flags={}),
                signature=draft.signature,
                fingerprint=draft.fingerprint,
                overrides=draft.corrections.overrides,
                comment=draft.corrections.comment,
                hidden=_hidden(draft, earlier),
                link=f"/essays/{draft.id}",
                released=draft.released,
            ).with_flags(draft.feedback.flags)
            if earlier:
                student = student.following(_standing(earlier))
            feedback = student.feedback.under(assignment.settings, assignment.prompt)
            drafts[draft.id] = replace(student, feedback=feedback, draft=len(earlier) + 1)
        disclosures = [one for student in drafts.values() for one in student.own_disclosures]
        for number, student in drafts.items():
            others = [one for one in disclosures if one.draft != student.draft]
            drafts[number] = replace(student, other_disclosures=others)
        return cls(record, drafts)

    @property
    def current(self) -> Student:
        """The draft that stands for them in the class."""
        drafts = list(self.drafts.values())
        standing = _standing(drafts)
        return standing if standing is drafts[-1] else replace(standing, passed_over=drafts[-1])


def _standing(drafts: Sequence[Student]) -> Student:
    """The last draft. One that the computer or the teacher could judge is preferred, and then one that has text."""
    judged = [draft for draft in drafts if draft.feedback.is_judged or draft.overrides]
    candidates = judged or drafts
    with_text = [draft for draft in candidates if draft.feedback.words]
    return (with_text or candidates)[-1]


def _hidden(draft: Draft, earlier: Sequence[Student]) -> Sequence[str]:
    if draft.corrections.hidden is not None:
        return draft.corrections.hidden
    return earlier[-1].hidden_in_the_next_draft if earlier else ()


@dataclass(frozen=True)
class Roster:
    """Without `traits`, a class has those that are stored with its essays' scores."""

    assignment: Assignment
    records: Sequence[StudentRecord]
    traits: Sequence[Trait]

    @cached_property
    def histories(self) -> list[History]:
        histories = (History.of(record, self.assignment) for record in self.records)
        return [history for history in histories if history.drafts]

    @cached_property
    def group(self) -> Class:
        return self._class([history.current for history in self.histories])

    def history_of(self, draft: int) -> History:
        for history in self.histories:
            if draft in history.drafts:
                return history
        raise NotFound("This essay has not been scored yet. Its assignment's page shows the progress.")

    def showing(self, draft: int) -> tuple[Class, Student]:
        """The class with this draft in its writer's place, and that writer."""
        history = self.history_of(draft)
        students = [one.current for one in self.histories]
        place = next(at for at, one in enumerate(self.histories) if one is history)
        if students[place].link != history.drafts[draft].link:
            students[place] = history.drafts[draft]
        group = self._class(students)
        return group, group.students[place]

    def _class(self, students: Sequence[Student]) -> Class:
        traits = [trait.under(self.assignment.settings) for trait in self.traits]
        return Class.of(self.assignment.name, self.assignment.prompt, students, traits)
