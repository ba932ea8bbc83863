"""The relevance model, which tells whether an essay is on its prompt, and its place in an HDF5 file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import h5py
import numpy as np

_ARRAYS = ("vectors", "weights", "kernel", "bias")


@dataclass(frozen=True)
class RelevanceModel:
    """A unit vector and a weight for each stem, and for some spare rows; and a logistic unit on their `measures`."""

    stems: tuple[str, ...]
    vectors: np.ndarray
    weights: np.ndarray
    kernel: np.ndarray
    bias: np.ndarray
    licence: str = ""

    @cached_property
    def index(self) -> dict[str, int]:
        return {stem: row for row, stem in enumerate(self.stems)}

    def write(self, group: h5py.Group) -> None:
        """The vectors lose nothing that matters at half the size."""
        group.attrs.update(stems=json.dumps(self.stems), licence=self.licence)
        for name in _ARRAYS:
            array = getattr(self, name).astype(np.float16 if name == "vectors" else np.float32)
            group.create_dataset(name, data=array, fletcher32=True)

    @classmethod
    def read(cls, group: h5py.Group, arrays: Mapping[str, np.ndarray]) -> "RelevanceModel":
        """`arrays` are the file's, by path."""
        vectors, weights, kernel, bias = (arrays[group[name].name] for name in _ARRAYS)
        stems = tuple(json.loads(group.attrs["stems"]))
        if not len(stems) < len(weights) == len(vectors):
            raise ValueError("its relevance model's stems do not fit its weights")
        return cls(stems, vectors, weights, kernel, bias, group.attrs["licence"])
