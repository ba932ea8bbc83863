"""A mistake in the language, and its kinds. Workspaces store these, so a field or a kind is never renamed."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    SPELLING = "spelling"
    CAPITAL = "capital"
    APOSTROPHE = "apostrophe"
    CONFUSED_WORD = "confused-word"
    AGREEMENT = "agreement"
    VERB_FORM = "verb-form"
    PLURAL = "plural"
    ARTICLE = "article"
    PREPOSITION = "preposition"
    MISSING_WORD = "missing-word"
    EXTRA_WORD = "extra-word"
    RUN_ON = "run-on"


@dataclass(frozen=True)
class Mistake:
    """`text` is the raw text from `start` to `end`, and is never empty: a gap is marked on the word after it.

    `suggestion` is what to write in its place. It is empty for an extra word, and otherwise only if we have none.
    """

    start: int
    end: int
    text: str
    kind: Kind
    suggestion: str
