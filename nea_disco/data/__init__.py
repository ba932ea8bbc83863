"""Essays as a Keras model takes them, and their negative samples in `tf.data`.

The names in `__all__` are public. The modules under this package are not.
"""

from nea_disco.data.datasets import coherence_dataset
from nea_disco.data.texts import learn_tokenizer, model_inputs

__all__ = ["coherence_dataset", "learn_tokenizer", "model_inputs"]
