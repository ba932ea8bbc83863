"""The weights of the grammar head, and their place in an HDF5 file."""

import json
from dataclasses import dataclass
from functools import cache

import h5py
import numpy as np

from nea_disco.config import PathLike
from nea_disco.model_file.hdf5 import opened, plain_arrays
from nea_disco.pretrained import GRAMMAR

_LAYERS = ("words", "context", "edits")


@dataclass(frozen=True)
class GrammarHead:
    """`layers` are three pairs of a kernel and a bias. `edits` names the last one's outputs."""

    layers: list[tuple[np.ndarray, np.ndarray]]
    edits: list[tuple[str, str]]

    def write(self, path: PathLike, licence: str) -> None:
        with h5py.File(path, "w") as file:
            file.attrs.update(edits=json.dumps(self.edits), licence=licence)
            for name, (kernel, bias) in zip(_LAYERS, self.layers, strict=True):
                file.create_dataset(f"{name}/kernel", data=kernel.astype(np.float16), fletcher32=True)
                file.create_dataset(f"{name}/bias", data=bias.astype(np.float16), fletcher32=True)

    @classmethod
    def read(cls, path: PathLike) -> "GrammarHead":
        with opened(path, "grammar") as file:
            arrays = plain_arrays(file)
            layers = [(arrays[f"/{name}/kernel"], arrays[f"/{name}/bias"]) for name in _LAYERS]
            edits = [(action, argument) for action, argument in json.loads(file.attrs["edits"])]
            return cls(layers, edits)


@cache
def shipped_grammar_head() -> GrammarHead:
    return GrammarHead.read(GRAMMAR)
