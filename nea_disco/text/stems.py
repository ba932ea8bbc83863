"""Word stems, by NLTK's Porter stemmer, which needs no download."""

from functools import cache, lru_cache
from typing import Any


@cache
def _stemmer() -> Any:
    # NLTK takes seconds to import, and most scoring never needs it.
    from nltk.stem import PorterStemmer

    return PorterStemmer()


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    return str(_stemmer().stem(word))
