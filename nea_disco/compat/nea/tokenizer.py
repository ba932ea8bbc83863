"""NEA's tokens: the Penn Treebank's, in lower case, with ASAP's placeholders unnumbered and all numbers as one word."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from nea_disco.text.tokenizer import Tokenizer

NEA_RESERVED = ("<pad>", "<unk>", "<num>")

_NUMBER = re.compile(r"[+-]?[0-9]+\.?[0-9]*")
_FROM_A_DIGIT = re.compile("[0-9].*")


@cache
def _treebank() -> Callable[[str], list[str]]:
    # NLTK takes a second to load, which other models' users need not wait for.
    from nltk.tokenize.treebank import TreebankWordTokenizer

    return TreebankWordTokenizer().tokenize  # type: ignore[no-any-return]


def nea_words(sentence: str) -> list[str]:
    found = []
    tokens = iter(_treebank()(sentence.lower()))
    for token in tokens:
        found.append(token + _FROM_A_DIGIT.sub("", next(tokens, "")) if token == "@" else token)
    return found


def _entry(word: str) -> str:
    return "<num>" if _NUMBER.fullmatch(word) else word


@dataclass(frozen=True)
class NeaTokenizer(Tokenizer):
    lowercase: bool = True
    paragraph_tokens: bool = False

    @property
    def pattern(self) -> str:
        """No one expression gives these tokens, so a model file holds this name of the rules."""
        return "nea-1"

    def words(self, sentence: str) -> list[str]:
        return nea_words(sentence)

    def ids(self, tokens: Iterable[str]) -> NDArray[np.int32]:
        return super().ids(map(_entry, tokens))


def nea_vocabulary(counts: Mapping[str, int], size: int) -> tuple[str, ...]:
    """`size` counts the reserved words too. With 0, every word that was seen twice is kept."""
    words = Counter({word: count for word, count in sorted(counts.items()) if _entry(word) not in NEA_RESERVED})
    ranked = [word for word, count in words.most_common() if count > (size == 0)]
    return (*NEA_RESERVED, *(ranked[: max(size - len(NEA_RESERVED), 0)] if size else ranked))
