"""What the teacher has said on the preview about whose essay each one is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from nea_disco.app.intake.hand_ins import HandIn, tidy
from nea_disco.app.intake.matching import Kind, Match, matches_of
from nea_disco.app.store.assignments import LeftOut
from nea_disco.app.store.records import StudentRecord
from nea_disco.app.store.students import NewStudent
from nea_disco.errors import InputError

_NEW = "new"
_SKIP = "skip"
_HERE_ALREADY = "here"
# The text is here already, and yet it is a new student's.
_COPY = "copy"
# It is by the writer of the row that its match names.
_SAME_WRITER = "same"
# With more rows times students than this, a row offers only its likely students.
_MOST_OPTIONS = 20_000


@dataclass(frozen=True)
class Row:
    """One essay on the preview. Its `options` have their wording by their value."""

    hand_in: HandIn
    match: Match
    options: Mapping[str, str]

    @property
    def suggestion(self) -> str:
        if self.match.kind is Kind.DRAFT:
            return _option_of(self.match.student) if self.match.student else _SAME_WRITER
        return {Kind.NEW: _NEW, Kind.HERE_ALREADY: _HERE_ALREADY, Kind.EXTRA: _SKIP}[self.match.kind]

    @property
    def is_to_be_added(self) -> bool:
        return self.match.kind in (Kind.NEW, Kind.DRAFT)


@dataclass
class Decided:
    drafts: list[tuple[int | NewStudent, HandIn]] = field(default_factory=list)
    skipped: list[LeftOut] = field(default_factory=list)
    here_already: int = 0


def rows_of(hand_ins: Sequence[HandIn], students: Sequence[StudentRecord]) -> list[Row]:
    if not hand_ins:
        return []
    offered = sorted(students, key=lambda one: one.name.casefold())
    if len(hand_ins) * len(students) > _MOST_OPTIONS:
        offered = []
    matches = matches_of(hand_ins, students)
    return [Row(one, match, _options(match, hand_ins, offered)) for one, match in zip(hand_ins, matches, strict=True)]


def _option_of(student: StudentRecord) -> str:
    return f"student-{student.id}"


def _options(match: Match, hand_ins: Sequence[HandIn], offered: Sequence[StudentRecord]) -> dict[str, str]:
    if match.kind is Kind.HERE_ALREADY and match.student:
        return {_HERE_ALREADY: f"{match.student.name}: here already", _COPY: "Another student, with the same text"}
    options = {_NEW: "A new student", _SKIP: "Skip it"}
    if match.row is not None:
        options[_SAME_WRITER] = f"The writer of {hand_ins[match.row].source}"
    for student in filter(None, (match.student, *match.candidates, *offered)):
        options[_option_of(student)] = f"{student.name}: draft {len(student.drafts) + 1}"
    return options


def decided(rows: Sequence[Row], students: Sequence[StudentRecord], form: Mapping[str, str]) -> Decided:
    """A row of which the `form` says nothing takes its suggestion."""
    by_option = {_option_of(student): student for student in students}
    by_name = {student.name.casefold(): student for student in students}

    def typed_name(at: int) -> str:
        """Only if it differs from the one that was offered."""
        name = tidy(form.get(f"name-{at}", ""))
        return "" if name == rows[at].hand_in.name_to_offer else name

    @cache
    def writer(at: int) -> StudentRecord | NewStudent | None:
        """None if the row is skipped."""
        row = rows[at]
        choice = form.get(f"who-{at}") or (_NEW if typed_name(at) else row.suggestion)
        new = NewStudent(typed_name(at) or row.hand_in.name_to_offer or "Unnamed")
        if row.match.kind is Kind.HERE_ALREADY and choice != _COPY:
            return row.match.student
        if choice in (_NEW, _COPY):
            return by_name.get(typed_name(at).casefold(), new)
        if choice == _SAME_WRITER:
            return (None if row.match.row is None else writer(row.match.row)) or new
        if choice == _SKIP:
            return None
        if choice not in by_option:
            raise InputError(f"The students have changed since {row.hand_in.source} was matched. Reload that page.")
        return by_option[choice]

    found = Decided()
    for at, row in enumerate(rows):
        student = writer(at)
        if student is None:
            found.skipped.append(_left_out(row, rows))
        elif isinstance(student, NewStudent):
            found.drafts.append((student, row.hand_in))
        elif _has_handed_in(student, row):
            found.here_already += 1
        else:
            found.drafts.append((student.id, row.hand_in))
    return found


def _has_handed_in(student: StudentRecord, row: Row) -> bool:
    text = row.hand_in.document.text
    is_known = bool(text) and any(draft.hand_in.document.text == text for draft in student.drafts)
    return is_known or (row.match.kind is Kind.HERE_ALREADY and row.match.student is student)


def _left_out(row: Row, rows: Sequence[Row]) -> LeftOut:
    source = row.hand_in.source
    if row.match.kind is Kind.EXTRA and row.match.row is not None:
        return LeftOut(source, f"{source}: it is another file by the writer of {rows[row.match.row].hand_in.source}.")
    return LeftOut(source, f"{source}: you skipped it.")
