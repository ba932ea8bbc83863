"""The grammar head's training sentences, with the language model's states. Those are kept, since they take long."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.proofreading.corpora import correct_passages
from benchmarks.proofreading.planting import Labelled, planted, run_on
from nea_disco.features.language_model.cache import network_of, roberta_base
from nea_disco.io.output.files import whole_file
from nea_disco.progress import progress
from nea_disco.proofreading.states import word_states

_RUN_ON_RATE = 0.12
_LONGEST_RUN_ON = 50
_SENTENCES_A_FILE = 2000


def planted_sentences(corpora: Path) -> list[Labelled]:
    rng = Random(0)
    sentences = [sentence for passage in correct_passages(corpora) for sentence in _planted_passage(passage, rng)]
    rng.shuffle(sentences)
    return sentences


def _planted_passage(passage: Sequence[list[str]], rng: Random) -> Iterator[Labelled]:
    waiting = [planted(words, rng) for words in reversed(passage) if words]
    while waiting:
        sentence = waiting.pop()
        can_run_on = waiting and sentence[-1][0] == "." and len(sentence) + len(waiting[-1]) <= _LONGEST_RUN_ON
        yield run_on(sentence, waiting.pop(), rng) if can_run_on and rng.random() < _RUN_ON_RATE else sentence


def states_of(sentences: Sequence[Sequence[str]], folder: Path) -> np.ndarray:
    """A row a word, with a row of zeros after each sentence."""
    network = network_of(roberta_base())
    gap = np.zeros((1, network.embeddings.shape[1]))
    parts = []
    for start in progress(range(0, len(sentences), _SENTENCES_A_FILE), "Language model"):
        some = sentences[start : start + _SENTENCES_A_FILE]
        path = folder / f"{sha256(repr(some).encode()).hexdigest()}.npy"
        if not path.exists():
            rows = [part for words in some for part in (word_states(network, words), gap)]
            with whole_file(path) as stream:
                np.save(stream, np.vstack(rows, dtype=np.float16))
        parts.append(np.load(path, mmap_mode="r"))
    return np.vstack(parts)
