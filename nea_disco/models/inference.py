"""Running a model over batches, without dropout."""

from collections.abc import Callable, Iterator

import numpy as np

from nea_disco.backend import tf
from nea_disco.data.batching import Batch, Batches
from nea_disco.progress import progress


class Inference:
    """A function of one batch, traced once for batches of any size and length."""

    def __init__(self, function: Callable[[Batch], tf.Tensor], label: str) -> None:
        self._function, self._label = function, label
        self._traced: Callable[[Batch], tf.Tensor] | None = None

    def each(self, batches: Batches) -> Iterator[np.ndarray]:
        for batch in progress(batches, self._label, len(batches)):
            if self._traced is None:
                spec = {name: tf.TensorSpec([None] * value.ndim, value.dtype) for name, value in batch.items()}
                self._traced = tf.function(self._function, autograph=False).get_concrete_function(spec)
            yield self._traced(batch).numpy()

    def rows(self, batches: Batches) -> np.ndarray:
        """One row an essay, in the order of the essays' numbers."""
        return np.concatenate(list(self.each(batches)))[np.argsort(np.concatenate(batches.plan))]
