"""How closely each sentence of an essay is tied to the next, by the model's word vectors."""

from itertools import pairwise

import numpy as np

from nea_disco.features.corpus import Corpus
from nea_disco.features.overlap import COMMONEST
from nea_disco.model_file.contents import ModelFile

# A sentence of few words says little, so it is drawn towards a usual likeness as if by two words more.
_USUAL = 0.8
_PRIOR_WORDS = 2
_NEIGHBOUR_WEIGHT = 0.5
_WORDS_AT_ONCE = 512


def link_strengths(model: ModelFile, corpus: Corpus) -> list[np.ndarray]:
    """For each essay, a number for each two sentences in a row. Lower is weaker.

    A link is as strong as the worse of its sentences fits the rest of the essay, plus half their own likeness. The
    LSTM's states would be the more natural source, but their cosines find a planted sentence no better than chance.
    """
    vectors = model.word_vectors
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    ids = corpus.ids(model.tokenizer)
    spans = corpus.sentence_spans(model.tokenizer)
    strengths = []
    for essay in range(len(corpus)):
        sentences = [ids[essay][start : start + length] for start, length in spans[essay]]
        sentences = [np.unique(tokens[tokens > COMMONEST]) for tokens in sentences]
        fits = _fits(sentences, vectors)
        cosines = (vectors[first] @ vectors[second].T for first, second in pairwise(sentences))
        alike = [(_likeness(own.max(axis=1, initial=0)) + _likeness(own.max(axis=0, initial=0))) / 2 for own in cosines]
        strengths.append(np.minimum(fits[:-1], fits[1:]) + _NEIGHBOUR_WEIGHT * np.array(alike))
    return strengths


def _fits(sentences: list[np.ndarray], vectors: np.ndarray) -> list[float]:
    """The likeness of each sentence's words to those of the other sentences."""
    words, firsts, counts = np.unique(np.concatenate(sentences), return_index=True, return_counts=True)
    holders = np.repeat(np.arange(len(sentences)), [*map(len, sentences)])[firsts]
    only_holders = np.where(counts == 1, holders, -1)
    # A word that another sentence has too is its own nearest, so only the rest need a search.
    own_vectors = vectors[words]
    nearest = np.sum(own_vectors**2, axis=1)
    lone = np.flatnonzero(counts == 1)
    for some in np.split(lone, range(_WORDS_AT_ONCE, len(lone), _WORDS_AT_ONCE)):
        is_elsewhere = only_holders[some, None] != only_holders
        nearest[some] = (own_vectors[some] @ own_vectors.T).max(axis=1, where=is_elsewhere, initial=0)
    return [_likeness(nearest[words.searchsorted(tokens)]) for tokens in sentences]


def _likeness(nearest: np.ndarray) -> float:
    """From the cosine between each of some words and the nearest of the others."""
    return float(nearest.sum() + _USUAL * _PRIOR_WORDS) / (len(nearest) + _PRIOR_WORDS)
