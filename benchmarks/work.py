"""What every side of the speed benchmark is given, and how it takes its turns. Needs NumPy alone."""

import json
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nea_disco.cli.process import keep_freed_memory
from nea_disco.config import PRETRAIN_PRESETS

RECIPE = PRETRAIN_PRESETS["paper"]


@dataclass(frozen=True)
class Work:
    """One epoch of training and one pass of encoding.

    The peers get zero-padded ids ready made: in training the originals then their negatives. We start from `texts`,
    of which those `held_out` are for validation.
    """

    vocabulary: tuple[str, ...]
    vectors: np.ndarray
    longest: int
    texts: list[str]
    held_out: np.ndarray
    training_batches: list[np.ndarray]
    encoding_batches: list[np.ndarray]

    def batches(self, job: str) -> list[np.ndarray]:
        return self.training_batches if job == "train" else self.encoding_batches

    def tokens(self, job: str) -> int:
        return sum(map(np.count_nonzero, self.batches(job)))


class Turns:
    """A side's end of the pipe. It idles until told to go, so that only one side runs at a time."""

    def __init__(self) -> None:
        keep_freed_memory()
        self.work: Work = pickle.loads(Path(sys.argv[1]).read_bytes())
        self.variant = sys.argv[2]
        self.seconds: dict[str, float] = {}

    def wait(self) -> None:
        """Report the last turn, and wait for the next."""
        print(json.dumps(self.seconds), flush=True)
        self.seconds = {}
        if not sys.stdin.readline():
            sys.exit()

    @contextmanager
    def timing(self, job: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[job] = self.seconds.get(job, 0.0) + time.perf_counter() - start
