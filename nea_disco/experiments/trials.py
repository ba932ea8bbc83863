"""Cross-validation's work: each system, at each point of its grid, on each split. A finished fit is never redone."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np

from nea_disco.config import Grid, System
from nea_disco.experiments.outcome import Scores, baselines_of
from nea_disco.experiments.run import Run
from nea_disco.experiments.scorer_training import ScorerTraining, is_tuned
from nea_disco.features.corpus import NO_ESSAYS, Ints
from nea_disco.model_file.contents import ModelFile
from nea_disco.progress import log
from nea_disco.scoring.fitting.scorer import calibrated, note_attacks
from nea_disco.scoring.fitting.start import SharedStarts
from nea_disco.scoring.fitting.store import SharedStores
from nea_disco.scoring.scored import ScoredEssays, Split, split_of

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
    def __init__(self, data: ScoredEssays, systems: Mapping[str, Grid], splits: dict[Round, Split], run: Run) -> None:
        self.data = data
        self.systems = systems
        self.splits = splits
        self.run = run
        self.seeds = list(dict.fromkeys(round_.seed for round_ in splits))
        self.done: list[Trial] = []
        self._stores = SharedStores(data)
        self._starts = SharedStarts()
        self._baselines: dict[Round, Scores] = {}

    def run_all(self, on_round: Callable[[int], None] = lambda number: None) -> None:
        for number, (round_, split) in enumerate(self.splits.items(), 1):
            on_round(number)
            where = f"fold {round_.fold}" + f", seed {round_.seed}" * (len(self.seeds) > 1)
            where += f", {round_.size} essays" if round_.size else ""
            sizes = f"{len(split.train):,} training, {len(split.dev):,} development and {len(split.test):,} test essays"
            log.info(f"Split {number} of {len(self.splits)} ({where}): {sizes}.")
            kept = self.run.once(f"baselines, {where}", partial(self._fit_baselines, split))
            self._baselines[round_] = {name: np.array(scores) for name, scores in kept.items()}
            for system, grid in self.systems.items():
                for point in grid:
                    name = ", ".join(filter(None, (system, point, where)))
                    fit = self.run.once(name, partial(self._fit, name, grid[point], split, round_.seed))
                    trial = Trial(
                        round=round_,
                        system=system,
                        point=point,
                        epoch=fit["epoch"],
                        dev_loss=fit["dev_loss"],
                        dev=np.array(fit["dev"]),
                        test=np.array(fit["test"]),
                    )
                    self.done.append(trial)

    def _fit_baselines(self, split: Split) -> dict[str, Any]:
        return {name: scores.tolist() for name, scores in baselines_of(self.data, split).items()}

    def _training(self, system: System, split: Split, seed: int) -> ScorerTraining:
        return ScorerTraining(
            system, self.data, split, seed=seed, run=self.run, stores=self._stores, starts=self._starts
        )

    def _fit(self, name: str, system: System, split: Split, seed: int) -> dict[str, Any]:
        if len(self.done) % _FITS_BETWEEN_SWEEPS == _FITS_BETWEEN_SWEEPS - 1:
            gc.collect()
        scorer, epoch, dev_loss = self._training(system, split, seed).train(name)
        dev = scorer.held_out[split.dev].tolist()
        return {"epoch": epoch, "dev_loss": dev_loss, "dev": dev, "test": scorer.test_scores(split.test).tolist()}

    def chosen(self, round_: Round, system: str) -> Trial:
        """The grid's point that did best on this split's development essays."""
        candidates = (trial for trial in self.done if (trial.round, trial.system) == (round_, system))
        return min(candidates, key=lambda trial: trial.dev_loss)

    def best_system(self) -> str:
        """By the development essays, so that no test score chooses it."""
        rounds = [round_ for round_ in self.splits if round_.size is None]
        return min(self.systems, key=lambda name: sum(self.chosen(round_, name).dev_loss for round_ in rounds))

    def tested(self, size: int | None, seed: int) -> tuple[Ints, np.ndarray, Scores]:
        """The essays that the rounds of this size and seed test, in order, each one's fold, and all scores of them."""
        rounds = [round_ for round_ in self.splits if (round_.size, round_.seed) == (size, seed)]
        essays = np.concatenate([self.splits[round_].test for round_ in rounds])
        order = np.argsort(essays)
        folds = np.array([round_.fold for round_ in rounds for _ in self.splits[round_].test], object)
        parts = [{name: self.chosen(at, name).test for name in self.systems} | self._baselines[at] for at in rounds]
        scores = {name: np.concatenate([part[name] for part in parts], axis=1)[:, order] for name in parts[0]}
        return essays[order], folds[order], scores

    def fitted_on_all(self, name: str, seed: int, by_test_folds: bool) -> ModelFile:
        """No essay is held back, so the folds decide the grid's point, and a tuned one's epochs and calibration."""
        full = [trial for trial in self.done if trial.system == name and trial.round.size is None]
        point = min(self.systems[name], key=lambda point: sum(trial.dev_loss for trial in full if trial.point == point))
        system = self.systems[name][point]
        trials = [trial for trial in full if trial.point == point]
        epochs = median_high(trial.epoch for trial in trials)
        everything = np.arange(len(self.data.ids))
        how = f", up to epoch {epochs}" if epochs else ""
        log.info(f"Fitting {', '.join(filter(None, (name, point)))} on all {len(everything):,} essays{how}.")
        split = split_of(self.data, everything, NO_ESSAYS, NO_ESSAYS)
        training = self._training(system, split, seed)
        scorer = training.train(f"{name} on all essays", most_epochs=epochs, keeps_last_good=True).scorer
        note_attacks(scorer, system.recipe)
        model = scorer.with_widening(system.recipe).model
        if not is_tuned(system, self.data):
            return model
        splits = [self.splits[trial.round] for trial in trials]
        essays = np.concatenate([split.test if by_test_folds else split.dev for split in splits])
        held_out = np.concatenate([trial.test[0] if by_test_folds else trial.dev for trial in trials])
        return calibrated(model, self.data, essays, held_out)
