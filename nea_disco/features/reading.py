"""A model's one reading of some essays, from which every block of features is then taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from nea_disco.features.corpus import Corpus, Ragged, analyse
from nea_disco.features.inputs import Arrays, in_batches, padded, scorer_inputs
from nea_disco.features.language_model.states import states_of
from nea_disco.features.network import Engine
from nea_disco.features.relevance import Bag, bags_of, log_odds
from nea_disco.features.tagger.tagging import Tagged, tag
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.reading import shipped_relevance
from nea_disco.model_file.spec import Feature
from nea_disco.text.document import Document
from nea_disco.text.elements import Element


@dataclass(frozen=True)
class Reading:
    """Each part has a row or an entry an essay. `outputs` are those of a scorer's network, tagger and language model.

    `on_prompt` holds the log-odds that each essay answers its prompt, or NaN. The `bags` of words tell the same of it.
    """

    model: ModelFile
    corpus: Corpus
    tagged: Tagged
    outputs: Arrays
    on_prompt: np.ndarray
    bags: Sequence[Bag | None]


def read(
    model: ModelFile,
    engine: Engine,
    documents: Sequence[Document],
    *,
    prompts: Sequence[str],
    elements: Sequence[Sequence[Element] | None] = (),
) -> Reading:
    """No document may be empty. Given an essay's `elements`, a tagger rates those and seeks none."""
    corpus = analyse(documents, model.tokenizer.words)
    tagged = tag(model if model.tagging else model.tagger, corpus, documents, elements)
    outputs: Arrays = {}
    if model.spec:
        outputs |= tagged.features
        inputs = _network_inputs(model, corpus, tagged, prompts)
        if model.shares_encoder:
            inputs |= {name: tagged.features[name] for name in (Feature.MEAN_OVER_TIME, Feature.VARIANCES)}
        if model.language_model:
            means = states_of(model.language_model, corpus, documents).means
            inputs[Feature.LANGUAGE_MODEL] = outputs[Feature.LANGUAGE_MODEL] = means
        outputs |= in_batches(engine.features, inputs, engine.batch_size)
    on_prompt, bags = _relevance(model, corpus, prompts)
    return Reading(model, corpus, tagged, outputs, on_prompt=on_prompt, bags=bags)


def padded_inputs(model: ModelFile, documents: Sequence[Document], prompts: Sequence[str]) -> Arrays:
    """What a scorer's network reads of these essays, as one batch."""
    corpus = analyse(documents, model.tokenizer.words)
    tagged = tag(model.tagger if model.scorer_spec.pfe_tagger else None, corpus, documents, ())
    inputs = _network_inputs(model, corpus, tagged, prompts)
    read = {name: rows for name, rows in inputs.items() if isinstance(rows, Ragged)}
    return padded(read, np.arange(len(documents)))


def _network_inputs(
    model: ModelFile, corpus: Corpus, tagged: Tagged, prompts: Sequence[str]
) -> dict[str, Ragged | np.ndarray]:
    spec = model.scorer_spec
    return {**scorer_inputs(corpus, model.tokenizer, spec, prompts), **tagged.scorer_inputs(spec)}


def _relevance(model: ModelFile, corpus: Corpus, prompts: Sequence[str]) -> tuple[np.ndarray, Sequence[Bag | None]]:
    """A model may carry its own relevance model."""
    if not any(prompts):
        return np.full(len(corpus), np.nan), [None] * len(corpus)
    relevance = model.relevance or shipped_relevance()
    bags = bags_of(corpus, relevance)
    on_prompt = log_odds(bags, prompts, relevance)
    if model.spec and model.spec.off_topic:
        on_prompt += [model.spec.off_topic.allowances.get(_key(prompt), 0) for prompt in prompts]
    return on_prompt, bags


def _key(prompt: str) -> str:
    return f"{crc32(' '.join(prompt.lower().split()).encode(errors='replace')):08x}"
