"""Which words are misspelt, by a list with both American and British forms. Saved scorers rest on this very list.

`benchmarks/word_list.py` made it, and the model card credits its sources.
"""

import gzip
from functools import cache
from pathlib import Path

WORD_LIST = Path(__file__).with_name("english_words.txt.gz")


@cache
def _english_words() -> frozenset[str]:
    return frozenset(gzip.decompress(WORD_LIST.read_bytes()).decode().split())


def can_be_checked(word: str) -> bool:
    """A word with a capital may be a name, and one with an accent or a digit is in no list."""
    return word.isascii() and word.isalpha() and word.islower()


def is_misspelt(word: str) -> bool:
    return can_be_checked(word) and word not in _english_words()
