"""Reasons to trust a score less: an essay's flags, and the drift of a whole batch from the training essays."""

from collections.abc import Iterable, Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from nea_disco.data.corpus import Corpus
from nea_disco.data.features import essay_measures
from nea_disco.data.overlap import repeats
from nea_disco.io.metadata import Profile
from nea_disco.progress import log
from nea_disco.text.document import Document
from nea_disco.text.set_aside import HIDDEN_TEXT
from nea_disco.text.tokenizer import Tokenizer

FEWEST_WORDS = 25
_MOST_UNKNOWN, _MOST_CAPITALS = 0.5, 0.4
_FEWEST_ESSAYS = 5
_SAID = {
    ("words", False): "have fewer than {:,.0f} words",
    ("words", True): "have more than {:,.0f} words",
    ("paragraphs", False): "have fewer than {:,.0f} paragraphs",
    ("paragraphs", True): "have more than {:,.0f} paragraphs",
    ("unknown", True): "have more than {:.0%} unknown words",
}


class Flag(NamedTuple):
    name: str
    reason: str


SHORT = Flag("short", f"The essay has fewer than {FEWEST_WORDS} words, which is too few to judge.")
UNKNOWN_WORDS = Flag("unknown-words", "The model does not know most of the essay's words.")
REPEATED = Flag("repeated", "The essay repeats a paragraph, or much of its text.")
ALL_CAPITALS = Flag("all-capitals", "Most of the essay is in capitals, which the model takes for mistakes.")
HIDDEN = Flag("hidden-text", "The file holds text that a reader cannot see. It was left out.")
UNCLEAR_PARAGRAPHS = Flag("unclear-paragraphs", "The line breaks do not show for certain where the paragraphs are.")


def flag_for_no_text(document: Document) -> Flag:
    return Flag("unreadable", document.fault) if document.fault else Flag("empty", "The essay has no text.")


def flags_of(corpus: Corpus, measures: Mapping[str, np.ndarray]) -> list[list[Flag]]:
    """For each essay, from its `essay_measures`."""
    short, unknown = measures["words"] < FEWEST_WORDS, measures["unknown"] > _MOST_UNKNOWN
    checks = {
        SHORT: short,
        UNKNOWN_WORDS: unknown,
        REPEATED: repeats(corpus).flagged,
        ALL_CAPITALS: _in_capitals(corpus),
    }
    return [list(compress(checks, raised)) for raised in zip(*checks.values(), strict=True)]


def flags_of_form(document: Document) -> list[Flag]:
    """From the way that it was handed in."""
    has_hidden_text = any(markup.part == HIDDEN_TEXT for markup in document.markup)
    return [HIDDEN] * has_hidden_text + [UNCLEAR_PARAGRAPHS] * document.has_unclear_paragraphs


def _in_capitals(corpus: Corpus) -> np.ndarray:
    """Neither "I" nor a placeholder such as ASAP's @CAPS1 counts."""
    essays = corpus.without_marks
    is_upper = np.array([len(word) > 1 and word.isupper() and word[0] != "@" for word in corpus.words], bool)
    counts = np.diff(np.searchsorted(np.flatnonzero(is_upper[essays.values]), essays.offsets))
    return np.asarray(counts > _MOST_CAPITALS * essays.lengths)


def profile_of(corpus: Corpus, tokenizer: Tokenizer, essays: np.ndarray) -> Profile:
    measures = essay_measures(corpus, tokenizer).items()
    profile = {name: np.quantile(values[essays], [0.1, 0.9], method="nearest").tolist() for name, values in measures}
    # The vocabulary may have come from these very essays, so new ones of their kind have more unknown words.
    return profile | {"unknown": [0.0, 1.5 * profile["unknown"][1] + 0.02]}


class Drift:
    """Counts the essays outside a profile, part by part."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._essays, self._outside = profile, 0, dict.fromkeys(_SAID, 0)

    def add(self, essays: Iterable[Mapping[str, float]]) -> None:
        """From the `measures` of their Predictions."""
        for measures in filter(None, essays):
            self._essays += 1
            for name, above in _SAID:
                low, high = self._profile[name]
                self._outside[name, above] += measures[name] > high if above else measures[name] < low

    def warn(self) -> None:
        for (name, above), count in self._outside.items():
            if count >= _FEWEST_ESSAYS and 2 * count > self._essays:
                log.warning(
                    f"these essays are unlike the training essays: {count:,} of the {self._essays:,} "
                    f"{_SAID[name, above].format(self._profile[name][above])}, as a tenth at most did in training. "
                    "Their scores deserve less trust."
                )
