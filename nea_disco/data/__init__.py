"""Essays as a Keras model takes them, and their negative samples in `tf.data`.

The names in `__all__` are public. The modules under this package are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nea_disco.data.datasets import coherence_dataset
    from nea_disco.data.texts import learn_tokenizer, model_inputs

__all__ = ["coherence_dataset", "learn_tokenizer", "model_inputs"]
_MODULES = {"coherence_dataset": "datasets", "learn_tokenizer": "texts", "model_inputs": "texts"}


def __getattr__(name: str) -> Any:
    """They load on first use, so that `probe` can find an essay's pieces without waiting for TensorFlow."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
