"""Where training runs: on one device, on all of a machine's GPUs, or on the workers that TF_CONFIG names."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import count
from typing import TypeVar

import numpy as np

from nea_disco.backend import tf
from nea_disco.errors import ConfigError, NeaDiscoError, TrainingError
from nea_disco.progress import log

# Far above the keys that the strategy gives to its own collective operations.
_OUR_KEY = 2**30
_WORKED = b"+"
_FAILED = b"-"

T = TypeVar("T")


class Cluster:
    """The processes that train one model. Alone, a process is its own chief.

    Each holds the whole model. The chief decides all that they must agree on, and is the only one to write.
    """

    def __init__(self, strategy: tf.distribute.Strategy, workers: int = 1, rank: int = 0) -> None:
        self.strategy = strategy
        self.workers = workers
        self.is_chief = rank == 0
        self._keys = count(_OUR_KEY)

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
        group = {"group_size": self.workers, "group_key": _OUR_KEY, "instance_key": next(self._keys)}
        all_reduce = partial(tf.raw_ops.CollectiveReduceV2, merge_op="Add", final_op="Id", ordering_token=[])
        with tf.device("CPU:0"):
            return np.asarray(all_reduce(input=values, **group))


def cluster() -> Cluster:
    """With TF_CONFIG set, this must come before any other use of TensorFlow, and waits for the other workers."""
    workers, rank = _place(os.environ.get("TF_CONFIG", "").strip() or "{}")
    if workers > 1:
        return _joined(workers, rank)
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return Cluster(tf.distribute.get_strategy()) if len(devices) == 1 else _mirrored(tuple(devices))


def note_devices() -> None:
    """Say what this process trains on, and warn of a card that it has not been told to leave alone."""
    gpus = tf.config.get_visible_devices("GPU")
    count = len(tf.config.list_logical_devices("CPU"))
    names = [tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name) for gpu in gpus]
    log.info(f"Training on {', '.join(names) or (f'{count} devices' if count > 1 else 'the CPU')}.")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or tf.config.list_physical_devices("GPU")
    if not is_hidden and _has_nvidia_card():
        extra = 'Install the gpu extra, by pip install ".[gpu]" in the clone'
        advice = "On Windows it can use one only under WSL2" if sys.platform == "win32" else extra
        log.warning(f"this machine has an NVIDIA card, but TensorFlow cannot use it. {advice}.")


def _has_nvidia_card() -> bool:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=10).stdout.startswith(b"GPU")
    return False


@cache
def _mirrored(devices: tuple[tf.config.LogicalDevice, ...]) -> Cluster:
    """One for the process: a second strategy would reuse the keys of the first's collective operations, and fail."""
    return Cluster(tf.distribute.MirroredStrategy(list(devices)))


@cache
def _joined(workers: int, rank: int) -> Cluster:
    log.info(f"TF_CONFIG: this is worker {rank + 1} of {workers}. Waiting for the others.")
    # Python's own handler would not run until the wait was over.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return Cluster(tf.distribute.MultiWorkerMirroredStrategy(), workers, rank)
    except (tf.errors.OpError, RuntimeError, ValueError) as error:
        raise TrainingError(
            f"TF_CONFIG: this worker could not join the others ({first_line(error)}). "
            "Check that its port is free, and that all the workers are started."
        ) from None
    finally:
        signal.signal(signal.SIGINT, handler)


def first_line(error: Exception) -> str:
    """TensorFlow's own words for an error, without the graph and the stack that it adds."""
    text = re.sub(r"\{\{.*?\}\}", "", getattr(error, "message", str(error)))
    lines = [line.strip() for line in text.splitlines() if line[:1].strip() or text.startswith(line)]
    return next((line for line in lines if line and not line.startswith(("Graph exec", "Detected at"))), "")[:200]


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
