"""Mistakes that a few neighbouring words give away, by the rules of `rules.toml`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path

import msgspec

from nea_disco.proofreading.lexicon import Form, forms_of, inflected
from nea_disco.proofreading.mistake import Kind
from nea_disco.proofreading.sentence import Correction, in_case_of


@dataclass(frozen=True)
class Rule:
    """`rules.toml` explains the fields."""

    kind: Kind
    wrong: str
    before: str = ""
    after: str = ""
    unless_before: str = ""
    suggestion: str | dict[str, str] = ""
    forms: frozenset[Form] = frozenset()
    inflect: Form | None = None
    next_forms: frozenset[Form] = frozenset()

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        before = f"(?:{self.before}) " if self.before else ""
        after = f"(?= (?:{self.after}) )" if self.after else "(?= )"
        return _compiled(f" {before}(?P<wrong>{self.wrong}){after}")

    def is_excused_by(self, leading: str) -> bool:
        return bool(self.unless_before and _compiled(self.unless_before).fullmatch(leading))

    def mended(self, wrong: str, following: str) -> str | None:
        """None if the words are not of the forms that the rule is for."""
        if not (_is_only(wrong, self.forms) and _is_only(following, self.next_forms)):
            return None
        if self.inflect:
            return inflected(wrong, self.inflect)
        return self.suggestion if isinstance(self.suggestion, str) else self.suggestion[wrong]


@dataclass(frozen=True)
class Rulebook:
    newer_words: frozenset[str]
    also_common: frozenset[str]
    never_suggested: frozenset[str]
    prefixes: list[str]
    suffixes: list[str]
    classes: dict[str, str]
    always_wrong: dict[Kind, dict[str, str]]
    rules: list[Rule]


@cache
def rulebook() -> Rulebook:
    return msgspec.toml.decode(Path(__file__).with_name("rules.toml").read_bytes(), type=Rulebook)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    for name, members in rulebook().classes.items():
        pattern = pattern.replace(f"<{name}>", f"(?:{members})")
    return re.compile(pattern)


@cache
def _rules() -> list[Rule]:
    listed = rulebook().always_wrong.items()
    return [*(Rule(kind, "|".join(right), suggestion=right) for kind, right in listed), *rulebook().rules]


def broken_rules(words: Sequence[str]) -> Iterator[Correction]:
    """A capital in mid-sentence may be a name's, so only the first word and "I" are read in lower case."""
    read = [
        word.lower() if word == "I" or (place == 0 and word.istitle()) else word for place, word in enumerate(words)
    ]
    read = ["<s>", *read, "</s>"]
    line = f" {' '.join(read)} "
    starts = accumulate((len(word) + 1 for word in read), initial=1)
    places = {start: place for place, start in enumerate(starts)}
    for rule in _rules():
        for match in rule.pattern.finditer(line):
            first, stop = places[match.start("wrong")], places[match.end("wrong") + 1]
            leading = read[max(places[match.start() + 1] - 1, 0)]
            suggestion = rule.mended(match["wrong"], read[stop])
            if suggestion not in (None, match["wrong"]) and not rule.is_excused_by(leading):
                yield Correction(first - 1, stop - 1, rule.kind, in_case_of(words[first - 1], suggestion or ""))


def _is_only(word: str, forms: frozenset[Form]) -> bool:
    """Whether the word is known, and has no other form than these. Any word will do if none are given."""
    return not forms or set() < forms_of(word) <= forms
