"""What the language model makes of each word of a sentence, which it reads alone."""

from collections.abc import Sequence

import numpy as np

from nea_disco.features.language_model.network import Network
from nea_disco.proofreading.sentence import spaced


def word_states(network: Network, words: Sequence[str]) -> np.ndarray:
    """A row a word: the mean of the states of its first and last tokens."""
    pieces = spaced(words)
    encoding = network.tokenizer.encode("".join(pieces), add_special_tokens=False)
    states = np.vstack([network.states(window) for window in network.windows(np.array(encoding.ids))])
    token_ends = [end for _, end in encoding.offsets]
    ends = np.cumsum([len(piece) for piece in pieces])
    starts = ends - [len(word) for word in words]
    tokens = np.searchsorted(token_ends, [starts, ends - 1], "right")
    return np.asarray(states[np.minimum(tokens, len(states) - 1)].mean(axis=0))
