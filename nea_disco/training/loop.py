"""The one training loop: Adam, a learning-rate schedule, early stopping and checkpoints."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from nea_disco.backend import keras, tf
from nea_disco.errors import NeaDiscoError
from nea_disco.models.layers import Tuning, tune_recurrent
from nea_disco.pipelines.batches import Batch, Batches
from nea_disco.progress import log, progress
from nea_disco.settings import Schedule
from nea_disco.training.run import Run

_CHECKPOINT_SECONDS = 180
_WARM_UP = 0.1


@dataclass(frozen=True)
class Task:
    """What one stage trains.

    batches: an epoch's batches, the same whenever it is asked for that epoch.
    loss: a batch's training loss, as a sum over its essays divided by the full batch size.
    validate: the development figures; the lowest "dev_loss" wins.
    may_keep_start: whether the starting weights compete with the trained ones.
    """

    name: str
    model: keras.Model
    batches: Callable[[int], Batches]
    loss: Callable[[Batch], tf.Tensor]
    validate: Callable[[], dict[str, float]]
    may_keep_start: bool = False


@dataclass
class _State:
    epoch: int = 1
    step: int = 0
    loss_sum: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)

    @property
    def best(self) -> dict[str, float]:
        return min(self.history, key=lambda row: row["dev_loss"])


def learning_rate(schedule: Schedule, done: float) -> float:
    """The rate once the share `done` of all the epochs has run."""
    if not schedule.one_cycle:
        return schedule.learning_rate
    return schedule.learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def fit(task: Task, schedule: Schedule, run: Run) -> dict[str, float]:
    """Train, from the run's checkpoint if it has one. Leaves the best weights in the model and gives their figures."""
    tune_recurrent(task.model, Tuning(schedule.dropout, training_precision=schedule.precision))
    optimizer = keras.optimizers.Adam(schedule.learning_rate, global_clipnorm=schedule.clip_norm)
    optimizer.build(task.model.trainable_variables)
    variables = [*task.model.weights, *optimizer.variables]
    state, best_weights = _State(), task.model.get_weights()

    def checkpoint() -> None:
        run.save_checkpoint(task.name, asdict(state), [*(variable.numpy() for variable in variables), *best_weights])

    if saved := run.load_checkpoint(task.name):
        state, best_weights = _State(**saved[0]), saved[1][len(variables) :]
        for variable, value in zip(variables, saved[1], strict=False):
            variable.assign(value)
        log.info(f"{task.name}: resumed after {state.epoch - 1} epochs and {state.step} batches.")
    elif task.may_keep_start:
        state.history.append({"epoch": 0, **task.validate()})
        _report(task, state.history[-1])

    step = None
    while state.epoch <= schedule.epochs and not _out_of_patience(state, schedule):
        batches = task.batches(state.epoch)
        dataset = batches.dataset(skip=state.step)
        step = step or _step_function(task, optimizer, dataset.element_spec)
        saved_at = time.monotonic()
        for batch in progress(dataset, f"{task.name}, epoch {state.epoch}", len(batches) - state.step):
            done = (state.epoch - 1 + (state.step + 0.5) / len(batches)) / schedule.epochs
            optimizer.learning_rate = learning_rate(schedule, done)
            state.loss_sum += _finite(float(step(batch)), task, state)
            state.step += 1
            if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                checkpoint()
                saved_at = time.monotonic()
        row = {"epoch": state.epoch, "loss": state.loss_sum / len(batches), **task.validate()}
        _finite(row["dev_loss"], task, state)
        state = _State(state.epoch + 1, history=[*state.history, row])
        if state.best is row:
            best_weights = task.model.get_weights()
        checkpoint()
        run.record(task.name, state.history)
        _report(task, row)

    run.record(task.name, state.history)
    task.model.set_weights(best_weights)
    log.info(f"{task.name}: keeping the weights of epoch {state.best['epoch']}.")
    return state.best


def _step_function(task: Task, optimizer: keras.optimizers.Optimizer, spec: Batch) -> Callable[[Batch], tf.Tensor]:
    """One update, traced once for batches of any size and length."""
    strategy = tf.distribute.get_strategy()
    weights = task.model.trainable_variables

    def update(batch: Batch) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = task.loss(batch)
        # An embedding's gradient comes as slices with repeated rows, whose norm is not the gradient's.
        optimizer.apply([tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, weights)], weights)
        return loss

    def step(batch: Batch) -> tf.Tensor:
        return strategy.reduce("SUM", strategy.run(update, (batch,)), axis=None)

    compiled: Callable[[Batch], tf.Tensor] = tf.function(step, input_signature=[spec], autograph=False)
    return compiled


def _out_of_patience(state: _State, schedule: Schedule) -> bool:
    if schedule.patience is None or not state.history:
        return False
    return state.history[-1]["epoch"] - state.best["epoch"] >= schedule.patience


def _finite(loss: float, task: Task, state: _State) -> float:
    if not math.isfinite(loss):
        raise NeaDiscoError(
            f"{task.name}, epoch {state.epoch}: the loss became {loss}, so training stopped. "
            "Check the word vectors and the starting encoder for huge values."
        )
    return loss


def _report(task: Task, row: dict[str, float]) -> None:
    figures = ", ".join(f"{name} {value:.4f}" for name, value in row.items() if name != "epoch")
    log.info(f"{task.name}, epoch {row['epoch']}: {figures}")
