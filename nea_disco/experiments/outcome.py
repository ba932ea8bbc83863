"""From a run's predictions to its evidence, its `predictions.csv` and its report."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nea_disco import __version__
from nea_disco.config import OUR_SYSTEM, ReportConfig, ScorerConfig
from nea_disco.evaluation.baselines import STRONGEST, baseline_scores
from nea_disco.evaluation.evidence import Evidence, Predictions, TraitScores
from nea_disco.evaluation.findings import Figures
from nea_disco.experiments.leaks import Leaks, leaks_of
from nea_disco.experiments.run import Run
from nea_disco.features.corpus import NO_ESSAYS, Ints
from nea_disco.features.words import word_counts
from nea_disco.io.output import files, writing
from nea_disco.io.problems import Problems
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.writing import model_bytes
from nea_disco.progress import log
from nea_disco.report.assembly import ReportContext, write_evaluation
from nea_disco.scoring.calibration.rescaling import as_score_type, fitted_rescaling
from nea_disco.scoring.fitting.scorer import FittedScorer
from nea_disco.scoring.score_table import cuts_by_trait
from nea_disco.scoring.scored import ScoredEssays, Split

_STEADY_RESCALING = 100
_NO_TEST_ESSAYS = (
    "No test essays were given. These figures come from essays that also helped to choose the scorer's settings, so "
    "they may be too good. For a fair test, give --test or run crossval."
)

# By system: the raw scores and the scaled ones, as one array of (2, essays, traits).
Scores = dict[str, np.ndarray]
Columns = list[tuple[str, np.ndarray]]


def baselines_of(data: ScoredEssays, split: Split) -> Scores:
    """For the test essays. Each learns from the essays that our own fit does, and is rescaled on held-out ones."""
    held_out = np.r_[split.train, split.dev] if split.has_few_dev else split.dev
    targets = split.scales.to_unit(data.scores, data.groups)
    essays = np.r_[held_out, split.test]
    found = {}
    predicted = baseline_scores(
        data.texts,
        data.corpus,
        targets,
        data.groups,
        train=split.train,
        dev=split.dev,
        test=essays,
        clusters=data.clusters,
        fits_dev=split.fits_dev,
    )
    for name, values in predicted.items():
        known, raw = np.split(split.scales.from_unit(values, data.groups[essays]), [len(held_out)])
        rescaling = fitted_rescaling(split.scales, data.groups[held_out], data.scores[held_out], known)
        found[name] = np.stack([raw, as_score_type("scaled", raw, data.groups[split.test], split.scales, rescaling)])
    return found


def rescaling_caveats(recipe: ScorerConfig, dev_essays: int) -> list[str]:
    said = f"Scaled scores are fitted to as few as {dev_essays} essays, which adds an error that no interval shows."
    return [said] if recipe.trained_head and dev_essays < _STEADY_RESCALING else []


def evidence_of(
    data: ScoredEssays,
    essays: Ints,
    seeds: list[Scores],
    lead: str,
    config: ReportConfig,
    trained_on: Ints = NO_ESSAYS,
    is_held_out: bool = True,
) -> Evidence:
    """Each seed has the scores of these `essays`. Those that a scorer was `trained_on` are left out.

    Their scaled scores count as refitted unless the rescaling `is_held_out`.
    """
    is_fair = ~np.isin(essays, trained_on)
    essays = essays[is_fair]
    stacked = {name: np.stack([scores[name][:, is_fair] for scores in seeds], axis=1) for name in seeds[0]}
    traits = []
    for at, (trait, scales) in enumerate(data.scales.by_trait.items()):
        systems = {
            name: Predictions(raw[..., at], scaled[..., at], is_held_out) for name, (raw, scaled) in stacked.items()
        }
        names = data.raters[at]
        raters = None if names is None else names[essays]
        traits.append(TraitScores(trait, scales, data.scores[essays, at], data.ratings[at][essays], systems, raters))
    return Evidence(
        ids=[data.ids[essay] for essay in essays],
        texts=[data.texts[essay] for essay in essays] if config.includes_essays else None,
        words=word_counts(data.corpus)[essays],
        groups=data.groups[essays],
        traits=traits,
        lead=lead,
        against=config.against or (STRONGEST if STRONGEST in stacked else None),
        score_type=config.score_type,
        subgroups={name: cells[essays] for name, cells in data.subgroups.items()},
        families=None if data.families is None else data.families[essays],
        flagged=data.flagged[essays],
        cuts=cuts_by_trait(config.cuts, data.scales),
        prompts=None if data.prompt_labels is None else data.prompt_labels[essays],
        clusters=data.clusters[essays],
        trained_on=int(np.sum(~is_fair)),
    )


def prediction_columns(evidence: Evidence, systems: Mapping[str, str], seed: int, scale_column: str | None) -> Columns:
    """`systems` gives what follows the trait in each system's columns."""
    columns = [("essay_id", np.array(evidence.ids, object))]
    for trait in evidence.traits:
        for system, suffix in systems.items():
            name = trait.name + suffix
            predictions = trait.systems[system]
            columns += [(name, predictions.raw[seed]), (f"{name}_scaled", predictions.scaled[seed])]
            scale = next(iter(trait.scales.values()))
            if scale.levels:
                columns.append((f"{name}_level", np.array(list(map(scale.level, predictions.scaled[seed])), object)))
        columns.append((f"{trait.name}_human", trait.human))
        if trait.ratings.shape[1] > 1:
            columns += [(f"{trait.name}_rater{number}", cells) for number, cells in enumerate(trait.ratings.T, 1)]
    others = ({scale_column: evidence.groups} if scale_column else {}) | dict(evidence.subgroups)
    columns += [*others.items(), ("words", np.asarray(evidence.words))]
    # With these, `evaluate` gives the same verdict on this table.
    if evidence.prompts is not None and not scale_column:
        columns.append(("prompt_name", evidence.prompts))
    if evidence.clusters is not None and len(set(evidence.clusters)) < len(evidence.ids):
        columns.append(("writer_id", np.unique(evidence.clusters, return_inverse=True)[1] + 1))
    return columns


def write_predictions(path: Path, parts: list[Columns]) -> None:
    """The parts have the same columns, and stand one below the other."""
    rows = (row for part in parts for row in zip(*(cells for _, cells in part), strict=True))
    writing.write_table(path, writing.distinct_names([name for name, _ in parts[0]]), rows)


def provenance(run: Run, licence: str, model: ModelFile | None = None) -> dict[str, object]:
    """What an auditor asks for first."""
    made = {"model": model.fingerprint} if model else {}
    return {"release": __version__, **run.settings, "licence": licence or "none from any starting model", **made}


@dataclass(frozen=True)
class Measured:
    """The `essays` that a scorer's report is on, the report's words for `which` they are, and the leaks among them."""

    essays: Ints
    which: str
    leaks: Leaks

    @classmethod
    def of(
        cls, data: ScoredEssays, split: Split, problems: Problems, *, is_tuned: bool, learned: Collection[str] = ()
    ) -> "Measured":
        """The test essays, or else the held-out ones. `learned` are the hashes of essays that a tagger has seen."""
        essays = split.test
        which = "test essays"
        if not len(essays):
            essays = split.held_out(is_tuned)
            is_dev = np.array_equal(essays, split.dev)
            which = "development essays" if is_dev else "of them, each by a fit that left it out"
        return cls(essays, which, leaks_of(data, [(np.setdiff1d(split.known, essays), essays)], learned, problems))


def write_outcome(
    run: Run,
    scorer: FittedScorer,
    recipe: ScorerConfig,
    problems: Problems,
    measured: Measured,
    config: ReportConfig,
    system: str = OUR_SYSTEM,
    **more: object,
) -> Figures:
    """Save the scorer. Report on the test essays, with baselines, or else on its held-out scores."""
    files.write_bytes(run.staging / "scorer.h5", model_bytes(scorer.model))
    data = scorer.data
    split = scorer.split
    is_tested = len(split.test) > 0
    essays = measured.essays
    leaks = measured.leaks
    if is_tested:
        log.info("Training the baselines.")
        scores = {system: scorer.test_scores(essays)} | baselines_of(data, split)
        caveats = rescaling_caveats(recipe, len(split.dev))
    else:
        scores = {system: scorer.held_out_scores(essays)}
        caveats = [_NO_TEST_ESSAYS]
    caveats += leaks.caveats
    evidence = evidence_of(data, essays, [scores], system, config, trained_on=leaks.trained_on, is_held_out=is_tested)
    about = f"Trained on {len(split.fitted):,} essays of {data.name}, "
    about += f"and measured on {len(evidence.ids):,} {measured.which}."
    more["provenance"] = provenance(run, scorer.model.licence, scorer.model)
    title = f"A scorer of {', '.join(split.scales.traits)}"
    found = write_evaluation(run.staging, evidence, ReportContext(title, about, problems, caveats, run.history, more))
    if is_tested:
        columns = prediction_columns(evidence, {system: ""}, 0, split.scales.column)
        write_predictions(run.staging / "predictions.csv", [columns])
        files.write_json(run.staging / "metrics.json", found)
    return found
