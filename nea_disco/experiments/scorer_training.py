"""Training one system on one split. TensorFlow is loaded only if something is to be tuned."""

import math
from dataclasses import replace
from typing import NamedTuple

from nea_disco.config import System
from nea_disco.experiments.run import Run
from nea_disco.scoring.fitting.scorer import FittedScorer, dev_figures, fit_scorer
from nea_disco.scoring.fitting.start import SharedStarts, order_traits
from nea_disco.scoring.fitting.store import SharedStores
from nea_disco.scoring.scored import ScoredEssays, Split


class Trained(NamedTuple):
    """`epoch` is the one that was kept, or 0 if nothing was tuned. Without development essays, `dev_loss` is NaN."""

    scorer: FittedScorer
    epoch: int
    dev_loss: float


def is_tuned(system: System, data: ScoredEssays) -> bool:
    return system.is_tuned or data.families is not None


class ScorerTraining:
    """Making one reads the system's files and checks its order traits, so that any fault shows before the run begins.

    Trainings on the same essays should share their `stores` and `starts`.
    """

    def __init__(
        self,
        system: System,
        data: ScoredEssays,
        split: Split,
        *,
        seed: int,
        run: Run,
        stores: SharedStores | None = None,
        starts: SharedStarts | None = None,
    ) -> None:
        self._system = system
        self._data = data
        self._split = split
        self._run = run
        self._stores = stores or SharedStores(data)
        self._start = (starts or SharedStarts()).of(system)
        order_traits(system.recipe, split.scales.traits)
        self._trainer = None
        if is_tuned(system, data):
            from nea_disco.training.start import build_trainer

            self._trainer = build_trainer(self._start, data, split, seed=seed, run=run, stores=self._stores)

    def train(self, name: str, most_epochs: float = math.inf, keeps_last_good: bool = False) -> Trained:
        """One that `keeps_last_good` saves its best model so far in the run's folder, should the tuning fail."""
        system = self._system
        data = self._data
        split = self._split
        tuning = None
        if self._trainer:
            task = self._trainer.task(name, system.schedule.batch_size)
            task = replace(task, most_epochs=most_epochs, save=task.save if keeps_last_good else None)
            tuning = self._trainer.train(task, system.schedule, self._run)
            model, store = self._trainer.tuned()
        else:
            assert self._start.encoder is not None
            model = self._start.scorer_on(self._start.encoder, data, split)
            store = self._stores.of(model)
        scorer = fit_scorer(model, data, split, config=system.recipe, store=store, tuning=tuning)
        figures = dev_figures(data, split, scorer.held_out[split.dev]) if len(split.dev) else {}
        if tuning is None:
            self._run.record(name, [{"epoch": 0, **figures}])
            return Trained(scorer, epoch=0, dev_loss=figures.get("dev_loss", math.nan))
        if data.families is not None:
            # Ranks are judged by the ranking loss.
            figures = tuning.best
        return Trained(scorer, epoch=int(tuning.best["epoch"]), dev_loss=figures.get("dev_loss", math.nan))
