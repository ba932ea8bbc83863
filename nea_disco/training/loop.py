"""The one training loop: a learning-rate schedule, early stopping and checkpoints."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nea_disco.backend import keras
from nea_disco.config import Schedule
from nea_disco.data.batching import Batches
from nea_disco.errors import TrainingError
from nea_disco.models.kernels.compilation import FASTEST_PRECISION
from nea_disco.models.recurrent import LSTMOptions, rules_out_cudnn, set_dropout, set_lstm_options
from nea_disco.progress import log, progress
from nea_disco.scoring.fitting.store import NOT_FINITE_ADVICE
from nea_disco.training.checkpoints import Checkpoint, Progress, TrainingRun
from nea_disco.training.updates import Loss, Updater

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
    average_from: if given, what is kept is not the best epoch's weights, but their mean from this epoch to the last.
    """

    name: str
    model: keras.Model
    batches: Callable[[int], Batches]
    loss: Loss
    validate: Callable[[int], dict[str, float]]
    save: Callable[[Path], None] | None
    may_keep_start: bool = False
    first_epoch: int = 1
    most_epochs: float = math.inf
    average_from: int | None = None


def learning_rate(schedule: Schedule, done: float) -> float:
    """The rate once the share `done` of all the epochs has run."""
    if not schedule.one_cycle:
        return schedule.learning_rate
    return schedule.learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def fit(task: Task, schedule: Schedule, run: TrainingRun) -> dict[str, float]:
    """Train, from the run's checkpoint if it has one. Leaves the best weights in the model and gives their figures."""
    precision = schedule.precision or FASTEST_PRECISION
    options = LSTMOptions(training_precision=precision, no_recurrent_dropout=schedule.no_recurrent_dropout)
    set_lstm_options(task.model, options)
    set_dropout(task.model.layers, schedule.dropout)
    if rules_out_cudnn(task.model):
        advice = "Leave it out with --no-recurrent-dropout, or train on the CPU by setting CUDA_VISIBLE_DEVICES=-1."
        log.warning(f"{task.name}: recurrent dropout rules out cuDNN, so the GPU will be slow. {advice}")
    return _Fit(task, schedule, run).to_the_end()


class _Fit:
    """An epoch's `number` is the one that users see; `state.epoch` always counts from 1."""

    def __init__(self, task: Task, schedule: Schedule, run: TrainingRun) -> None:
        self.task = task
        self.schedule = schedule
        self.run = run
        self.updater = Updater(task.model, task.loss, schedule, run.cluster.strategy)
        first = Checkpoint.unpacked(run.cluster.from_chief(lambda: self._first_checkpoint().packed()))
        self.state = first.progress
        self.best_weights = first.best_weights
        self.updater.restore(first.values)
        self.saved_at = time.monotonic()
        self.has_good_weights = bool(self.state.history or self.state.updates)

    def _first_checkpoint(self) -> Checkpoint:
        task = self.task
        history = []
        saved = self.run.load_checkpoint(task.name, [value.shape for value in self.updater.values()])
        if saved:
            log.info(f"{task.name}: resumed after {saved.progress.epoch - 1} epochs and {saved.progress.step} batches.")
            return saved
        if task.may_keep_start:
            history.append({"epoch": task.first_epoch - 1, **task.validate(task.first_epoch - 1)})
            self._report(history[0])
        return Checkpoint(Progress(history=history), self.updater.values(), task.model.get_weights())

    def to_the_end(self) -> dict[str, float]:
        while self.state.epoch <= min(self.schedule.epochs, self.task.most_epochs) and not self._out_of_patience():
            batches = self.task.batches(self.state.epoch)
            number = self.state.epoch - 1 + self.task.first_epoch
            if self.state.step < len(batches):
                self._train(batches, number)
            self._end_epoch(self.state.loss_sum / len(batches), number)
        self.run.record(self.task.name, self.state.history)
        self.task.model.set_weights(self.best_weights)
        kept = f"weights of epoch {self.state.best['epoch']}"
        averaged = self._averaged_epochs()
        if averaged:
            kept = f"mean weights of the last {averaged} epochs" if averaged > 1 else "last weights"
        log.info(f"{self.task.name}: keeping the {kept}.")
        return self.state.best

    def _train(self, batches: Batches, number: int) -> None:
        state = self.state
        parts = self.updater.parts(batches, skip=self.state.step)
        with _held_signals() as signals:
            for part in progress(parts, f"{self.task.name}, epoch {number}", len(batches) - state.step):
                done = (state.epoch - 1 + (state.step + 0.5) / len(batches)) / self.schedule.epochs
                loss = self.updater.update(part, learning_rate(self.schedule, done), state.updates + 1)
                self._check_finite(loss, number)
                state.loss_sum += loss
                state.step = state.step + 1
                state.updates = state.updates + 1
                if signals or time.monotonic() - self.saved_at > _CHECKPOINT_SECONDS:
                    self._checkpoint()
                    if signals:
                        break
        if signals:
            # The signal's own handler has let it pass.
            raise KeyboardInterrupt

    def _end_epoch(self, loss: float, number: int) -> None:
        row = {"epoch": number, "loss": loss, **self.run.cluster.told(lambda: self.task.validate(number))}
        self._check_finite(row.get("dev_loss", 0), number)
        self.state = Progress(self.state.epoch + 1, updates=self.state.updates, history=[*self.state.history, row])
        count = self._averaged_epochs()
        if count:
            pairs = zip(self.best_weights, self.task.model.get_weights(), strict=True)
            self.best_weights = [mean * (1 - 1 / count) + new / count for mean, new in pairs]
        elif self.state.best is row:
            self.best_weights = self.task.model.get_weights()
        self._checkpoint()
        self.run.record(self.task.name, self.state.history)
        self._report(row)

    def _averaged_epochs(self) -> int:
        return max(self.state.epoch - self.task.average_from, 0) if self.task.average_from else 0

    def _checkpoint(self) -> None:
        if not self.state.history:
            self.best_weights = self.task.model.get_weights()
        self.run.save_checkpoint(self.task.name, Checkpoint(self.state, self.updater.values(), self.best_weights))
        self.saved_at = time.monotonic()
        self.has_good_weights = True

    def _out_of_patience(self) -> bool:
        patience = self.schedule.patience
        history = self.state.history
        return bool(patience is not None and history and history[-1]["epoch"] - self.state.best["epoch"] >= patience)

    def _check_finite(self, loss: float, number: int) -> None:
        if math.isfinite(loss):
            return
        save = self.task.save
        kept = "This stage had no good model yet. " if save else ""
        if save and self.has_good_weights and all(math.isfinite(row.get("dev_loss", 0)) for row in self.state.history):
            self.task.model.set_weights(self.best_weights)
            kept = f"The last good model is kept as {self.run.keep_last_good(save)}. "
        place = f"{self.task.name}, epoch {number}"
        raise TrainingError(f"{place}: the loss became {loss}, so training stopped. {kept}{NOT_FINITE_ADVICE}")

    def _report(self, row: dict[str, float]) -> None:
        figures = ", ".join(f"{name} {value:.4f}" for name, value in row.items() if name != "epoch")
        if figures:
            log.info(f"{self.task.name}, epoch {row['epoch']}: {figures}")


@contextmanager
def _held_signals() -> Iterator[list[int]]:
    """Hold Ctrl-C and `kill` until the block ends, so that they cannot fall between an update and its count."""
    signals: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    held = [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    handlers = {number: signal.signal(number, lambda caught, _: signals.append(caught)) for number in held}
    try:
        yield signals
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if signals:
        signal.raise_signal(signals[0])
