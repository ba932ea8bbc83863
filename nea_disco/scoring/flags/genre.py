"""The flag `not-argument`, for a story or a report.

Two logistic units, one for each, read how often a text uses some groups of words, such as verbs in the past tense.
The groups say nothing of what an argument is about, so the units carry over to new topics.
"""

import tomllib
from pathlib import Path

import numpy as np

from nea_disco.features.corpus import Corpus, owners_of
from nea_disco.scoring.flags.checks import FEWEST_WORDS, NOT_ARGUMENT, Flag
from nea_disco.scoring.flags.weights import GENRE, Logistic, shipped_unit

_LISTS: dict[str, str] = tomllib.loads(Path(__file__).with_name("genre_words.toml").read_text("utf-8"))
_GROUP_OF = {word: group for group, words in enumerate(_LISTS.values()) for word in words.split()}
_REGULAR_PAST, _NUMBER, _NO_GROUP = range(len(_LISTS), len(_LISTS) + 3)
# A short text says little, so its rates are drawn towards zero as if by this many more tokens.
_PRIOR_TOKENS = 10
# The log-odds above which a text is flagged as a story, and as a report. An essay that explains is close to a report.
_THRESHOLDS = (-1.2, 0.5)


def flags_of(corpus: Corpus) -> list[list[Flag]]:
    """For each essay, the flag or nothing."""
    return [[NOT_ARGUMENT] if is_other else [] for is_other in is_other_genre(corpus, shipped_unit(GENRE))]


def is_other_genre(corpus: Corpus, units: Logistic) -> np.ndarray:
    log_odds = group_rates(corpus) @ units.kernel + units.bias
    is_long_enough = corpus.without_marks.lengths >= FEWEST_WORDS
    return np.asarray((log_odds > _THRESHOLDS).any(axis=1) & is_long_enough)


def group_rates(corpus: Corpus) -> np.ndarray:
    """A row an essay: the square root of each group's share of its tokens."""
    essays = corpus.word_numbers()
    groups = np.array([_group_of(word) for word in corpus.lower_case], int)[essays.values]
    counts = np.zeros((len(corpus), _NO_GROUP + 1))
    np.add.at(counts, (owners_of(essays.offsets), groups), 1)
    return np.asarray(np.sqrt(counts[:, :_NO_GROUP] / (essays.lengths[:, None] + _PRIOR_TOKENS)))


def _group_of(word: str) -> int:
    if word in _GROUP_OF:
        return _GROUP_OF[word]
    if len(word) > len("used") and word.endswith("ed") and not word.endswith("eed"):
        return _REGULAR_PAST
    return _NUMBER if word[0].isdigit() else _NO_GROUP
