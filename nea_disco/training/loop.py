"""The one training loop: a learning-rate schedule, early stopping and checkpoints."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nea_disco.backend import keras, tf
from nea_disco.config import Schedule
from nea_disco.data.batching import Batch, Batches
from nea_disco.errors import TrainingError
from nea_disco.models.recurrent import LSTMOptions, set_lstm_options
from nea_disco.progress import log, progress
from nea_disco.training.checkpoints import Checkpoint, Progress
from nea_disco.training.run import LAST_GOOD, Run
from nea_disco.training.updates import Updater

_CHECKPOINT_SECONDS = 180
_WARM_UP = 0.1


@dataclass(frozen=True)
class Task:
    """What one stage trains. The model must have been built in the scope of the run's strategy.

    batches: an epoch's batches, the same whenever it is asked for that epoch.
    loss: a batch's training loss, as a sum over its essays divided by the full batch size.
    validate: the development figures after the epoch of this number; the lowest "dev_loss" wins.
    save: writes the model, as it stands, to a file, if there is a use for it after a failure.
    may_keep_start: whether the starting weights compete with the trained ones.
    first_epoch: the number by which the first epoch goes. The starting weights have the one before it.
    most_epochs: where to stop, if before the schedule's end.
    """

    name: str
    model: keras.Model
    batches: Callable[[int], Batches]
    loss: Callable[[Batch], tf.Tensor]
    validate: Callable[[int], dict[str, float]]
    save: Callable[[Path], None] | None
    may_keep_start: bool = False
    first_epoch: int = 1
    most_epochs: float = math.inf


def learning_rate(schedule: Schedule, done: float) -> float:
    """The rate once the share `done` of all the epochs has run."""
    if not schedule.one_cycle:
        return schedule.learning_rate
    return schedule.learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def fit(task: Task, schedule: Schedule, run: Run) -> dict[str, float]:
    """Train, from the run's checkpoint if it has one. Leaves the best weights in the model and gives their figures."""
    set_lstm_options(task.model, LSTMOptions(schedule.dropout, training_precision=schedule.precision))
    return _Fit(task, schedule, run).to_the_end()


class _Fit:
    def __init__(self, task: Task, schedule: Schedule, run: Run) -> None:
        self._task, self._schedule, self._run = task, schedule, run
        self._updater = Updater(task.model, task.loss, schedule, run.cluster.strategy)
        first = Checkpoint.unpacked(run.cluster.from_chief(lambda: self._first_checkpoint().packed()))
        self._state, self._best_weights = first.progress, first.best_weights
        self._updater.restore(first.values)
        self._saved_at, self._has_good_weights = time.monotonic(), bool(self._state.history or self._state.updates)

    def _first_checkpoint(self) -> Checkpoint:
        task, values = self._task, self._updater.values
        if saved := self._run.load_checkpoint(task.name, [value.shape for value in values()]):
            log.info(f"{task.name}: resumed after {saved.progress.epoch - 1} epochs and {saved.progress.step} batches.")
            return saved
        history = [{"epoch": self._number(0), **task.validate(self._number(0))}] if task.may_keep_start else []
        for row in history:
            self._report(row)
        return Checkpoint(Progress(history=history), values(), task.model.get_weights())

    def to_the_end(self) -> dict[str, float]:
        while self._state.epoch <= min(self._schedule.epochs, self._task.most_epochs) and not self._out_of_patience():
            batches = self._task.batches(self._state.epoch)
            if self._state.step < len(batches):
                self._train(batches)
            self._end_epoch(self._state.loss_sum / len(batches))
        self._run.record(self._task.name, self._state.history)
        self._task.model.set_weights(self._best_weights)
        log.info(f"{self._task.name}: keeping the weights of epoch {self._state.best['epoch']}.")
        return self._state.best

    def _train(self, batches: Batches) -> None:
        state = self._state
        parts = self._updater.parts(batches, skip=state.step)
        label = f"{self._task.name}, epoch {self._number(state.epoch)}"
        with _held_signals() as signals:
            for part in progress(parts, label, len(batches) - state.step):
                done = (state.epoch - 1 + (state.step + 0.5) / len(batches)) / self._schedule.epochs
                loss = self._updater.update(part, learning_rate(self._schedule, done), state.updates + 1)
                state.loss_sum += self._finite(loss)
                state.step, state.updates = state.step + 1, state.updates + 1
                if signals or time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
                    self._checkpoint()
                    if signals:
                        break
        if signals:
            # The signal's own handler has let it pass.
            raise KeyboardInterrupt

    def _end_epoch(self, loss: float) -> None:
        state = self._state
        figures = self._run.cluster.told(lambda: self._task.validate(self._number(state.epoch)))
        row = {"epoch": self._number(state.epoch), "loss": loss, **figures}
        self._finite(row.get("dev_loss", 0))
        self._state = Progress(state.epoch + 1, updates=state.updates, history=[*state.history, row])
        if self._state.best is row:
            self._best_weights = self._task.model.get_weights()
        self._checkpoint()
        self._run.record(self._task.name, self._state.history)
        self._report(row)

    def _number(self, epochs: int) -> int:
        return epochs - 1 + self._task.first_epoch

    def _checkpoint(self) -> None:
        if not self._state.history:
            self._best_weights = self._task.model.get_weights()
        self._run.save_checkpoint(self._task.name, Checkpoint(self._state, self._updater.values(), self._best_weights))
        self._saved_at, self._has_good_weights = time.monotonic(), True

    def _out_of_patience(self) -> bool:
        patience, history = self._schedule.patience, self._state.history
        return bool(patience is not None and history and history[-1]["epoch"] - self._state.best["epoch"] >= patience)

    def _finite(self, loss: float) -> float:
        if math.isfinite(loss):
            return loss
        save = self._task.save
        kept = "This stage had no good model yet. " if save else ""
        if (
            save
            and self._has_good_weights
            and all(math.isfinite(row.get("dev_loss", 0)) for row in self._state.history)
        ):
            self._task.model.set_weights(self._best_weights)
            self._run.write(lambda: save(self._run.folder / LAST_GOOD))
            kept = f"The last good model is kept as {self._run.folder / LAST_GOOD}. "
        raise TrainingError(
            f"{self._task.name}, epoch {self._number(self._state.epoch)}: the loss became {loss}, so training stopped. "
            f"{kept}Check the word vectors and the starting encoder for huge values."
        )

    def _report(self, row: dict[str, float]) -> None:
        figures = ", ".join(f"{name} {value:.4f}" for name, value in row.items() if name != "epoch")
        if figures:
            log.info(f"{self._task.name}, epoch {row['epoch']}: {figures}")


@contextmanager
def _held_signals() -> Iterator[list[int]]:
    """Hold Ctrl-C and `kill` until the block ends, so that they cannot fall between an update and its count."""
    signals: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {
        number: signal.signal(number, lambda number, _: signals.append(number))
        for number in numbers
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield signals
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if signals:
        signal.raise_signal(signals[0])
