"""What the pre-trained encoder and its heads make of an essay."""

import numpy as np

from nea_disco.features.blocks.block import Block, Linear, Signs, output_block
from nea_disco.features.error_rates import ErrorType
from nea_disco.features.reading import Reading
from nea_disco.model_file.spec import Feature

MEAN_STATE = output_block(Feature.MEAN_OVER_TIME, Linear(variance=0.075, least_spread=1e-4))
STATE_VARIANCES = output_block(Feature.VARIANCES, Linear(variance=0.075, least_spread=1e-4))

# The block has two halves, each with a column for each type of error and then one for them all.
_EACH_TYPE = len(ErrorType)
ERROR_RATES = output_block(
    Feature.ERROR_RATES,
    Linear(variance=0.1, least_spread=0.1, shares=([1] * _EACH_TYPE + [9]) * 2, slope=([0] * _EACH_TYPE + [-0.1]) * 2),
    is_given=lambda model: "error_hidden" in model.heads,
)


def _incoherence(reading: Reading) -> np.ndarray:
    """It rises with the coherence head's log-odds that the essay has been shuffled."""
    kernel, bias = reading.model.heads["coherence"]
    return np.asarray(-(reading.outputs[Feature.MEAN_OVER_TIME] @ kernel + bias))


INCOHERENCE = Block(
    "incoherence", _incoherence, Signs(variance=2.0, least_spread=1e-3), lambda model: "coherence" in model.heads
)
