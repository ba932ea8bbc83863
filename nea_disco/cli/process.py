"""Settings of the whole process, which only the command line may make. Whatever the user has set stands."""

import atexit
import ctypes
import gc
import os
import platform
import sys

from nea_disco.config import usable_cores

# From glibc's malloc.h.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_ARENA_MAX = -8


def tune_process(only_predicts: bool = False) -> None:
    """Too late, and so left out, once TensorFlow is loaded."""
    if "tensorflow" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # The work on the states of the LSTM's two directions runs side by side, on half the cores each.
    cores = usable_cores()
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(min(cores, 2)))
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(cores // 2, 1)))
    if only_predicts:
        # The runtime's threads have a core each, so NumPy's own would only wait in their way.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    keep_freed_memory()
    # TensorFlow makes a million objects as it loads. Searching them for garbage, then and at exit, takes seconds.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def keep_freed_memory() -> None:
    """By default glibc gives each batch's memory back to the system, and the next batch faults it in page by page."""
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
        for option, value in ((_TRIM_THRESHOLD, 2**30), (_MMAP_THRESHOLD, 2**30), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
