"""Measures of a whole essay's style, which the style objective asks each of its tokens to foretell."""

import numpy as np

from nea_disco.data.corpus import Corpus
from nea_disco.text.tokenizer import UNKNOWN, Tokenizer

STYLE_MEASURES = 8
_MOST_DEVIATIONS = 3


def style_measures(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    """A row an essay, standardised over the corpus."""
    is_known, letters = tokenizer.ids(corpus.words) != UNKNOWN, np.array([len(word) for word in corpus.words])
    is_comma, counts = np.array([word == "," for word in corpus.words]), corpus.counts(lowercase=False)
    commonness, essays = np.log1p([counts[word] for word in corpus.words]), corpus.word_numbers()
    sentences, paragraphs = np.diff(corpus.paragraph_offsets[corpus.essay_offsets]), np.diff(corpus.essay_offsets)
    rows = np.zeros((len(corpus), STYLE_MEASURES))
    for essay in range(len(corpus)):
        tokens = essays[essay]
        words = tokens[~corpus.is_mark[tokens]]
        known, size = words[is_known[words]], max(len(words), 1)
        distinct = len(np.unique(corpus.folded[known]))
        rows[essay] = (
            np.log1p(distinct),
            distinct / size**0.5,
            ((len(words) - len(known)) / size) ** 0.5,
            letters[words].sum() / size,
            commonness[known].sum() / max(len(known), 1),
            (is_comma[tokens].sum() / size) ** 0.5,
            np.log(size / max(sentences[essay], 1)),
            np.log(paragraphs[essay]),
        )
    standard = (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-6)
    return np.asarray(np.clip(standard, -_MOST_DEVIATIONS, _MOST_DEVIATIONS), np.float32)
