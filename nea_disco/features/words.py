"""What is known of an essay without a network: its size and style, and its paragraph functions."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from nea_disco.features.corpus import Corpus, Ragged
from nea_disco.progress import progress
from nea_disco.text.paragraph_functions import PARAGRAPH_FUNCTIONS, ParagraphFunctionRules
from nea_disco.text.tokenizer import UNKNOWN, Tokenizer, words

_RARE_RANK = 3000
STYLE_MEASURES = 8
_MOST_DEVIATIONS = 3


def word_counts(corpus: Corpus) -> np.ndarray:
    return corpus.without_marks.lengths


def paragraph_function_ids(corpus: Corpus, rules: ParagraphFunctionRules, prompts: Sequence[str] | None) -> Ragged:
    prompt_words = cache(words)
    rows = []
    for essay in progress(range(len(corpus)), "Labelling paragraphs", unit="essay"):
        rows.append(rules.functions(corpus.paragraphs(essay), prompt_words(prompts[essay]) if prompts else ()))
    return function_ids(rows)


def function_ids(essays: Sequence[str]) -> Ragged:
    """From a letter a paragraph. They are numbered from 1, so that 0 can pad."""
    return Ragged.of([np.array([PARAGRAPH_FUNCTIONS.index(label) + 1 for label in labels]) for labels in essays])


def essay_measures(corpus: Corpus, tokenizer: Tokenizer) -> dict[str, np.ndarray]:
    """The shares are of its words. A rare one may be unknown, but is in lower case, and so is no name."""
    essays = corpus.without_marks
    ids = tokenizer.ids(corpus.words)
    is_plain = np.array([word.isalpha() and word.islower() for word in corpus.words], bool)
    kinds = {"unknown": ids == UNKNOWN, "rare": is_plain & ((ids == UNKNOWN) | (ids > _RARE_RANK))}
    shares = {name: essays.shares(kind[essays.values]) for name, kind in kinds.items()}
    return {"words": word_counts(corpus), "paragraphs": np.diff(corpus.essay_offsets), **shares}


def style_measures(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    """What the style objective asks each token to foretell: a row an essay, standardised over the corpus."""
    is_known = tokenizer.ids(corpus.words) != UNKNOWN
    letters = np.array([len(word) for word in corpus.words])
    is_comma = np.array([word == "," for word in corpus.words])
    counts = corpus.counts(lowercase=False)
    commonness = np.log1p([counts[word] for word in corpus.words])
    essays = corpus.word_numbers()
    sentences = np.diff(corpus.paragraph_offsets[corpus.essay_offsets])
    paragraphs = np.diff(corpus.essay_offsets)
    rows = np.zeros((len(corpus), STYLE_MEASURES))
    for essay in range(len(corpus)):
        tokens = essays[essay]
        words = tokens[~corpus.is_mark[tokens]]
        known = words[is_known[words]]
        size = max(len(words), 1)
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
