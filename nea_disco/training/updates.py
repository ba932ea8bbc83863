"""One update of a model's weights, on any number of devices."""

from collections.abc import Callable, Iterable

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.config import Schedule
from nea_disco.data.batching import Batch, Batches
from nea_disco.training.optimizers import OPTIMIZERS, rates_at

# A device's part of a batch, and its weight: 0 for the stand-in that a device gets when a batch does not go round.
Part = tuple[Batch, tf.Tensor]


class Updater:
    """An optimizer on the gradient of a whole batch, clipped by its norm.

    Keras's optimizer would clip each device's gradient before summing them, and so depend on the number of devices.
    """

    def __init__(
        self,
        model: keras.Model,
        loss: Callable[[Batch], tf.Tensor],
        schedule: Schedule,
        strategy: tf.distribute.Strategy,
    ) -> None:
        self._loss, self._clip_norm, self._strategy = loss, schedule.clip_norm, strategy
        slots, self._apply = OPTIMIZERS[schedule.optimizer]
        self._weights = [weight.value for weight in model.trainable_variables]
        with strategy.scope():
            self._slots = [[tf.Variable(tf.zeros(weight.shape)) for _ in range(slots)] for weight in self._weights]
        self._variables = [*model.variables, *(slot for own in self._slots for slot in own)]
        self._traced: Callable[[Part, tf.Tensor], tf.Tensor] | None = None

    def values(self) -> list[np.ndarray]:
        """All that later updates depend on: the model's weights and seeds, and the optimizer's state."""
        return [variable.numpy() for variable in self._variables]

    def restore(self, values: Iterable[np.ndarray]) -> None:
        for variable, value in zip(self._variables, values, strict=True):
            variable.assign(value)

    def parts(self, batches: Batches, skip: int) -> Iterable[Part]:
        """The batches after the first `skip`. This worker loads only the essays that its own devices get."""

        def dataset(context: tf.distribute.InputContext) -> tf.data.Dataset:
            devices = context.num_replicas_in_sync
            own = np.split(np.arange(devices), context.num_input_pipelines)[context.input_pipeline_id]
            shares = [(essays, essays[device::devices]) for essays in batches.plan[skip:] for device in own]
            plan = [share if len(share) else essays[-1:] for essays, share in shares]
            weights = tf.data.Dataset.from_tensor_slices(np.array([len(share) > 0 for _, share in shares], np.float32))
            return tf.data.Dataset.zip(Batches(plan, batches.per_essay, batches.load).dataset(), weights)

        parts = self._strategy.distribute_datasets_from_function(dataset)
        # Traced once, for batches of any size and length.
        if self._traced is None:
            step = tf.function(self._step, autograph=False)
            self._traced = step.get_concrete_function(parts.element_spec, tf.TensorSpec([3]))
        return parts  # type: ignore[no-any-return]

    def update(self, part: Part, learning_rate: float, number: int) -> float:
        """Make the update of this `number`, counted from 1. Gives the loss, or NaN if the gradient was not finite."""
        assert self._traced is not None
        return float(self._traced(part, rates_at(learning_rate, number)))

    def _step(self, part: Part, rates: tf.Tensor) -> tf.Tensor:
        return self._strategy.experimental_local_results(self._strategy.run(self._on_device, (*part, rates)))[0]

    def _on_device(self, batch: Batch, weight: tf.Tensor, rates: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = weight * self._loss(batch)
        # An embedding's gradient comes as slices with repeated rows, whose norm is not the gradient's.
        gradients = tape.gradient(loss, self._weights, unconnected_gradients=tf.UnconnectedGradients.ZERO)
        gradients = [tf.convert_to_tensor(gradient) for gradient in gradients]
        loss, *gradients = tf.distribute.get_replica_context().all_reduce("SUM", [loss, *gradients])
        gradients, norm = tf.clip_by_global_norm(gradients, self._clip_norm)
        for variable, slots, gradient in zip(self._weights, self._slots, gradients, strict=True):
            self._apply(variable.handle, [slot.handle for slot in slots], gradient, rates)
        return tf.where(tf.math.is_finite(norm), loss, np.nan)
