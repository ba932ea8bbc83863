"""Word vectors: learned from the corpus, or completed from those of a file."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from nea_disco.config import PathLike
from nea_disco.errors import argument
from nea_disco.features.corpus import Corpus, Ragged
from nea_disco.io.word_vectors import Vectors, read_word_vectors
from nea_disco.progress import log
from nea_disco.text.tokenizer import PAD, RESERVED, Tokenizer

_WINDOW = (-2, -1, 1, 2)
_CONTEXT_WORDS = 3000
_CHUNK = 1_000_000
_SPREAD = 0.4


def starting_vectors(
    corpus: Corpus, tokenizer: Tokenizer, width: int, embeddings: PathLike | None, seed: int
) -> Vectors:
    """From the file of `embeddings` if there is one, and else from the corpus."""
    if embeddings is None:
        log.info(f"No {argument('embeddings')}: learning {width}-wide word vectors from the essays.")
        return learn_vectors(corpus.ids(tokenizer), tokenizer, width, seed)
    found = read_word_vectors(embeddings, {word.lower() for word in tokenizer.vocabulary})
    vectors, covered = completed(found, tokenizer, seed)
    counts = corpus.counts(tokenizer.lowercase)
    share = sum(counts[word] for word in compress(tokenizer.vocabulary, covered)) / max(counts.total(), 1)
    covers = f"covers {covered.sum():,} of the {len(vectors) - len(RESERVED):,} words"
    log.info(f"{embeddings} {covers}, and {share:.1%} of the essays' tokens; the rest start at random.")
    return vectors


def learn_vectors(essays: Ragged, tokenizer: Tokenizer, width: int, seed: int) -> Vectors:
    """Vectors from positive pointwise mutual information and SVD.

    Each position in the window is a context of its own, so words come out close when they fit the same slots.
    """
    size = len(tokenizer.vocabulary)
    counts = sparse.hstack([_cooccurrences(essays, size, shift) for shift in _WINDOW]).tocoo()
    # The power damps the pull of rare contexts, as in word2vec's negative sampling.
    contexts = np.bincount(counts.col, counts.data, counts.shape[1]) ** 0.75
    expected = np.bincount(counts.row, counts.data, size)[counts.row] * contexts[counts.col] / contexts.sum()
    counts.data = np.maximum(np.log(counts.data / expected), 0).astype(np.float32)
    left, strengths, _ = randomized_svd(counts.tocsr(), min(width, size), n_iter=4, random_state=seed)
    vectors = np.pad(left * np.sqrt(strengths), ((0, 0), (0, width - len(strengths))))
    norms = np.linalg.norm(vectors, axis=1)
    rows = zip(tokenizer.vocabulary, vectors, norms, strict=True)
    found = {word: vector * (_SPREAD * width**0.5 / norm) for word, vector, norm in rows if norm > 1e-6}
    return completed(found, tokenizer, seed)[0] if found else random_vectors(tokenizer, width, seed)


def random_vectors(tokenizer: Tokenizer, width: int, seed: int) -> Vectors:
    return completed({RESERVED[PAD]: np.full(width, _SPREAD, np.float32)}, tokenizer, seed)[0]


def _cooccurrences(essays: Ragged, size: int, shift: int) -> sparse.csr_array:
    """How often each word has each common word `shift` places away, within one essay."""
    total = sparse.csr_array((size, min(size, _CONTEXT_WORDS)), dtype=np.float32)
    for start in range(0, len(essays.values), _CHUNK):
        here = np.arange(start, min(start + _CHUNK, len(essays.values)))
        essay, other_essay = np.searchsorted(essays.offsets, [here, here + shift], "right")
        here = here[essay == other_essay]
        here = here[essays.values[here + shift] < _CONTEXT_WORDS]
        pairs = (essays.values[here], essays.values[here + shift])
        total += sparse.csr_array((np.ones(len(here), np.float32), pairs), shape=total.shape)
    return total


def completed(found: Mapping[str, Vectors], tokenizer: Tokenizer, seed: int) -> tuple[Vectors, NDArray[np.bool_]]:
    """A row for every word, and which came from `found`. A word borrows from another case, or starts at random."""
    known = np.stack(list(found.values()))
    shape = (len(tokenizer.vocabulary), known.shape[1])
    table = np.random.default_rng(seed).normal(0, np.sqrt(np.mean(known**2)) / 2, shape).astype(np.float32)
    any_case = {word.lower(): vector for word, vector in reversed(list(found.items()))}
    covered = np.zeros(len(table), bool)
    for number, word in enumerate(tokenizer.vocabulary):
        vector = found.get(word, any_case.get(word.lower()))
        if vector is not None:
            table[number] = vector
            covered[number] = word not in RESERVED
    table[PAD] = 0
    return table, covered
