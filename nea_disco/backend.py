"""TensorFlow and Keras, imported without their start-up noise. The rest of the package takes them from here."""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nea_disco.errors import ConfigError, needed_for

__all__ = ["building", "has_gpu", "keras", "tf", "unregister_gradient"]

_WITHOUT_TENSORFLOW = (
    "Do it on another computer, and copy the result here. "
    "Scoring, feedback, the web app and training a scorer with the default settings do not need it."
)


@contextmanager
def _silence() -> Iterator[None]:
    """Mute file descriptor 2: the first lines come from C++, before any log level is read."""
    if "tensorflow" in sys.modules or sys.__stderr__ is None:
        yield
        return
    sys.__stderr__.flush()
    kept = os.dup(2)
    level_was_set = "TF_CPP_MIN_LOG_LEVEL" in os.environ
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        sys.__stderr__.flush()
        os.dup2(kept, 2)
        os.close(kept)
        if not level_was_set:
            del os.environ["TF_CPP_MIN_LOG_LEVEL"]


with _silence(), needed_for("This step", _WITHOUT_TENSORFLOW):
    import tensorflow as tf  # isort: skip - without it, Keras would be the one that is reported missing
    import keras

    # The search for GPUs complains on machines that have none. It leaves the host free to configure TensorFlow.
    tf.config.list_physical_devices()

if keras.backend.backend() != "tensorflow":
    raise ConfigError(
        f"nea_disco runs on TensorFlow, but the Keras backend is {keras.backend.backend()!r}. "
        "Set KERAS_BACKEND=tensorflow, or load encoder.h5 with keras.models.load_model, which works on any backend."
    )


def has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))


def unregister_gradient(result: tf.Tensor) -> None:
    """Take the gradient of a `tf.custom_gradient` out of TensorFlow's registry. A tape that saw it has its own copy.

    The registry would keep the traced graph, and every weight that it uses, until the process ends. It has no public
    way out. requirements.txt names the releases on which this has run, and on any other it only costs that memory.
    """
    if tf.is_symbolic_tensor(result):
        with suppress(ImportError, AttributeError, KeyError, ValueError):
            from tensorflow.python.framework import ops

            del ops.gradient_registry._registry[result.op.get_attr("_gradient_op_type").decode()]


@contextmanager
def building(seed: int = 0) -> Iterator[None]:
    """The scope in which models and optimizers are built: in float32 and from `seed`, whatever the host has set.

    Keras seeds each new layer from Python's `random`. That and its dtypes are left as the host had them.
    """
    state = random.getstate()
    floatx = keras.config.floatx()
    policy = keras.config.dtype_policy()
    random.seed(seed)
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")
    try:
        yield
    finally:
        random.setstate(state)
        keras.config.set_floatx(floatx)
        keras.config.set_dtype_policy(policy)
