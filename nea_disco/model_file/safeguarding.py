"""The weights of the safeguarding screen, and their place in an HDF5 file."""

import json
from dataclasses import dataclass
from functools import cache

import h5py
import numpy as np

from nea_disco.config import PathLike
from nea_disco.model_file.hdf5 import opened
from nea_disco.pretrained import SAFEGUARDING_SCREEN


@dataclass(frozen=True)
class WordFilter:
    """A weight for each hashed feature of a word, and the score above which a stretch of text passes."""

    weights: np.ndarray
    threshold: float


@dataclass(frozen=True)
class Reader:
    """A BERT encoder's word pieces, and its ONNX graph with the weights in it."""

    vocabulary: tuple[str, ...]
    graph: bytes


def write_screen(path: PathLike, word_filter: WordFilter, reader: Reader, licence: str) -> None:
    with h5py.File(path, "w") as file:
        file.attrs.update(threshold=word_filter.threshold, vocabulary=json.dumps(reader.vocabulary), licence=licence)
        file.create_dataset("filter", data=word_filter.weights.astype(np.float16), fletcher32=True)
        file.create_dataset("reader", data=np.frombuffer(reader.graph, np.uint8), fletcher32=True)


@cache
def shipped_filter() -> WordFilter:
    with opened(SAFEGUARDING_SCREEN, "safeguarding") as file:
        return WordFilter(file["filter"][()].astype(np.float32), float(file.attrs["threshold"]))


def shipped_reader() -> Reader:
    """Most essays never reach it, so it is read apart from the filter."""
    with opened(SAFEGUARDING_SCREEN, "safeguarding") as file:
        return Reader(tuple(json.loads(file.attrs["vocabulary"])), file["reader"][()].tobytes())
