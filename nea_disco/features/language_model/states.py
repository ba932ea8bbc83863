"""What the language model makes of essays. It reads each paragraph alone, so no essay depends on another."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nea_disco.config import cores_to_use
from nea_disco.features.corpus import Corpus, Ragged, offsets_of
from nea_disco.features.language_model.cache import network_of
from nea_disco.features.language_model.network import Network
from nea_disco.features.language_model.store import StateStore, current_store
from nea_disco.features.tagger.segments import segment_starts
from nea_disco.model_file.language_model import LanguageModel
from nea_disco.progress import progress
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.document import Document, visible_places

_STORED = np.dtype("<f2")
# Each thread needs some tens of megabytes for its window.
_MOST_THREADS = 8


class States(NamedTuple):
    """The mean state of each essay's tokens, and that of each of its segments."""

    means: np.ndarray
    segments: Ragged


class _Paragraph(NamedTuple):
    """`starts` are where its segments begin, in characters."""

    text: str
    starts: np.ndarray


def states_of(language_model: LanguageModel, corpus: Corpus, documents: Sequence[Document]) -> States:
    """The `corpus` is that of these documents, none of which may be empty."""
    network = network_of(language_model)
    store = current_store()
    starts = segment_starts(corpus)
    segments = Ragged(
        np.empty((len(starts), network.embeddings.shape[1]), _STORED),
        np.searchsorted(starts, corpus.word_numbers().offsets),
    )
    paragraphs = list(_paragraphs(corpus, documents, starts))
    offsets = offsets_of([len(paragraph.starts) for paragraph in paragraphs])
    sizes = np.empty(len(starts))

    def read(number: int) -> None:
        rows = slice(offsets[number], offsets[number + 1])
        segments.values[rows], sizes[rows] = _segment_means(paragraphs[number], network, store, language_model.key)

    with ThreadPoolExecutor(min(cores_to_use(), _MOST_THREADS)) as pool:
        done = pool.map(read, range(len(paragraphs)))
        for count in progress(np.diff(corpus.essay_offsets), "Language model", unit="essay"):
            for _ in range(count):
                next(done)
    bounds = pairwise(segments.offsets)
    means = [np.average(segments.values[start:end], axis=0, weights=sizes[start:end]) for start, end in bounds]
    return States(np.array(means, np.float32), segments)


def _paragraphs(corpus: Corpus, documents: Sequence[Document], starts: np.ndarray) -> Iterator[_Paragraph]:
    """`starts` are the segments', among the corpus's tokens. Those tokens hold every character but the spaces."""
    token_lengths = np.array([len(word) for word in corpus.words])[corpus.tokens]
    characters_before = offsets_of(token_lengths)[starts]
    first_tokens = corpus.sentence_offsets[corpus.paragraph_offsets]
    first_segments = np.searchsorted(starts, first_tokens)
    texts = (text for document in documents for text in document.text.split(PARAGRAPH_BREAK))
    for text, own in zip(texts, np.split(characters_before, first_segments[1:-1]), strict=True):
        yield _Paragraph(text, visible_places(text)[own - own[0]])


def _segment_means(
    paragraph: _Paragraph, network: Network, store: StateStore, model_key: str
) -> tuple[np.ndarray, np.ndarray]:
    """Also the number of tokens in each. A segment that lies within one token gets that token's state."""
    encoding = network.tokenizer.encode(paragraph.text, add_special_tokens=False)
    # A tokenizer that is not byte-level may know none of the characters.
    ids = np.array(encoding.ids or network.ends[:1], "<i4")
    token_ends = [end for _, end in encoding.offsets]
    firsts = np.minimum(np.searchsorted(token_ends, paragraph.starts, "right"), len(ids) - 1).astype("<i4")
    sizes = np.maximum(np.diff(firsts, append=len(ids)), 1)
    key = hashlib.sha256(f"{model_key} {len(ids)} ".encode() + ids.tobytes() + firsts.tobytes()).digest()
    stored = store.get(key)
    if stored is None:
        windows = map(network.states, network.windows(ids))
        stored = b"".join(means.astype(_STORED).tobytes() for means in _means_by_window(windows, firsts, sizes))
        store.put(key, stored)
    return np.frombuffer(stored, _STORED).reshape(len(firsts), -1), sizes


def _means_by_window(windows: Iterable[np.ndarray], firsts: np.ndarray, sizes: np.ndarray) -> Iterator[np.ndarray]:
    """After each window's states, the means of the segments that end in it. Only an unfinished one's are held over."""
    ends = firsts + sizes
    held: list[np.ndarray] = []
    held_from = done = 0
    for window in windows:
        states = np.vstack([*held, window])
        finished = int(np.searchsorted(ends, held_from + len(states), "right"))
        if finished > done:
            own_states = states[: ends[finished - 1] - held_from]
            yield np.add.reduceat(own_states, firsts[done:finished] - held_from) / sizes[done:finished, None]
        done = finished
        needed_from = firsts[done] if done < len(firsts) else ends[-1]
        held = [states[needed_from - held_from :]]
        held_from = needed_from
