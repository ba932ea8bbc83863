"""The branches that gradients have trained. One may be constant in training, as the prompt's is with one prompt."""

from nea_disco.features.blocks.block import Block, Linear, output_block
from nea_disco.model_file.spec import Feature


def _branch(name: Feature, variance: float, reads_prompt: bool = False) -> Block:
    return output_block(
        name,
        Linear(variance, least_spread=0.05),
        is_given=lambda model: name in model.scorer_spec.branch_features,
        reads_prompt=reads_prompt,
    )


PARAGRAPH_FUNCTIONS = _branch(Feature.PFE, variance=0.02)
LOCAL_COHERENCE = _branch(Feature.LOCAL_COHERENCE, variance=0.02)
PROMPT = _branch(Feature.PROMPT, variance=0.002, reads_prompt=True)
