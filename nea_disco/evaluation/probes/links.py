"""How well neighbouring sentences fit each other and their essay, by the model's word vectors."""

from itertools import pairwise

import numpy as np

from nea_disco.data.corpus import Corpus
from nea_disco.data.overlap import COMMONEST
from nea_disco.models.encoder import TextEncoder

# A sentence of few words says little, so it is drawn towards a usual likeness as if by two words more.
_USUAL, _PRIOR_WORDS = 0.8, 2
_NEIGHBOUR_WEIGHT = 0.5


def link_strengths(encoder: TextEncoder, corpus: Corpus) -> list[np.ndarray]:
    """For each essay, a number for each two sentences in a row. Lower is weaker.

    A link is as strong as the worse of its sentences fits the rest of the essay, plus half their own likeness.
    """
    vectors = encoder.word_vectors
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    ids, spans, strengths = corpus.ids(encoder.tokenizer), corpus.sentence_spans(encoder.tokenizer), []
    for essay in range(len(corpus)):
        sentences = [ids[essay][start : start + length] for start, length in spans[essay]]
        sentences = [np.unique(own[own > COMMONEST]) for own in sentences]
        words, counts = np.unique(np.concatenate(sentences), return_counts=True)
        fits = [_likeness(vectors[own], vectors[words[counts > np.isin(words, own)]]) for own in sentences]
        alike = [
            (_likeness(*pair) + _likeness(*pair[::-1])) / 2 for pair in pairwise(vectors[own] for own in sentences)
        ]
        strengths.append(np.minimum(fits[:-1], fits[1:]) + _NEIGHBOUR_WEIGHT * np.array(alike))
    return strengths


def _likeness(words: np.ndarray, others: np.ndarray) -> float:
    """The mean cosine between each word and the nearest of the others."""
    nearest = (words @ others.T).max(axis=1, initial=0)
    return float(nearest.sum() + _USUAL * _PRIOR_WORDS) / (len(nearest) + _PRIOR_WORDS)
