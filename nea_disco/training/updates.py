"""One update of a model's weights, on any number of devices."""

from collections.abc import Callable, Iterable

import numpy as np

from nea_disco.backend import building, keras, tf
from nea_disco.config import Schedule
from nea_disco.data.batching import Batch, Batches

# A device's part of a batch, and its weight: 0 for the stand-in that a device gets when a batch does not go round.
Part = tuple[Batch, tf.Tensor]
Loss = Callable[[Batch], tf.Tensor]


class Updater:
    """A Keras optimizer on the gradient of a whole batch, clipped by its norm.

    Its own `apply` would clip each device's gradient before summing them, and so depend on the number of devices.
    """

    def __init__(self, model: keras.Model, loss: Loss, schedule: Schedule, strategy: tf.distribute.Strategy) -> None:
        self._loss = loss
        self._clip_norm = schedule.clip_norm
        self._strategy = strategy
        self._weights = model.trainable_variables
        name = schedule.optimizer
        constants = {"epsilon": schedule.epsilon} if schedule.epsilon else {}
        # As in NEA.
        constants |= {"initial_accumulator_value": 0} if name == "adagrad" else {}
        with building(), strategy.scope():
            self._optimizer = keras.optimizers.get({"class_name": name, "config": constants})
            counters = len(self._optimizer.variables)
            self._optimizer.build(self._weights)
        self._variables = [*model.variables, *self._optimizer.variables[counters:]]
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
            local = np.split(np.arange(devices), context.num_input_pipelines)[context.input_pipeline_id]
            shares = [(essays, essays[device::devices]) for essays in batches.plan[skip:] for device in local]
            plan = [share if len(share) else essays[-1:] for essays, share in shares]
            weights = tf.data.Dataset.from_tensor_slices(np.array([len(share) > 0 for _, share in shares], np.float32))
            return tf.data.Dataset.zip(Batches(plan, batches.per_essay, batches.load).dataset(), weights)

        parts = self._strategy.distribute_datasets_from_function(dataset)
        # Traced once, for batches of any size and length.
        if self._traced is None:
            step = tf.function(self._step, autograph=False)
            self._traced = step.get_concrete_function(parts.element_spec, tf.TensorSpec([]))
        return parts  # type: ignore[no-any-return]

    def update(self, part: Part, learning_rate: float, number: int) -> float:
        """Make the update of this `number`, counted from 1. Gives the loss, or NaN if the gradient was not finite."""
        assert self._traced is not None
        self._optimizer.iterations.assign(number - 1)
        return float(self._traced(part, tf.constant(learning_rate, tf.float32)))

    def _step(self, part: Part, rate: tf.Tensor) -> tf.Tensor:
        return self._strategy.experimental_local_results(self._strategy.run(self._on_device, (*part, rate)))[0]

    def _on_device(self, batch: Batch, weight: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = weight * self._loss(batch)
        # An embedding's gradient comes as slices with repeated rows, whose norm is not the gradient's.
        gradients = tape.gradient(loss, [weight.value for weight in self._weights], unconnected_gradients="zero")
        gradients = [tf.convert_to_tensor(gradient) for gradient in gradients]
        loss, *gradients = tf.distribute.get_replica_context().all_reduce("SUM", [loss, *gradients])
        gradients, norm = tf.clip_by_global_norm(gradients, self._clip_norm)
        for variable, gradient in zip(self._weights, gradients, strict=True):
            self._optimizer.update_step(gradient, variable, rate)
        return tf.where(tf.math.is_finite(norm), loss, np.nan)
