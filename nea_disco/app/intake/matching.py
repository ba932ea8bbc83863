"""Whose essay each one in an upload seems to be, by the platform's id, the name and the likeness of the texts.

Essays whose texts are unrelated are never joined for their names alone. The teacher confirms every suggestion.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np

from nea_disco.app.intake.hand_ins import HandIn, is_same_name, may_be_same_name, name_words
from nea_disco.app.store.records import StudentRecord
from nea_disco.features.corpus import analyse, owners_of
from nea_disco.features.overlap import runs_of

# Likeness is the share of the shorter text's runs of three words that the longer has too. Of PERSUADE's essays on one
# reading, 999 pairs in 1,000 stay below about 0.3. ArgRewrite's drafts by one writer have a median of 0.8.
_RELATED = 0.3
_CLOSELY_RELATED = 0.6
_SAME_IN_ANOTHER_FORMAT = 0.9
_RUN = 3
_MOST_CANDIDATES = 5


class Kind(StrEnum):
    NEW = "new"
    DRAFT = "draft"
    HERE_ALREADY = "here"
    # Another file by the writer of an essay in this upload, such as a second format of it.
    EXTRA = "extra"


@dataclass(frozen=True)
class Match:
    """What to do with one essay. A draft is that of a known `student`, or follows an earlier `row` of the upload.

    `candidates` are other students whose essay it could be. With a `doubt`, the teacher should look at it.
    """

    kind: Kind
    student: StudentRecord | None = None
    row: int | None = None
    candidates: Sequence[StudentRecord] = ()
    doubt: str = ""


@dataclass(frozen=True)
class _Essay:
    hand_in: HandIn

    @cached_property
    def name(self) -> tuple[str, ...]:
        """It has no words if it is a title, whose words the essay uses too."""
        words = name_words(self.hand_in.writer.name)
        used = set(self.hand_in.document.text.split())
        is_title = 2 * sum(word in used and len(word) > 1 for word in words) > max(len(words), 2)
        return () if is_title else words

    @property
    def text(self) -> str:
        return self.hand_in.document.text

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.hand_in.source)

    def is_same_as(self, other: "_Essay") -> bool:
        """Only between formats are spaces ignored, since a new draft may do no more than mend its paragraphs."""
        if not self.text:
            return not other.text and self.path == other.path
        if self.path.suffix != other.path.suffix and ".pdf" in (self.path.suffix.lower(), other.path.suffix.lower()):
            return "".join(self.text.split()) == "".join(other.text.split())
        return self.text == other.text


@dataclass(frozen=True)
class _Known:
    record: StudentRecord
    essays: list[_Essay]

    @cached_property
    def names(self) -> set[tuple[str, ...]]:
        """All that they have gone by. A file's name stands for a name that is not known."""
        is_renamed = all(name_words(one.hand_in.name_to_offer) != name_words(self.record.name) for one in self.essays)
        given = [name_words(self.record.name)] if is_renamed else []
        return {name for name in (*given, *(essay.name for essay in self.essays)) if name}

    @cached_property
    def platform_ids(self) -> set[str]:
        return {essay.hand_in.writer.platform_id for essay in self.essays} - {""}


@dataclass(frozen=True, eq=False)
class _Evidence:
    """For one essay's being one student's."""

    student: _Known
    has_id: bool
    has_name: bool
    has_like_name: bool
    has_other_name: bool
    likeness: float
    is_here: bool

    @property
    def strength(self) -> tuple[bool, bool, bool, float]:
        return self.has_id, self.is_here and not self.has_other_name, self.has_like_name, self.likeness


def matches_of(hand_ins: Sequence[HandIn], students: Sequence[StudentRecord]) -> list[Match]:
    essays = list(map(_Essay, hand_ins))
    known = [_Known(one, [_Essay(draft.hand_in) for draft in one.drafts]) for one in students]
    likeness = _likeness(hand_ins, [draft.hand_in for one in students for draft in one.drafts])
    within, to_drafts = np.hsplit(likeness, [len(essays)])
    first_drafts = np.cumsum([0, *(len(one.drafts) for one in students)])[:-1]
    to_students = np.maximum.reduceat(to_drafts, first_drafts, axis=1) if students else to_drafts
    matches = dict(_extra_files(essays, within))
    index = _index(known)
    evidence = {
        row: _evidence_for(essay, known, index, to_students[row])
        for row, essay in enumerate(essays)
        if row not in matches
    }
    taken: dict[int, int] = {}
    # The surest essays choose first, and a student then takes another only under the same name or id.
    for row in sorted(evidence, key=lambda row: [one.strength for one in evidence[row][:1]], reverse=True):
        free = [one for one in evidence[row] if _is_same_writer(essays, row, taken.get(one.student.record.id), within)]
        matches[row] = _match(essays[row], free, evidence[row])
        if student := matches[row].student:
            taken.setdefault(student.id, row)
    _join_new_students(essays, matches, within)
    return [matches[row] for row in range(len(essays))]


def _likeness(new: Sequence[HandIn], old: Sequence[HandIn]) -> np.ndarray:
    """Of each new text to each new one, and then to each old one."""
    from scipy import sparse  # It would add a third of a second to the start of the app.

    corpus = analyse(one.document for one in (*new, *old))
    starts, keys = runs_of(corpus, _RUN)
    distinct, columns = np.unique(keys, return_inverse=True)
    owners = owners_of(corpus.without_marks.offsets)[starts]
    counts = sparse.csr_array((np.ones(len(keys), np.float32), (owners, columns)), shape=(len(corpus), len(distinct)))
    holds = counts.sign()
    sizes = np.maximum(holds.sum(axis=1), 1)
    return np.asarray((holds[: len(new)] @ holds.T).toarray() / np.minimum.outer(sizes[: len(new)], sizes))


def _extra_files(essays: Sequence[_Essay], likeness: np.ndarray) -> Iterator[tuple[int, Match]]:
    """Of one writer's files in one upload, a second format or copy adds nothing, and nor do notes beside an essay."""
    by_writer = defaultdict(list)
    for row, essay in enumerate(essays):
        by_writer[essay.hand_in.writer.platform_id or essay.name or essay.path.with_suffix("")].append(row)
    for rows in by_writer.values():
        kept = list[int]()
        for row in sorted(rows, key=lambda row: _precedence(essays[row])):
            original = next((one for one in kept if _is_extra(essays[row], essays[one], likeness[row, one])), None)
            if original is None:
                kept.append(row)
            else:
                yield row, Match(Kind.EXTRA, row=original)


def _precedence(essay: _Essay) -> tuple[bool, bool, int]:
    """A PDF tells less surely than other formats where the paragraphs are."""
    return not essay.text, essay.path.suffix.lower() == ".pdf", -len(essay.text)


def _is_extra(essay: _Essay, original: _Essay, likeness: float) -> bool:
    """Both have the same id, the same name, or else the same path but for the suffix."""
    is_other_format = essay.path.suffix != original.path.suffix
    if essay.hand_in.writer.platform_id and likeness < _RELATED:
        return True
    if is_other_format and essay.path.stem == original.path.stem:
        return likeness >= _SAME_IN_ANOTHER_FORMAT or bool(essay.name and not essay.text)
    return bool(essay.name) and essay.is_same_as(original)


def _index(known: Sequence[_Known]) -> dict[object, set[int]]:
    """The students' places by their names, ids and unreadable files, so no essay is weighed against everyone."""
    index = defaultdict(set)
    for place, student in enumerate(known):
        keys: list[object] = [*map(_name_key, student.names), *student.platform_ids]
        for key in (*keys, *(essay.path for essay in student.essays if not essay.text)):
            index[key].add(place)
    return index


def _name_key(name: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted("".join(name)))


def _evidence_for(
    essay: _Essay, known: Sequence[_Known], index: dict[object, set[int]], likeness: np.ndarray
) -> list[_Evidence]:
    """From the strongest down."""
    platform_id = essay.hand_in.writer.platform_id
    places = set(np.flatnonzero(likeness >= _RELATED).tolist())
    for key in (_name_key(essay.name), platform_id, essay.path):
        places |= index.get(key, set())
    found = []
    for place in sorted(places):
        student = known[place]
        has_like_name = any(may_be_same_name(essay.name, name) for name in student.names)
        has_other_name = bool(essay.name and student.names) and not has_like_name
        evidence = _Evidence(
            student,
            has_id=platform_id in student.platform_ids and not (has_other_name and likeness[place] < _RELATED),
            has_name=any(is_same_name(essay.name, name) for name in student.names),
            has_like_name=has_like_name,
            has_other_name=has_other_name,
            likeness=float(likeness[place]),
            is_here=any(map(essay.is_same_as, student.essays)),
        )
        if evidence.has_id or evidence.has_name or evidence.is_here or evidence.likeness >= _RELATED:
            found.append(evidence)
    return sorted(found, key=lambda one: one.strength, reverse=True)


def _is_same_writer(essays: Sequence[_Essay], row: int, other: int | None, likeness: np.ndarray) -> bool:
    """Of two essays in one upload. It holds if there is no `other`."""
    if other is None:
        return True
    ids = [essays[one].hand_in.writer.platform_id for one in (row, other)]
    is_same = ids[0] == ids[1] if all(ids) else is_same_name(essays[row].name, essays[other].name)
    return is_same and likeness[row, other] >= _RELATED


def _match(essay: _Essay, free: Sequence[_Evidence], everyone: Sequence[_Evidence]) -> Match:
    """The `free` students are those whom no other writer's essay in the upload has taken."""
    candidates = [one.student.record for one in everyone[:_MOST_CANDIDATES]]
    namesakes = sum(one.has_name for one in everyone)
    for one in everyone:
        if one.is_here and (one.has_id or one.has_like_name or (one in free and not one.has_other_name)):
            return Match(Kind.HERE_ALREADY, one.student.record, candidates=candidates)
    for one in free:
        has_nothing_to_compare = not essay.text or not any(draft.text for draft in one.student.essays)
        if (
            one.has_id
            or (one.has_like_name and one.likeness >= _RELATED)
            or (not one.has_other_name and one.likeness >= _CLOSELY_RELATED)
            or (one.has_name and namesakes == 1 and has_nothing_to_compare)
        ):
            return Match(Kind.DRAFT, one.student.record, candidates=candidates)
    return Match(Kind.NEW, candidates=candidates, doubt=next(filter(None, map(_doubt, free)), ""))


def _doubt(evidence: _Evidence) -> str:
    name = evidence.student.record.name
    if evidence.has_name:
        return f"{name} has handed in another essay, which is not like this one. If this is theirs too, choose them."
    if evidence.likeness >= _CLOSELY_RELATED:
        return f"This is much like the essay by {name}. If it is theirs, choose them."
    return ""


def _join_new_students(essays: Sequence[_Essay], matches: dict[int, Match], likeness: np.ndarray) -> None:
    """A new student may bring two drafts at once, or share their name with another."""
    firsts = defaultdict[object, list[int]](list)
    for row, essay in enumerate(essays):
        if matches[row].kind is Kind.NEW and essay.name:
            earlier = firsts[_name_key(essay.name)]
            same = next((other for other in earlier if _is_same_writer(essays, row, other, likeness)), None)
            if same is not None:
                matches[row] = replace(matches[row], kind=Kind.DRAFT, row=same, doubt="")
                continue
            if namesake := [other for other in earlier if is_same_name(essay.name, essays[other].name)]:
                doubt = "Another essay in these files has the same name. They are kept as two students."
                matches[row] = replace(matches[row], row=namesake[0], doubt=doubt)
            earlier.append(row)
