"""The named blocks of features that a scorer can read. To add one, write its module and list it here."""

from collections.abc import Collection, Iterable

from nea_disco.features.blocks import (
    branches,
    encoder,
    language_model,
    length,
    padding,
    relevance,
    spelling,
    tagger,
    words,
)
from nea_disco.features.inputs import Arrays
from nea_disco.features.reading import Reading
from nea_disco.model_file.contents import ModelFile

BLOCKS = {
    block.name: block
    for block in (
        encoder.MEAN_STATE,
        encoder.STATE_VARIANCES,
        encoder.ERROR_RATES,
        spelling.MISSPELLINGS,
        language_model.MEAN_STATE,
        length.LENGTH,
        branches.PARAGRAPH_FUNCTIONS,
        branches.PROMPT,
        branches.LOCAL_COHERENCE,
        tagger.SEGMENT_MEANS,
        tagger.TYPE_COUNTS,
        tagger.SCORES,
        tagger.TYPE_OVERLAP,
        words.WORDS,
        encoder.INCOHERENCE,
        padding.SIGNS_OF_PADDING,
        relevance.IRRELEVANCE,
        # Only scorers of formats 1 and 2 read these.
        length.DISTINCT_WORDS,
        padding.OVERLAP,
        padding.PADDING,
    )
}


def blocks_to_fit(model: ModelFile, left_out: Collection[str] = ()) -> tuple[str, ...]:
    """The names of the blocks that a new scorer on this network reads."""
    usable = (block for block in BLOCKS.values() if block.prior and block.is_given(model))
    return tuple(block.name for block in usable if block.name not in left_out)


def extract(reading: Reading, names: Iterable[str]) -> Arrays:
    return {name: BLOCKS[name].extract(reading) for name in names}
