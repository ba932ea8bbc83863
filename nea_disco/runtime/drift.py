"""Whether the essays being scored are like those that the scorer learned from."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from nea_disco.data.corpus import Corpus
from nea_disco.data.features import unknown_shares, word_counts
from nea_disco.text.tokenizer import Tokenizer

# For each measure, the range that holds the middle 80% of the training essays.
Profile = dict[str, list[float]]

_FEWEST_ESSAYS = 5
_SAID = {
    ("words", False): "have fewer than {:,.0f} words",
    ("words", True): "have more than {:,.0f} words",
    ("paragraphs", False): "have fewer than {:,.0f} paragraphs",
    ("paragraphs", True): "have more than {:,.0f} paragraphs",
    ("unknown", True): "have more than {:.0%} unknown words",
}


def _measures(corpus: Corpus, tokenizer: Tokenizer) -> dict[str, np.ndarray]:
    paragraphs = np.diff(corpus.essay_offsets)
    return {"words": word_counts(corpus), "paragraphs": paragraphs, "unknown": unknown_shares(corpus, tokenizer)}


def profile_of(corpus: Corpus, tokenizer: Tokenizer, essays: np.ndarray) -> Profile:
    measures = _measures(corpus, tokenizer).items()
    profile = {name: np.quantile(values[essays], [0.1, 0.9], method="nearest").tolist() for name, values in measures}
    # The vocabulary may have come from these very essays, so new ones of their kind have more unknown words.
    return profile | {"unknown": [0.0, 1.5 * profile["unknown"][1] + 0.02]}


class Drift:
    """Counts the essays outside a profile, part by part."""

    def __init__(self, profile: Profile, tokenizer: Tokenizer) -> None:
        self._profile, self._tokenizer = profile, tokenizer
        self._essays, self._outside = 0, Counter[tuple[str, bool]]()

    def add(self, corpus: Corpus) -> None:
        self._essays += len(corpus)
        for name, values in _measures(corpus, self._tokenizer).items():
            low, high = self._profile[name]
            self._outside.update({(name, False): int(np.sum(values < low)), (name, True): int(np.sum(values > high))})

    def warnings(self) -> Iterator[str]:
        for (name, above), count in self._outside.items():
            if count >= _FEWEST_ESSAYS and 2 * count > self._essays:
                yield (
                    f"these essays are unlike the training essays: {count:,} of the {self._essays:,} "
                    f"{_SAID[name, above].format(self._profile[name][above])}, as a tenth at most did in training. "
                    "Their scores deserve less trust."
                )
