"""From clean text to ids, by rules small enough to store in a model and to repeat in another project."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

PAD = 0
UNKNOWN = 1
PARAGRAPH = 2
PARAGRAPH_TOKEN = "\n"
RESERVED = ("<pad>", "<unk>", PARAGRAPH_TOKEN)

# A number with its separators; a word with its apostrophes (or ASAP's @CAPS1); any other single mark.
WORD_PATTERN = r"\d+(?:[.,:]\d+)+|@?\w+(?:'\w+)*|[^\w\s]"
_WORDS = re.compile(WORD_PATTERN)


def words(text: str) -> list[str]:
    """The words and punctuation marks of a clean text."""
    return _WORDS.findall(text)


@dataclass(frozen=True)
class Tokenizer:
    """A model's vocabulary, in id order, and its two token rules."""

    vocabulary: tuple[str, ...]
    lowercase: bool
    paragraph_tokens: bool

    @classmethod
    def from_attributes(cls, attributes: Mapping[str, str]) -> "Tokenizer":
        """From those of a model file."""
        vocabulary, *rules = (json.loads(attributes[name]) for name in ("vocabulary", "lowercase", "paragraph_tokens"))
        return cls(tuple(vocabulary), *rules)

    @property
    def pattern(self) -> str:
        """The regular expression whose matches in a clean text are this model's tokens."""
        return rf"\n(?!\n)|{WORD_PATTERN}" if self.paragraph_tokens else WORD_PATTERN

    @cached_property
    def index(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.vocabulary)}

    def words(self, sentence: str) -> list[str]:
        return words(sentence)

    def ids(self, tokens: Iterable[str]) -> NDArray[np.int32]:
        index = self.index
        return np.fromiter((index.get(t.lower() if self.lowercase else t, UNKNOWN) for t in tokens), np.int32)

    def padded_ids(self, texts: Iterable[str]) -> NDArray[np.int32]:
        """One row a clean text, with zeros at its end."""
        rows = [self.ids(re.findall(self.pattern, text)) for text in texts]
        padded = np.zeros((len(rows), max(map(len, rows), default=0)), np.int32)
        for row, ids in zip(padded, rows, strict=True):
            row[: len(ids)] = ids
        return padded

    def recased_ids(self) -> NDArray[np.int64]:
        """For each id: itself, its lower-case form and its capitalised form, as three rows."""
        forms = (self.vocabulary, map(str.lower, self.vocabulary), map(str.capitalize, self.vocabulary))
        return np.stack([self.ids(form) for form in forms]).astype(np.int64)
