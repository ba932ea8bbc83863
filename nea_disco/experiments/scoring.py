"""Training a scorer, from files to `scorer.h5`."""

from dataclasses import dataclass, field

import numpy as np

from nea_disco.config import DEFAULT_SEED, PathLike, ReportConfig, System
from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.findings import Figures
from nea_disco.experiments import outcome
from nea_disco.experiments.fingerprints import folds_record, job_record, layout_record, pool_record, system_record
from nea_disco.experiments.folds import Fold, folds_of_files, split_fold
from nea_disco.experiments.leaks import learned_by_taggers
from nea_disco.experiments.pooling import read_pooled
from nea_disco.experiments.run import Run
from nea_disco.experiments.scorer_training import ScorerTraining, is_tuned
from nea_disco.features.corpus import NO_ESSAYS
from nea_disco.io.essays import Layout
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.pool import Paths
from nea_disco.io.problems import Problems
from nea_disco.progress import log
from nea_disco.scoring.fitting import start
from nea_disco.scoring.fitting.scorer import note_attacks
from nea_disco.scoring.score_table import cuts_by_trait
from nea_disco.scoring.scored import ScoredEssays, Split, note_scales


@dataclass(frozen=True)
class ScorerJob:
    """What the user asks of `train-scorer`. With `folds`, the test essays are those of `fold`."""

    essays: Paths
    rubric: Rubric
    layout: Layout = field(default_factory=Layout)
    skip_bad_rows: bool = False
    dev: PathLike | None = None
    test: PathLike | None = None
    folds: PathLike | None = None
    fold: int | None = None
    report: ReportConfig = field(default_factory=ReportConfig)


def train_scorer(job: ScorerJob, system: System, run: Run, seed: int = DEFAULT_SEED) -> Figures:
    """Gives the report's figures. There are none on a worker that is not the chief, or if the run had finished."""
    start.check_one_start(system.encoder, system.embeddings)
    record = job_record("train-scorer", job, "dev", "test") | {"essays": pool_record(job.essays)}
    record |= {"folds": folds_record(job.folds), "layout": layout_record(job.layout)}
    record |= {**system_record(system), "seed": seed}
    if run.is_done(record, ["scorer.h5", "predictions.csv"] if job.test or job.folds else ["scorer.h5"]):
        return {}
    problems = Problems(job.skip_bad_rows)
    data, split = read_scored(job, system, problems, seed)
    cuts_by_trait(job.report.cuts, data.scales)
    training = ScorerTraining(system, data, split, seed=seed, run=run)
    start.note_licences([system])
    tunes = is_tuned(system, data)
    measured = outcome.Measured.of(data, split, problems, is_tuned=tunes, learned=learned_by_taggers([system]))
    training_essays = len(split.train if tunes else split.fitted)
    held_back = len(split.known) - training_essays
    development = f", with {held_back:,} for development" if held_back else ""
    log.info(f"{data.source}: training on {training_essays:,} essays{development}.")
    run.begin(record)
    run.note_left_out(problems)
    scorer = training.train("scorer", keeps_last_good=True).scorer.with_widening(system.recipe)
    note_attacks(scorer, system.recipe)
    figures = run.write(lambda: outcome.write_outcome(run, scorer, system.recipe, problems, measured, job.report))
    run.finish()
    return figures or {}


def read_scored(job: ScorerJob, system: System, problems: Problems, seed: int) -> tuple[ScoredEssays, Split]:
    if (job.folds is None) != (job.fold is None) or (job.folds and job.test):
        raise ConfigError("--folds and --fold go together, and take the place of --test.")
    data, pool, numbers = read_pooled(
        job.essays,
        job.rubric,
        job.layout,
        problems=problems,
        others=list(filter(None, (job.dev, job.test))),
        systems=[system],
        subgroups=job.report.subgroups,
    )
    dev, test = (numbers.pop(0) if path else NO_ESSAYS for path in (job.dev, job.test))
    fold = Fold("", np.arange(len(pool.ids)), dev, test)
    if job.folds:
        folds = {fold.name: fold for fold in folds_of_files(pool, job.folds, problems)}
        named = folds.get(str(job.fold))
        if named is None:
            others = ", ".join(folds)
            raise InputError(f"{job.folds}: no scored essay is in fold {job.fold}. The folds that have some: {others}.")
        fold = Fold("", named.known, dev, named.test) if job.dev else Fold("", named.train, named.dev, named.test)
    split = split_fold(data, fold, system.recipe, seed)
    note_scales(data, split.scales)
    return data, split
