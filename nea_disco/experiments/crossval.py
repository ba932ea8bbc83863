"""Cross-validation, from files to its table, predictions and report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product

import numpy as np

from nea_disco.config import DEFAULT_SEED, Grid, ReportConfig
from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.baselines import BASELINES
from nea_disco.evaluation.evidence import Evidence
from nea_disco.evaluation.findings import Figures, curve_points
from nea_disco.experiments.fingerprints import (
    fingerprint,
    folds_record,
    job_record,
    layout_record,
    pool_record,
    system_record,
)
from nea_disco.experiments.folds import Fold, folds_of_files, prompt_folds, random_folds, split_fold
from nea_disco.experiments.leaks import Leaks, leaks_of, learned_by_taggers
from nea_disco.experiments.outcome import (
    Columns,
    evidence_of,
    prediction_columns,
    provenance,
    rescaling_caveats,
    write_predictions,
)
from nea_disco.experiments.pooling import read_pooled
from nea_disco.experiments.run import Run
from nea_disco.experiments.trials import Round, Trials
from nea_disco.io.essays import Layout
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.output.files import write_bytes, write_json
from nea_disco.io.pool import Paths, Pool
from nea_disco.io.problems import Problems
from nea_disco.model_file.writing import model_bytes
from nea_disco.report.assembly import ReportContext, write_evaluation
from nea_disco.report.blocks import Cell, Section, Table
from nea_disco.scoring.fitting import start
from nea_disco.scoring.score_table import cuts_by_trait
from nea_disco.scoring.scored import ScoredEssays, note_scales

BY_PROMPT = "prompt"
_CURVE = "curve-predictions.csv"


@dataclass(frozen=True)
class CrossvalJob:
    """`folds` is their number, their file or folder, or `BY_PROMPT`. `curve` holds numbers of scored essays."""

    essays: Paths
    rubric: Rubric
    layout: Layout = field(default_factory=Layout)
    skip_bad_rows: bool = False
    folds: int | str = 5
    seeds: int = 1
    curve: Sequence[int] = ()
    lead: str | None = None
    fit_all: bool = False
    report: ReportConfig = field(default_factory=ReportConfig)


def crossval(
    job: CrossvalJob,
    systems: Mapping[str, Grid],
    run: Run,
    seed: int = DEFAULT_SEED,
    on_round: Callable[[int], None] = lambda number: None,
) -> Figures:
    """Gives the report's figures. There are none on a worker that is not the chief, or if the run had finished.

    `on_round` is told the number of each split as it begins, from 1. A fit to all the essays is one round more.
    """
    _check_names(job, systems)
    points = [system for grid in systems.values() for system in grid.values()]
    for system in points:
        start.check_one_start(system.encoder, system.embeddings)
    record = _record(job, systems, seed)
    optional = {"scorer.h5": job.fit_all, _CURVE: job.curve}
    if run.is_done(record, ["predictions.csv", *filter(optional.get, optional)]):
        return {}
    problems = Problems(job.skip_bad_rows)
    data, essays, _ = read_pooled(
        job.essays, job.rubric, job.layout, problems=problems, systems=points, subgroups=job.report.subgroups
    )
    folds = _folds(job, data, essays, problems, seed)
    seeds = [(seed + step) % 2**32 for step in range(job.seeds)]
    if job.curve and max(job.curve) > (most := min(len(fold.known) for fold in folds)):
        raise ConfigError(f"--curve {max(job.curve)}: a fold has only {most:,} essays to learn from. Give fewer.")
    # All the systems get the same development essays, as many as the first one's recipe takes.
    rounds = product((None, *job.curve), seeds, folds)
    recipe = points[0].recipe
    splits = {Round(size, seed, fold.name): split_fold(data, fold, recipe, seed, size) for size, seed, fold in rounds}
    for system in points:
        start.order_traits(system.recipe, job.rubric.names)
    cuts_by_trait(job.report.cuts, data.scales)
    note_scales(data, data.scales)
    licence = start.note_licences(points)
    leaks = leaks_of(data, [(fold.known, fold.test) for fold in folds], learned_by_taggers(points), problems)
    if len(leaks.trained_on) == sum(len(fold.test) for fold in folds):
        raise InputError(
            f"{data.source}: the scorer, or the tagger that it is built on, learned from the labels of every test "
            "essay, so none can test it. Give other essays, or train without that tagger."
        )

    run.begin(record)
    run.note_left_out(problems)
    trials = Trials(data, systems, splits, run)
    trials.run_all(on_round)
    lead = job.lead or trials.best_system()
    model = None
    if job.fit_all:
        on_round(len(splits) + 1)
        # A prompt that was left out is scored otherwise than it will be by a scorer that has seen it.
        model = trials.fitted_on_all(lead, seed, by_test_folds=job.folds != BY_PROMPT)
        content = model_bytes(model)
        run.write(lambda: write_bytes(run.staging / "scorer.h5", content))
    more = {"provenance": provenance(run, licence, model)}
    figures = run.write(lambda: _write_results(job, trials, folds, lead, problems=problems, leaks=leaks, figures=more))
    run.finish()
    return figures or {}


def _check_names(job: CrossvalJob, systems: Mapping[str, Grid]) -> None:
    taken = set(systems) & {*BASELINES, "baselines"}
    if taken:
        raise ConfigError(f'The name "{taken.pop()}" is kept for the baselines. Give the system another.')
    for flag, name, names in (("--against", job.report.against, [*systems, *BASELINES]), ("--lead", job.lead, systems)):
        if name is not None and name not in names:
            raise ConfigError(f'{flag} "{name}": no such system. Choose from: {", ".join(names)}.')


def _record(job: CrossvalJob, systems: Mapping[str, Grid], seed: int) -> dict[str, object]:
    folds = job.folds if isinstance(job.folds, int) or job.folds == BY_PROMPT else folds_record(job.folds)
    record = job_record("crossval", job) | {"essays": pool_record(job.essays)}
    record |= {"folds": folds, "layout": layout_record(job.layout)}
    # A grid's points share their files, and word vectors can be gigabytes.
    digest = cache(fingerprint)
    listed = [{"name": name, **system_record(point, digest)} for name in systems for point in systems[name].values()]
    return record | {"systems": listed, "seed": seed}


def _folds(job: CrossvalJob, data: ScoredEssays, essays: Pool, problems: Problems, seed: int) -> list[Fold]:
    if isinstance(job.folds, int):
        return random_folds(data, job.folds, seed)
    return prompt_folds(data, essays) if job.folds == BY_PROMPT else folds_of_files(essays, job.folds, problems)


def _write_results(
    job: CrossvalJob,
    trials: Trials,
    folds: Sequence[Fold],
    lead: str,
    problems: Problems,
    leaks: Leaks,
    figures: Figures,
) -> Figures:
    folder = trials.run.staging
    evidence, columns = _results_at(None, trials, lead, job.report, leaks)
    write_predictions(folder / "predictions.csv", columns)
    known = round(np.mean([len(fold.known) for fold in folds]))
    if job.curve:
        smaller = {size: _results_at(size, trials, lead, job.report, leaks) for size in job.curve}
        write_predictions(folder / _CURVE, [part for _, parts in smaller.values() for part in parts])
        by_size = smaller | {known: (evidence, columns)}
        figures["curve"] = [point for size, (at_size, _) in by_size.items() for point in curve_points(at_size, size)]
    title = f"Cross-validation of {', '.join(job.rubric.names)}"
    about = f"{len(evidence.ids):,} essays of {trials.data.name}, in {len(folds)} folds. "
    about += f"Each was scored by a model that had learned from about {known:,} others"
    about += f", and the figures are means over {job.seeds} seeds." if job.seeds > 1 else "."
    caveats = []
    if len(trials.systems) > 1 and not job.lead:
        caveats.append(f"The verdict is on {lead}, the system that did best on the development essays.")
    fewest = min(len(trial.dev) for trial in trials.done if trial.round.size is None)
    caveats += rescaling_caveats(next(iter(trials.systems[lead].values())).recipe, fewest)
    caveats += leaks.caveats
    context = ReportContext(title, about, problems, caveats, trials.run.history, figures, [_fits_section(trials)])
    found = write_evaluation(folder, evidence, context)
    write_json(folder / "metrics.json", found)
    return found


def _results_at(
    size: int | None, trials: Trials, lead: str, config: ReportConfig, leaks: Leaks
) -> tuple[Evidence, list[Columns]]:
    """The evidence for one number of scored essays, and each seed's predictions."""
    tested = [trials.tested(size, seed) for seed in trials.seeds]
    essays, folds, systems = tested[0]
    evidence = evidence_of(trials.data, essays, [scores for _, _, scores in tested], lead, config, leaks.trained_on)
    folds = folds[~np.isin(essays, leaks.trained_on)]
    parts = []
    suffixes = {name: f"_{name}" for name in systems}
    for number, seed in enumerate(trials.seeds):
        ids, *rest = prediction_columns(evidence, suffixes, number, trials.data.declared.column)
        sizes = [("scored_essays", np.full(len(folds), size))] if size else []
        parts.append([ids, ("fold", folds), ("seed", np.full(len(folds), seed)), *sizes, *rest])
    return evidence, parts


def _fits_section(trials: Trials) -> Section:
    rows: list[list[Cell]] = []
    for trial in trials.done:
        is_chosen = "yes" if trial is trials.chosen(trial.round, trial.system) else "no"
        where: list[Cell] = [trial.round.fold, str(trial.round.seed), trial.round.size or ""]
        rows.append([trial.system, *where, trial.point, trial.epoch, trial.dev_loss, is_chosen if trial.point else ""])
    header = ("System", "Fold", "Seed", "Scored essays", "Grid point", "Epoch", "Development loss", "Chosen")
    table = Table("fits", "Each fit", header, rows, folded=True).without_blank_columns()
    return Section("Fits", ["Each fold's development essays chose its epoch, and its point of any grid."], [table])
