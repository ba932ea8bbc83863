"""What a student is shown of an essay's mistakes: a few marks, and the patterns most worth practising."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path

import msgspec

from nea_disco.proofreading.mistake import Kind, Mistake

MOST_MARKS = 12
_MOST_PATTERNS = 2
_FEWEST_IN_PATTERN = 2
# The patterns to practise get so many marks each, before any other kind gets one.
_PATTERN_MARKS = 3
# Each misspelling is a word of its own to learn, while one rule mends many mistakes of another kind.
_SPELLING_WEIGHT = 0.5


@dataclass(frozen=True)
class Lesson:
    title: str
    explanation: str


@dataclass(frozen=True)
class Pattern:
    """An essay's `count` mistakes of one kind, with the one that shows it best."""

    kind: Kind
    count: int
    example: Mistake

    @property
    def lesson(self) -> Lesson:
        return lessons()[self.kind]


@cache
def lessons() -> dict[Kind, Lesson]:
    return msgspec.toml.decode(Path(__file__).with_name("kinds.toml").read_bytes(), type=dict[Kind, Lesson])


def patterns(mistakes: Iterable[Mistake]) -> list[Pattern]:
    """One for each kind that occurs, the most worth practising first."""
    return [Pattern(own[0].kind, len(own), _examples(own)[0]) for own in _by_kind(mistakes)]


def patterns_to_practise(mistakes: Iterable[Mistake]) -> list[Pattern]:
    """At most two. A single slip is no pattern."""
    return [pattern for pattern in patterns(mistakes) if pattern.count >= _FEWEST_IN_PATTERN][:_MOST_PATTERNS]


def marks_to_show(mistakes: Sequence[Mistake], most: int = MOST_MARKS) -> list[Mistake]:
    """In the essay's order. If there are too many, the patterns to practise come first, and then each kind in turn."""
    examples = {own[0].kind: _examples(own) for own in _by_kind(mistakes)}
    practised = (examples[pattern.kind][:_PATTERN_MARKS] for pattern in patterns_to_practise(mistakes))
    ranked = dict.fromkeys(chain(_in_turn(practised), _in_turn(examples.values())))
    return sorted(islice(ranked, most), key=lambda mistake: mistake.start)


def _by_kind(mistakes: Iterable[Mistake]) -> list[list[Mistake]]:
    groups = defaultdict(list)
    for mistake in mistakes:
        groups[mistake.kind].append(mistake)
    kinds = [kind for kind in lessons() if kind in groups]
    kinds.sort(key=lambda kind: -len(groups[kind]) * (_SPELLING_WEIGHT if kind == Kind.SPELLING else 1))
    return [groups[kind] for kind in kinds]


def _examples(mistakes: Sequence[Mistake]) -> list[Mistake]:
    """Those with a suggestion first, and then the most repeated. Each comes once before any comes twice."""
    alike = defaultdict(list)
    for mistake in mistakes:
        alike[mistake.text.lower(), mistake.suggestion.lower()].append(mistake)
    return _in_turn(sorted(alike.values(), key=lambda same: (not same[0].suggestion, -len(same))))


def _in_turn(groups: Iterable[Sequence[Mistake]]) -> list[Mistake]:
    """The first of each group, then the second of each, and so on."""
    ranked = [(rank, mistake) for group in groups for rank, mistake in enumerate(group)]
    return [mistake for _, mistake in sorted(ranked, key=lambda pair: pair[0])]
