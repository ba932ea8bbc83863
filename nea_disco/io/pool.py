"""The essays of several files, taken as one set."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io.essays import Essays
from nea_disco.io.tables.joins import id_key

Paths = PathLike | Sequence[PathLike]


def distinct_paths(paths: Paths) -> list[PathLike]:
    """As a list, in which a file that was named twice stands once."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list({os.path.realpath(path): path for path in listed}.values())


@dataclass(frozen=True)
class Pool:
    """The files' essays, end to end. Each file has its own format and columns, and may use the others' ids."""

    files: Sequence[Essays]

    @property
    def source(self) -> str:
        return ", ".join(essays.table.path for essays in self.files)

    @cached_property
    def names(self) -> list[str]:
        """Each file's name, or its path if two have the same name."""
        paths = [essays.table.path for essays in self.files]
        names = [Path(path).name for path in paths]
        return names if len(set(names)) == len(names) else paths

    @cached_property
    def shared_ids(self) -> list[str]:
        """Those that stand in more than one file."""
        counts = Counter(chain.from_iterable(dict.fromkeys(map(id_key, essays.ids)) for essays in self.files))
        return [name for name, count in counts.items() if name and count > 1]

    @cached_property
    def ids(self) -> list[str]:
        """If the files share any id, each id starts with its file's name, as in "spring.csv:17"."""
        prefixes = [f"{name}:" if self.shared_ids else "" for name in self.names]
        return [prefix + name for prefix, essays in zip(prefixes, self.files, strict=True) for name in essays.ids]

    def place(self, essay: int) -> str:
        for essays in self.files:
            if essay < len(essays.ids):
                return essays.place(essay)
            essay -= len(essays.ids)
        raise IndexError(essay)

    def check_join(self) -> None:
        """Raise an error if a separate table of scores could mean either of two essays."""
        scores = self.files[0].layout.scores
        if scores and self.shared_ids:
            fault = f'the id "{self.shared_ids[0][:60]}" is in more than one file, so {scores} could mean either essay'
            raise InputError(f"{self.source}: {fault}.", "Give each essay an id of its own.")
