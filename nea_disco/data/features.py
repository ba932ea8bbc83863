"""What is known of an essay without a network: its size, its paragraphs' functions, and reasons for doubt."""

from collections.abc import Sequence
from functools import cache
from itertools import compress

import numpy as np

from nea_disco.data.corpus import Corpus, Ragged
from nea_disco.data.overlap import repeats
from nea_disco.progress import progress
from nea_disco.text.paragraph_functions import FUNCTIONS, FunctionRules
from nea_disco.text.tokenizer import UNKNOWN, Tokenizer, words

FEWEST_WORDS = 25
_MOST_UNKNOWN = 0.5


def word_counts(corpus: Corpus) -> np.ndarray:
    return corpus.without_marks.lengths


def log_distinct_words(corpus: Corpus) -> np.ndarray:
    """A measure of length that repeating a passage does not raise. Case is ignored, and unknown words count."""
    essays, folded = corpus.without_marks, corpus.folded
    return np.log1p([len(np.unique(folded[essays[essay]])) for essay in range(len(corpus))]).astype(np.float32)


def function_ids(corpus: Corpus, rules: FunctionRules, prompts: Sequence[str] | None) -> Ragged:
    """Each essay's paragraph functions, numbered from 1 so that 0 can pad."""
    prompt_words = cache(words)
    labels = (
        rules.functions(corpus.paragraphs(essay), prompt_words(prompts[essay]) if prompts else ())
        for essay in progress(range(len(corpus)), "Labelling paragraphs", unit="essay")
    )
    return Ragged.of([np.array([FUNCTIONS.index(label) + 1 for label in essay]) for essay in labels])


def unknown_shares(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    essays = corpus.without_marks
    unknown = np.flatnonzero((tokenizer.ids(corpus.words) == UNKNOWN)[essays.values])
    return np.asarray(np.diff(np.searchsorted(unknown, essays.offsets)) / np.maximum(essays.lengths, 1))


def flags(corpus: Corpus, tokenizer: Tokenizer) -> list[str]:
    """For each essay, why its score deserves less trust: the flags' names, joined by ";"."""
    checks = {
        "short": word_counts(corpus) < FEWEST_WORDS,
        "unknown-words": unknown_shares(corpus, tokenizer) > _MOST_UNKNOWN,
        "repeated": repeats(corpus).flagged,
    }
    return [";".join(compress(checks, raised)) for raised in zip(*checks.values(), strict=True)]
