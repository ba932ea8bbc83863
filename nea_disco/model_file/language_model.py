"""What a model file records of the frozen language model that it reads, in place of that model's weights."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import h5py
import msgspec
import numpy as np


@dataclass(frozen=True)
class Release:
    """`checksums` are the SHA-256 of its files, by name. One from a user's own folder has no `revision`."""

    name: str
    revision: str | None
    checksums: dict[str, str]


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """`levels` has a row for each layer that is read, and a column for each channel that the layer multiplies.

    A channel is divided by its level before it is rounded to int8. With these, every computer builds the same graph.
    """

    release: Release
    levels: np.ndarray

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LanguageModel) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @cached_property
    def key(self) -> str:
        """A hash of all that decides its states."""
        checksums = json.dumps(self.release.checksums, sort_keys=True).encode()
        return hashlib.sha256(checksums + self.levels.astype("<f4").tobytes()).hexdigest()[:32]

    def write(self, group: h5py.Group) -> None:
        group.attrs["release"] = msgspec.json.encode(self.release).decode()
        group.create_dataset("levels", data=self.levels, fletcher32=True)

    @classmethod
    def read(cls, group: h5py.Group, arrays: Mapping[str, np.ndarray]) -> "LanguageModel":
        """`arrays` are the file's, by path."""
        levels = arrays[group["levels"].name]
        if levels.ndim != 2 or not (levels > 0).all():
            raise ValueError("its language model's levels are not a table of positive numbers")
        return cls(msgspec.json.decode(group.attrs["release"], type=Release), levels)
