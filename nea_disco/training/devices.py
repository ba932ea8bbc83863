"""The devices that gradients run on: one, all of a machine's GPUs, or those of the workers that TF_CONFIG names."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache, partial
from itertools import count

import numpy as np

from nea_disco.backend import tf
from nea_disco.errors import RunInterrupted, TrainingError
from nea_disco.progress import log

# Far above the keys that the strategy gives to its own collective operations.
_OUR_KEY = 2**30
_keys = count(_OUR_KEY)


def strategy_of(workers: int, rank: int) -> tf.distribute.Strategy:
    """With several workers, the first call must come before any other use of TensorFlow, and waits for the others."""
    if workers > 1:
        return _joined(workers, rank)
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.get_strategy() if len(devices) == 1 else _mirrored(tuple(devices))


def summed(values: np.ndarray, workers: int) -> np.ndarray:
    """Over all the workers, each of which must call this."""
    group = {"group_size": workers, "group_key": _OUR_KEY, "instance_key": next(_keys)}
    all_reduce = partial(tf.raw_ops.CollectiveReduceV2, merge_op="Add", final_op="Id", ordering_token=[])
    with tf.device("CPU:0"):
        return np.asarray(all_reduce(input=values, **group))


def in_our_words(error: BaseException, workers: int) -> BaseException:
    """An error of TensorFlow's that the user can do something about, as one of ours. Any other stays as it is."""
    if isinstance(error, tf.errors.ResourceExhaustedError):
        return MemoryError()
    if isinstance(error, tf.errors.OpError) and workers > 1:
        return RunInterrupted(f"lost touch with another worker ({first_line(error)}). Start all the workers again.")
    return error


def note_devices() -> None:
    """Say what this process trains on, and warn of a card that it has not been told to leave alone."""
    gpus = tf.config.get_visible_devices("GPU")
    cpus = len(tf.config.list_logical_devices("CPU"))
    names = [tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name) for gpu in gpus]
    log.info(f"Training on {', '.join(names) or (f'{cpus} devices' if cpus > 1 else 'the CPU')}.")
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
def _mirrored(devices: tuple[tf.config.LogicalDevice, ...]) -> tf.distribute.Strategy:
    """One for the process: a second strategy would reuse the keys of the first's collective operations, and fail."""
    return tf.distribute.MirroredStrategy(list(devices))


@cache
def _joined(workers: int, rank: int) -> tf.distribute.Strategy:
    log.info(f"TF_CONFIG: this is worker {rank + 1} of {workers}. Waiting for the others.")
    # Python's own handler would not run until the wait was over.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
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
