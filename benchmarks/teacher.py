"""Estimated effectiveness for the spans that nobody rated, for a tagger to learn from.

Only a quarter of PERSUADE's essays are rated, and a tagger soon knows those by heart. This linear model does not, and
it sees what a tagger cannot: the essay's prompt, and people's holistic score.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from nea_disco.features.corpus import analyse
from nea_disco.features.language_model.cache import roberta_base
from nea_disco.features.tagger.segments import token_offsets, token_spans
from nea_disco.features.tagger.tagging import tagger_inputs
from nea_disco.io.cells import document_of
from nea_disco.model_file.reading import read_model
from nea_disco.pretrained import ENCODER
from nea_disco.text.elements import DISCOURSE_TYPES, EFFECTIVENESS, Element

_USUAL_LOG_SPAN = 3.3
_USUAL_LOG_ESSAY = 6
_ESSAY_WORDS_GAIN = 0.7
_COMPONENTS = 256
_SAMPLED_SEGMENTS = 30_000
_STATES_GAIN = 0.035


def estimated_ratings(
    essays: pd.DataFrame, rated: pd.DataFrame, elements: pd.DataFrame, reads_language_model: bool = False
) -> pd.DataFrame:
    """The `elements` of those `essays` that have no `rated` span, with a column of probabilities for each rating."""
    essays, rated = essays.set_index("essay_id"), rated[rated.essay_id.isin(essays.essay_id)]
    unrated = elements[elements.essay_id.isin(essays.index) & ~elements.essay_id.isin(rated.essay_id)]
    spans = pd.concat([rated, unrated])
    features = _features(essays, spans, essays.text[rated.essay_id.unique()])
    if reads_language_model:
        features = sparse.hstack([features, _STATES_GAIN * _mean_states(essays, spans)], format="csr")
    teacher = LogisticRegression(solver="newton-cg", tol=1e-3)
    teacher.fit(features[: len(rated)], rated.effectiveness.map(EFFECTIVENESS.index))
    chances = teacher.predict_proba(features[len(rated) :]).round(4).T
    return unrated.assign(**{name.lower(): column for name, column in zip(EFFECTIVENESS, chances, strict=True)})


def _mean_states(essays: pd.DataFrame, spans: pd.DataFrame) -> np.ndarray:
    """The principal components of the language model's standardised states, over each span and over its essay."""
    documents = list(map(document_of, essays.text))
    corpus = analyse(documents)
    inputs = tagger_inputs(corpus, documents, read_model(ENCODER, "encoder").tokenizer, roberta_base())
    offsets = token_offsets(corpus, inputs["tokens"], documents)
    sample = inputs["segment_states"].values[:_SAMPLED_SEGMENTS].astype(np.float32)
    spreads = sample.std(axis=0)
    pca = PCA(_COMPONENTS, random_state=0).fit(sample / spreads)
    elements = [Element(*row) for row in spans[["discourse_type", "start", "end"]].to_numpy()]
    means = np.zeros((len(spans), 2 * _COMPONENTS), np.float32)
    owners = essays.index.get_indexer(pd.Index(spans.essay_id))
    for at in np.unique(owners).tolist():
        rows = np.flatnonzero(owners == at)
        by_token = np.repeat(pca.transform(inputs["segment_states"][at] / spreads), inputs["segments"][at], axis=0)
        bounds = token_spans([elements[row] for row in rows], offsets[at], DISCOURSE_TYPES)
        means[rows, :_COMPONENTS] = [by_token[start:end].mean(axis=0) for start, end, _ in bounds]
        means[rows, _COMPONENTS:] = by_token.mean(axis=0)
    return means


def _features(essays: pd.DataFrame, spans: pd.DataFrame, known_texts: pd.Series) -> sparse.csr_array:
    owners = essays.index.get_indexer(pd.Index(spans.essay_id))
    kinds = pd.get_dummies(spans.discourse_type)
    texts = [essays.text[name][start:end] for name, start, end in spans[["essay_id", "start", "end"]].to_numpy()]
    own = np.log1p([[len(text.split())] for text in texts]) - _USUAL_LOG_SPAN
    whole = np.log([[len(text.split())] for text in essays.text])[owners] - _USUAL_LOG_ESSAY
    dense = [kinds, kinds * own, kinds * own**2 / 2, kinds * whole, 2 * whole, whole**2]
    dense += [pd.get_dummies(essays[name]).iloc[owners] for name in ("prompt_id", "holistic")]
    bags = TfidfVectorizer(min_df=3, sublinear_tf=True, ngram_range=(1, 2), token_pattern=r"\w+|\S", lowercase=False)
    words = [bags.fit(known_texts).transform(texts), _ESSAY_WORDS_GAIN * bags.transform(essays.text)[owners]]
    return sparse.csr_array(sparse.hstack([np.hstack(dense, dtype=float), *words], format="csr"))
