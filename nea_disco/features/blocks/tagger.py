"""What a tagger makes of an essay's argument."""

from nea_disco.features.blocks.block import Linear, output_block
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Feature


def _reads_tagger(model: ModelFile) -> bool:
    return model.scorer_spec.reads_tagger


def _reads_its_scores(model: ModelFile) -> bool:
    tagging = model.tagger.tagging if model.tagger else None
    return _reads_tagger(model) and bool(tagging and tagging.traits)


SEGMENT_MEANS = output_block(Feature.SEGMENT_MEANS, Linear(variance=0.075, least_spread=1e-4), _reads_tagger)
TYPE_COUNTS = output_block(Feature.TYPE_COUNTS, Linear(variance=0.03, least_spread=0.1), _reads_tagger)
SCORES = output_block(Feature.TAGGER_SCORES, Linear(variance=0.04, least_spread=0.05), _reads_its_scores)
TYPE_OVERLAP = output_block(Feature.TYPE_OVERLAP, Linear(variance=0.03, least_spread=0.1), _reads_tagger)
