"""What changed between two drafts: in the text, in the parts of the argument, and in the steps."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from nea_disco.feedback.essay import Feedback, Remark
from nea_disco.text.elements import DISCOURSE_TYPES

_SENTENCE = re.compile(r"[^.!?\n]*[.!?\n]+ ?|.+")
_WORD = re.compile(r"\S+ ?|\s+")
# Matching takes time that grows with the square of the pieces.
_MOST_PIECES = 1500
_LEAST_SHARED = 0.5


@dataclass(frozen=True)
class Changes:
    """`text` is in stretches that are the "same", "removed" or "added". `parts` has each type's two counts."""

    before: Feedback
    text: list[tuple[str, str]]
    parts: dict[str, tuple[int, int]]
    steps_gone: list[Remark]

    def words(self, change: str) -> int:
        return sum(len(text.split()) for kind, text in self.text if kind == change)


def changes_of(before: Feedback, after: Feedback) -> Changes:
    first, second = (Counter(part.discourse_type for part in draft.outline) for draft in (before, after))
    parts = {name: (first[name], second[name]) for name in DISCOURSE_TYPES if first[name] != second[name]}
    gone = [step for step in before.steps if step.kind not in {step.kind for step in after.steps}]
    return Changes(before, list(stretches(before.text, after.text)), parts, gone if after.outline else [])


def stretches(
    before: str, after: str, patterns: Sequence[re.Pattern[str]] = (_SENTENCE, _WORD)
) -> Iterator[tuple[str, str]]:
    """By sentences, and then by words where much of a passage is left."""
    old, new = (patterns[0].findall(text) if patterns else [] for text in (before, after))
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    if before == after:
        yield "same", after
    elif (
        not patterns or max(len(old), len(new)) > _MOST_PIECES or (not patterns[1:] and matcher.ratio() < _LEAST_SHARED)
    ):
        yield from (pair for pair in (("removed", before), ("added", after)) if pair[1])
    else:
        for _, first, last, start, end in matcher.get_opcodes():
            yield from stretches("".join(old[first:last]), "".join(new[start:end]), patterns[1:])
