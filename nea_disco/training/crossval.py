"""Cross-validation, from files to its table, predictions and report."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from nea_disco.config import DEFAULT_SEED, Grid, PathLike, ReportConfig
from nea_disco.errors import ConfigError
from nea_disco.evaluation.baselines import BASELINES
from nea_disco.evaluation.evidence import Evidence
from nea_disco.evaluation.findings import Figures, curve_points
from nea_disco.io.encoders import read_encoder
from nea_disco.io.essays import Essays, Layout, read_essays
from nea_disco.io.files import write_json
from nea_disco.io.problems import Problems
from nea_disco.io.rubric import Rubric
from nea_disco.report.assembly import ReportContext, write_evaluation
from nea_disco.report.blocks import Cell, Section, Table
from nea_disco.training.adversarial import order_traits
from nea_disco.training.fingerprints import fingerprint, folds_record, layout_record, system_record
from nea_disco.training.folds import Fold, folds_of_files, prompt_folds, random_folds, split_fold
from nea_disco.training.outcome import Columns, evidence_of, prediction_columns, rescaling_caveats, write_predictions
from nea_disco.training.run import Run
from nea_disco.training.scored import ScoredEssays, note_scales, note_shared, scored_essays
from nea_disco.training.start import check_one_start, note_licence
from nea_disco.training.trials import Round, Trials

BY_PROMPT = "prompt"
_CURVE = "curve-predictions.csv"


@dataclass(frozen=True)
class CrossvalJob:
    """`folds` is their number, their file or folder, or `BY_PROMPT`. `curve` holds numbers of scored essays."""

    essays: PathLike
    rubric: Rubric
    layout: Layout = field(default_factory=Layout)
    skip_bad_rows: bool = False
    folds: int | str = 5
    seeds: int = 1
    curve: Sequence[int] = ()
    lead: str | None = None
    fit_all: bool = False
    report: ReportConfig = field(default_factory=ReportConfig)


def crossval(job: CrossvalJob, systems: Mapping[str, Grid], run: Run, seed: int = DEFAULT_SEED) -> Figures:
    """Gives the report's figures. There are none on a worker that is not the chief, or if the run had finished."""
    _check_systems(job, systems)
    record = _record(job, systems, seed)
    if run.is_done(record):
        return {}
    problems, points = Problems(job.skip_bad_rows), [system for grid in systems.values() for system in grid.values()]
    files = [read_essays(job.essays, job.layout)]
    data, (essays,), _ = scored_essays(files, job.rubric, problems, points, job.report.subgroups)
    folds, seeds = _folds(job, data, essays, problems, seed), [(seed + step) % 2**32 for step in range(job.seeds)]
    if job.curve and max(job.curve) > (most := min(len(fold.known) for fold in folds)):
        raise ConfigError(f"--curve {max(job.curve)}: a fold has only {most:,} essays to learn from. Give fewer.")
    # All the systems get the same development essays, as many as the first one's recipe takes.
    splits = {
        Round(size, own, fold.name): split_fold(data, fold, points[0].recipe, own, size)
        for size in (None, *job.curve)
        for own in seeds
        for fold in folds
    }
    for system in points:
        order_traits(system.recipe, job.rubric.names)
    note_scales(data, data.scales)
    for fold in folds:
        note_shared(data, fold.known, fold.test, f"fold {fold.name}")
    for path in dict.fromkeys(system.encoder for system in points if system.encoder):
        note_licence(read_encoder(path).licence)

    run.begin(record)
    run.note_left_out(problems)
    trials = Trials(data, systems, splits, run)
    trials.run_all()
    lead, found = job.lead or trials.best_system(), {}
    if job.fit_all:
        # A prompt that was left out is scored otherwise than it will be by a scorer that has seen it.
        trainer = trials.fitted_on_all(lead, seed, by_test_folds=job.folds != BY_PROMPT)
        run.write(lambda: trainer.save(run.folder / "scorer.h5"))
    results = _Results(job, data, trials, seeds, lead)
    run.write(lambda: found.update(results.write(run, folds, problems, systems)))
    run.finish(not_made=["scorer.h5"] * (not job.fit_all) + [_CURVE] * (not job.curve))
    return found


def _check_systems(job: CrossvalJob, systems: Mapping[str, Grid]) -> None:
    if taken := set(systems) & {*BASELINES, "baselines"}:
        raise ConfigError(f'The name "{taken.pop()}" is kept for the baselines. Give the system another.')
    for flag, name, names in (("--against", job.report.against, [*systems, *BASELINES]), ("--lead", job.lead, systems)):
        if name is not None and name not in names:
            raise ConfigError(f'{flag} "{name}": no such system. Choose from: {", ".join(names)}.')
    for grid in systems.values():
        for system in grid.values():
            check_one_start(system.encoder, system.embeddings)


def _record(job: CrossvalJob, systems: Mapping[str, Grid], seed: int) -> dict[str, object]:
    folds = job.folds if isinstance(job.folds, int) or job.folds == BY_PROMPT else folds_record(job.folds)
    inputs = {"essays": fingerprint(job.essays), "folds": folds, "layout": layout_record(job.layout)}
    # A grid's points share their files, and word vectors can be gigabytes.
    digest = cache(fingerprint)
    listed = [
        {"name": name, **system_record(system, digest)} for name, grid in systems.items() for system in grid.values()
    ]
    return {"command": "crossval", **asdict(job), **inputs, "systems": listed, "seed": seed}


def _folds(job: CrossvalJob, data: ScoredEssays, essays: Essays, problems: Problems, seed: int) -> list[Fold]:
    if isinstance(job.folds, int):
        return random_folds(data, job.folds, seed)
    return prompt_folds(data, essays) if job.folds == BY_PROMPT else folds_of_files(essays, job.folds, problems)


@dataclass(frozen=True)
class _Results:
    job: CrossvalJob
    data: ScoredEssays
    trials: Trials
    seeds: Sequence[int]
    lead: str

    def write(self, run: Run, folds: Sequence[Fold], problems: Problems, systems: Mapping[str, Grid]) -> Figures:
        evidence, columns = self._at(None)
        write_predictions(run.folder / "predictions.csv", columns)
        known, figures = round(np.mean([len(fold.known) for fold in folds])), {}
        if self.job.curve:
            smaller = {size: self._at(size) for size in self.job.curve}
            write_predictions(run.folder / _CURVE, [part for _, parts in smaller.values() for part in parts])
            points = {size: own for size, (own, _) in smaller.items()} | {known: evidence}
            figures["curve"] = [point for size, own in points.items() for point in curve_points(own, size)]
        about = (
            f"{len(evidence.ids):,} essays of {Path(self.data.source).name}, in {len(folds)} folds. Each was scored "
            f"by a model that had learned from about {known:,} others"
            + (f", and the figures are means over {len(self.seeds)} seeds." if len(self.seeds) > 1 else ".")
        )
        caveats = [f"The verdict is on {self.lead}, the system that did best on the development essays."]
        caveats *= len(systems) > 1 and not self.job.lead
        fewest = min(len(one.dev) for one in self.trials.done if one.round.size is None)
        caveats += rescaling_caveats(next(iter(systems[self.lead].values())).recipe.head, fewest)
        title = f"Cross-validation of {', '.join(self.job.rubric.names)}"
        context = ReportContext(
            title,
            about,
            problems,
            caveats,
            run.history,
            figures,
            [self._fits()],
        )
        found = write_evaluation(run.folder, evidence, context)
        write_json(run.folder / "metrics.json", found)
        return found

    def _at(self, size: int | None) -> tuple[Evidence, list[Columns]]:
        """The evidence for one number of scored essays, and each seed's predictions."""
        tested = [self.trials.tested(self.trials.rounds(size, seed)) for seed in self.seeds]
        essays, folds, scores = tested[0]
        evidence = evidence_of(self.data, essays, [own[2] for own in tested], self.lead, self.job.report)
        parts = []
        for number, seed in enumerate(self.seeds):
            ids, *rest = prediction_columns(
                evidence, {name: f"_{name}" for name in scores}, number, self.data.declared.column
            )
            constants = {"seed": seed} | ({"scored_essays": size} if size else {})
            parts.append(
                [
                    ids,
                    ("fold", folds),
                    *((name, np.full(len(essays), value)) for name, value in constants.items()),
                    *rest,
                ]
            )
        return evidence, parts

    def _fits(self) -> Section:
        rows: list[list[Cell]] = []
        for one in self.trials.done:
            is_chosen = "yes" if one is self.trials.chosen(one.round, one.system) else "no"
            where: list[Cell] = [one.round.fold, str(one.round.seed), one.round.size or ""]
            rows.append([one.system, *where, one.point, one.epoch, one.dev_loss, is_chosen if one.point else ""])
        header = ("System", "Fold", "Seed", "Scored essays", "Grid point", "Epoch", "Development loss", "Chosen")
        table = Table("fits", "Each fit", header, rows, folded=True).without_blank_columns()
        return Section("Fits", ["Each fold's development essays chose its epoch, and its point of any grid."], [table])
