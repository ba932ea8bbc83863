"""A profile of the training essays, and a warning for a batch that lies outside it."""

from collections.abc import Iterable, Mapping

import numpy as np

from nea_disco.features.corpus import Corpus
from nea_disco.features.words import essay_measures
from nea_disco.model_file.spec import Profile
from nea_disco.progress import log
from nea_disco.text.tokenizer import Tokenizer

_FEWEST_ESSAYS = 5
_SAID = {
    ("words", False): "have fewer than {:,.0f} words",
    ("words", True): "have more than {:,.0f} words",
    ("paragraphs", False): "have fewer than {:,.0f} paragraphs",
    ("paragraphs", True): "have more than {:,.0f} paragraphs",
    ("unknown", True): "have more than {:.0%} unknown words",
}


def profile_of(corpus: Corpus, tokenizer: Tokenizer, essays: np.ndarray) -> Profile:
    measures = essay_measures(corpus, tokenizer).items()
    profile = {name: np.quantile(values[essays], [0.1, 0.9], method="nearest").tolist() for name, values in measures}
    # The vocabulary may have come from these very essays, so new ones of their kind have more unknown words.
    return profile | {"unknown": [0.0, 1.5 * profile["unknown"][1] + 0.02]}


class Drift:
    """Counts the essays outside a profile, part by part."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._essays = 0
        self._outside = dict.fromkeys(_SAID, 0)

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
