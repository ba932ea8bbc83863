"""A tagger in use: each essay's discourse elements, and what a scorer may read of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from nea_disco.features.corpus import Corpus, Ragged, offsets_of
from nea_disco.features.inputs import Arrays, Inputs, in_batches
from nea_disco.features.language_model.states import states_of
from nea_disco.features.overlap import type_overlap
from nea_disco.features.tagger import decoding, network
from nea_disco.features.tagger.segments import paragraph_starts, segment_inputs, token_offsets, token_spans
from nea_disco.features.words import function_ids
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.language_model import LanguageModel
from nea_disco.model_file.spec import Feature, ScorerSpec
from nea_disco.text.document import Document
from nea_disco.text.elements import Element, paragraph_functions
from nea_disco.text.tokenizer import PARAGRAPH, Tokenizer

_BATCH = 48


@dataclass(frozen=True)
class Tagged:
    """An entry or a row an essay. `paragraph_starts` count characters of the raw text.

    `type_chances` have a row for each element, and a last one with the highest of any segment; a column a type.
    """

    elements: Sequence[Sequence[Element]]
    features: Arrays = field(default_factory=dict)
    paragraph_starts: Ragged | None = None
    type_chances: Sequence[np.ndarray] = ()

    def scorer_inputs(self, spec: ScorerSpec) -> Inputs:
        """The paragraph functions, if the scorer takes them from its tagger."""
        if not spec.pfe_tagger:
            return {}
        starts = self.paragraph_starts
        assert starts is not None
        functions = [paragraph_functions(found, starts[at].tolist()) for at, found in enumerate(self.elements)]
        return {"paragraph_functions": function_ids(functions)}


def tag(
    tagger: ModelFile | None,
    corpus: Corpus,
    documents: Sequence[Document],
    given: Sequence[Sequence[Element] | None] = (),
) -> Tagged:
    """An essay's `given` elements are rated, and keep their offsets. Without a tagger, no essay has any."""
    if tagger is None:
        return Tagged([()] * len(corpus))
    inputs = tagger_inputs(corpus, documents, tagger.tokenizer, tagger.language_model)
    features = in_batches(lambda batch: _outputs(tagger, batch), inputs, _BATCH)
    offsets = token_offsets(corpus, inputs["tokens"], documents)
    lengths = inputs["segments"]
    chances = np.concatenate([segments["types"] for segments in features["segments"]])
    types = np.repeat(chances.argmax(axis=1), lengths.values)[inputs["tokens"].values != PARAGRAPH]
    features[Feature.TYPE_OVERLAP] = type_overlap(
        corpus, tagger.tokenizer, tagger.word_vectors, types, chances.shape[1]
    )
    essays = enumerate(zip(features.pop("segments"), given or repeat(None), strict=False))
    found = [_elements(tagger, segments, lengths[at], offsets[at], known) for at, (segments, known) in essays]
    elements, type_chances = zip(*found, strict=True)
    return Tagged(elements, features, paragraph_starts(corpus, inputs["tokens"], offsets), type_chances)


def tagger_inputs(
    corpus: Corpus, documents: Sequence[Document], tokenizer: Tokenizer, language_model: LanguageModel | None
) -> dict[str, Ragged]:
    """With a language model, they include its mean state for each segment."""
    inputs = segment_inputs(corpus, tokenizer)
    if language_model:
        inputs["segment_states"] = states_of(language_model, corpus, documents).segments
    return inputs


def _outputs(tagger: ModelFile, batch: Arrays) -> Arrays:
    """A row an essay. That of "segments" is an object, which holds the outputs for its own."""
    segments, essays = network.tag(tagger, batch)
    lengths = batch["segments"]
    # The tokens and the elements to be expected of each type, and of none.
    weights = np.stack([lengths, segments["boundaries"][:, :, 0] * (lengths > 0)], axis=1)
    counts = np.log1p(weights @ segments["types"]).reshape(len(lengths), -1).astype(np.float32)
    sizes = enumerate(np.count_nonzero(lengths, axis=1).tolist())
    own = [{name: values[at, :size] for name, values in segments.items()} for at, size in sizes]
    return essays | {Feature.TYPE_COUNTS: counts, "segments": np.array(own, object)}


def _elements(
    tagger: ModelFile, segments: Arrays, lengths: np.ndarray, offsets: np.ndarray, given: Sequence[Element] | None
) -> tuple[Sequence[Element], np.ndarray]:
    """Also their `type_chances`."""
    assert tagger.tagging is not None
    types = tagger.tagging.types
    thresholds = np.array([*tagger.tagging.thresholds.values()])
    if given is None:
        found = decoding.candidates(segments["types"][:, 1:], segments["boundaries"][:, 0], lengths)
        first, last, kinds = np.array(decoding.chosen(found, thresholds), np.int64).reshape(-1, 3).T
        places = offsets_of(lengths)
        rows = np.column_stack([kinds, offsets[places[first], 0], offsets[places[last] - 1, 1]])
        given = [Element(types[kind], start, end) for kind, start, end in rows.tolist()]
    spans = token_spans(given, offsets, types)
    by_token = np.repeat(segments["types"][:, 1:], lengths, axis=0)
    totals = np.cumsum(np.vstack([np.zeros(len(types)), by_token]), axis=0)
    chances = np.vstack([(totals[spans[:, 1]] - totals[spans[:, 0]]) / np.diff(spans[:, :2]), by_token.max(axis=0)])
    if not tagger.tagging.rates:
        return [Element(*element[:3]) for element in given], chances
    probabilities = network.effectiveness(tagger, segments["ratings"], lengths, spans).tolist()
    return [Element(*element[:3], tuple(row)) for element, row in zip(given, probabilities, strict=True)], chances
