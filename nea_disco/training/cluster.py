"""The processes that train one model: this one alone, or the workers that TF_CONFIG names.

A process that is alone loads TensorFlow only when it first asks for a strategy.
"""

import json
import os
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from nea_disco.errors import ConfigError, NeaDiscoError, TrainingError

_WORKED = b"+"
_FAILED = b"-"

T = TypeVar("T")


class Cluster:
    """Each process holds the whole model. The chief decides all that they must agree on, and is the only one to write.

    Alone, a process is its own chief.
    """

    def __init__(self, workers: int = 1, rank: int = 0) -> None:
        self.workers = workers
        self._rank = rank
        self.is_chief = rank == 0

    @cached_property
    def strategy(self) -> Any:
        """TensorFlow's, in whose scope a model must be built to be trained."""
        from nea_disco.training import devices

        strategy = devices.strategy_of(self.workers, self._rank)
        devices.note_devices()
        return strategy

    def from_chief(self, work: Callable[[], bytes | None]) -> bytes:
        """Run `work` on the chief alone. Every worker must call this, and gets its result or its error."""
        if self.workers == 1:
            return work() or b""
        said = b""
        if self.is_chief:
            try:
                said = _WORKED + (work() or b"")
            except NeaDiscoError as error:
                said = _FAILED + str(error).encode(errors="replace")
        size = self.total(len(said))
        said = self._summed(np.frombuffer(said.ljust(size + -size % 8, b"\0"), np.int64)).tobytes()[:size]
        if said.startswith(_FAILED):
            raise TrainingError(("" if self.is_chief else "the chief stopped: ") + said[1:].decode())
        return said[1:]

    def told(self, work: Callable[[], T]) -> T:
        """`from_chief`, for a result that JSON can hold."""
        return json.loads(self.from_chief(lambda: json.dumps(work()).encode()))  # type: ignore[no-any-return]

    def total(self, number: int) -> int:
        """The sum of every worker's number."""
        return number if self.workers == 1 else int(self._summed(np.array([number], np.int64))[0])

    def _summed(self, values: np.ndarray) -> np.ndarray:
        from nea_disco.training import devices

        return devices.summed(values, self.workers)


def cluster() -> Cluster:
    """With TF_CONFIG set, this must come before any other use of TensorFlow, and waits for the other workers."""
    workers, rank = _place(os.environ.get("TF_CONFIG", "").strip() or "{}")
    if workers > 1:
        from nea_disco.training import devices

        devices.strategy_of(workers, rank)
    return Cluster(workers, rank)


def _place(config: str) -> tuple[int, int]:
    """How many workers there are, and this one's number among them. The chief is number 0."""
    try:
        parsed = json.loads(config)
        jobs = parsed.get("cluster", {})
        if not jobs:
            return 1, 0
        tasks = [(job, index) for job in ("chief", "worker") for index in range(len(jobs.get(job, ())))]
        addresses = [address for job in jobs.values() for address in job]
        if len(set(addresses)) == len(addresses) == len(tasks) and all(re.fullmatch(r".+:\d+", a) for a in addresses):
            return len(tasks), tasks.index((parsed["task"]["type"], int(parsed["task"]["index"])))
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise ConfigError(
        f"TF_CONFIG: {config[:200]} does not name a cluster of workers and this one's place in it. Unset it, or write "
        '{"cluster": {"worker": ["HOST:PORT", "HOST:PORT"]}, "task": {"type": "worker", "index": 0}}.'
    )
