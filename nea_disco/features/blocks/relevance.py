"""Whether an essay answers its prompt, by the relevance model that the scorer carries."""

import numpy as np

from nea_disco.features.blocks.block import Block, Signs

# An essay that cannot be checked against its prompt counts as surely on it.
_UNCHECKED = -100.0


def irrelevance(on_prompt: np.ndarray) -> np.ndarray:
    """The block, from the log-odds that each essay is on its prompt."""
    return np.asarray(np.nan_to_num(-on_prompt[:, None], nan=_UNCHECKED))


# The hinge begins where an essay is very likely off its prompt, so that a fair rewording seldom reaches it. It begins
# later still if the training essays' own prompts say too little of them, as titles do.
_PRIOR = Signs(variance=100.0, percentiles=(98,), lowest_knot=2.0, width=2.0)

IRRELEVANCE = Block(
    "irrelevance",
    lambda reading: irrelevance(reading.on_prompt),
    _PRIOR,
    is_given=lambda model: model.relevance is not None,
    reads_prompt=True,
)
