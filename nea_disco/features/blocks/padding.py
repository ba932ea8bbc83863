"""Signs that an essay has been padded."""

import numpy as np

from nea_disco.features.blocks.block import Block, Signs
from nea_disco.features.overlap import overlap
from nea_disco.features.padding import PADDING_MEASURES, padding_measures, stray_sentences
from nea_disco.features.reading import Reading

# Each sign, and the least standard deviation that real essays are taken to have in it.
_PLAIN_SIGNS = {"long repeats": 0.1, "least related paragraph": 0.15, "list": 0.2, "length": 0.1}
# These are shares of an essay. They count by their number of words, since the same share is surer in a long essay.
_AMOUNTS = {
    "long repeats": 10,
    "short repeats": 5,
    "stray paragraphs": 5,
    "cut in two": 8,
    "stray passage": 8,
    "connectives": 0.5,
    "stray sentences": 1,
}


def _measures(reading: Reading) -> np.ndarray:
    return padding_measures(reading.corpus, reading.model.tokenizer)


def _signs(reading: Reading) -> np.ndarray:
    measures = dict(zip(PADDING_MEASURES, _measures(reading).T, strict=True))
    measures["stray sentences"] = stray_sentences(reading.corpus, reading.model.tokenizer)
    words = np.exp(measures["length"])
    return np.column_stack([*(measures[name] for name in _PLAIN_SIGNS), *(words * measures[name] for name in _AMOUNTS)])


SIGNS_OF_PADDING = Block(
    "signs_of_padding", _signs, Signs(variance=22.0, least_spread=(*_PLAIN_SIGNS.values(), *_AMOUNTS.values()))
)
PADDING = Block("padding", _measures, prior=None)
OVERLAP = Block("overlap", lambda reading: overlap(reading.corpus, reading.model.tokenizer), prior=None)
