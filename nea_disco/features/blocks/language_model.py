"""What a frozen language model makes of an essay: the mean of its tokens' states."""

from nea_disco.features.blocks.block import Linear, output_block
from nea_disco.model_file.spec import Feature

MEAN_STATE = output_block(
    Feature.LANGUAGE_MODEL,
    Linear(variance=0.4, least_spread=1e-4),
    is_given=lambda model: model.language_model is not None,
)
