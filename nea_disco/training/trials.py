"""Cross-validation's work: each system, at each point of its grid, on each split. A finished fit is never redone."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np

from nea_disco.config import Grid
from nea_disco.data.corpus import Ints
from nea_disco.progress import log
from nea_disco.training.outcome import Scores, baselines_of
from nea_disco.training.run import Run
from nea_disco.training.scored import ScoredEssays, Split, split_of
from nea_disco.training.scorer_losses import scoring_task
from nea_disco.training.scorer_setup import EncoderCache, build_trainer
from nea_disco.training.scorer_trainer import ScorerTrainer

# A finished fit's model and graphs refer to each other, and Python would be slow to free them by itself.
_FITS_BETWEEN_SWEEPS = 10


class Round(NamedTuple):
    """One split for all the systems. `size` is None where every scored essay is used."""

    size: int | None
    seed: int
    fold: str


@dataclass(frozen=True)
class Trial:
    """One fit. `dev` holds its raw development scores, and `test` its raw and scaled test scores."""

    round: Round
    system: str
    point: str
    epoch: int
    dev_loss: float
    dev: np.ndarray
    test: np.ndarray


class Trials:
    def __init__(
        self, data: ScoredEssays, systems: Mapping[str, Grid], splits: Mapping[Round, Split], run: Run
    ) -> None:
        self._data, self._systems, self._splits, self._run = data, systems, splits, run
        self._encoded: EncoderCache = {}
        self._baselines: dict[Round, Scores] = {}
        self.done: list[Trial] = []

    def run_all(self) -> None:
        for number, (own, split) in enumerate(self._splits.items(), 1):
            log.info(
                f"Split {number} of {len(self._splits)} ({self._where(own)}): "
                f"{len(split.train):,} training, {len(split.dev):,} development and {len(split.test):,} test essays."
            )
            kept = self._run.once(f"baselines, {self._where(own)}", partial(self._fit_baselines, split))
            self._baselines[own] = {name: np.array(scores) for name, scores in kept.items()}
            for system, grid in self._systems.items():
                for point in grid:
                    name = ", ".join(filter(None, (system, point, self._where(own))))
                    best, *scores = self._run.once(name, partial(self._fit, name, system, point, own))
                    self.done.append(Trial(own, system, point, best["epoch"], best["dev_loss"], *map(np.array, scores)))

    def _where(self, own: Round) -> str:
        several_seeds = len({other.seed for other in self._splits}) > 1
        return f"fold {own.fold}" + f", seed {own.seed}" * several_seeds + (f", {own.size} essays" if own.size else "")

    def _fit_baselines(self, split: Split) -> dict[str, Any]:
        return {name: scores.tolist() for name, scores in baselines_of(self._data, split).items()}

    def _fit(self, name: str, system_name: str, point: str, own: Round) -> list[Any]:
        system, split = self._systems[system_name][point], self._splits[own]
        if len(self.done) % _FITS_BETWEEN_SWEEPS == _FITS_BETWEEN_SWEEPS - 1:
            gc.collect()
        trainer = build_trainer(system, self._data, split, own.seed, self._run, self._encoded)
        task = replace(scoring_task(trainer, name, system.schedule.batch_size), save=None)
        best = trainer.train(task, system.schedule, self._run)
        return [best, trainer.held_out.tolist(), trainer.test_scores(split.test).tolist()]

    def chosen(self, own: Round, system: str) -> Trial:
        """The grid's point that did best on this split's development essays."""
        return min((one for one in self.done if (one.round, one.system) == (own, system)), key=lambda one: one.dev_loss)

    def rounds(self, size: int | None, seed: int | None = None) -> list[Round]:
        return [own for own in self._splits if own.size == size and seed in (None, own.seed)]

    def best_system(self) -> str:
        """By the development essays, so that no test score chooses it."""
        return min(self._systems, key=lambda name: sum(self.chosen(own, name).dev_loss for own in self.rounds(None)))

    def tested(self, rounds: Sequence[Round]) -> tuple[Ints, np.ndarray, Scores]:
        """The essays that these rounds test, in order, each one's fold, and every system's scores of them."""
        essays = np.concatenate([self._splits[own].test for own in rounds])
        folds = np.array([own.fold for own in rounds for _ in self._splits[own].test], object)
        parts = [{name: self.chosen(own, name).test for name in self._systems} | self._baselines[own] for own in rounds]
        order = np.argsort(essays)
        scores = {name: np.concatenate([part[name] for part in parts], axis=1)[:, order] for name in parts[0]}
        return essays[order], folds[order], scores

    def fitted_on_all(self, name: str, seed: int, by_test_folds: bool) -> ScorerTrainer:
        """No essay is held back, so the folds decide the grid's point, the number of epochs and the rescaling."""
        full = [one for one in self.done if one.system == name and one.round.size is None]
        point = min(self._systems[name], key=lambda point: sum(one.dev_loss for one in full if one.point == point))
        system, own = self._systems[name][point], [one for one in full if one.point == point]
        epochs, everything = median_high(one.epoch for one in own), np.arange(len(self._data.ids))
        how = f"up to epoch {epochs}" if epochs else "by ridge regression, as tuning helped few folds"
        log.info(f"Fitting {', '.join(filter(None, (name, point)))} on all {len(everything):,} essays, {how}.")
        split = split_of(self._data, everything, everything[:0], everything[:0])
        trainer = build_trainer(system, self._data, split, seed, self._run, self._encoded)
        task = scoring_task(trainer, f"{name} on all essays", system.schedule.batch_size)
        trainer.train(replace(task, most_epochs=epochs), system.schedule, self._run)
        pairs = [
            (self._splits[one.round].test, one.test[0]) if by_test_folds else (self._splits[one.round].dev, one.dev)
            for one in own
        ]
        trainer.rescale(*map(np.concatenate, zip(*pairs, strict=True)))
        return trainer
