"""From a run's predictions to its evidence, its `predictions.csv` and its report."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nea_disco import __version__
from nea_disco.config import OUR_SYSTEM, HeadConfig, ReportConfig
from nea_disco.data.corpus import Ints
from nea_disco.data.features import word_counts
from nea_disco.evaluation.baselines import STRONGEST, baseline_scores
from nea_disco.evaluation.evidence import Evidence, Predictions, TraitScores
from nea_disco.evaluation.findings import Figures
from nea_disco.io import files, writing
from nea_disco.io.model_file import ModelFile
from nea_disco.io.problems import Problems
from nea_disco.progress import log
from nea_disco.report.assembly import ReportContext, write_evaluation
from nea_disco.runtime.rescaling import as_score_type, fitted_rescaling
from nea_disco.runtime.score_table import cuts_by_trait
from nea_disco.training.run import Run
from nea_disco.training.scored import ScoredEssays, Split
from nea_disco.training.scorer_trainer import ScorerTrainer

_STEADY_RESCALING = 100

# By system: the raw scores and the scaled ones, as one array of (2, essays, traits).
Scores = dict[str, np.ndarray]
Columns = list[tuple[str, np.ndarray]]


def baselines_of(data: ScoredEssays, split: Split) -> Scores:
    """For the test essays. Each is rescaled on the essays that our own linear head would be."""
    held_out = np.r_[split.train, split.dev] if split.has_few_dev else split.dev
    targets, essays, found = split.scales.to_unit(data.scores, data.groups), np.r_[held_out, split.test], {}
    predicted = baseline_scores(data.texts, data.corpus, targets, data.groups, split.train, split.dev, essays)
    for name, values in predicted.items():
        known, raw = np.split(split.scales.from_unit(values, data.groups[essays]), [len(held_out)])
        rescaling = fitted_rescaling(split.scales, data.groups[held_out], data.scores[held_out], known)
        found[name] = np.stack([raw, as_score_type("scaled", raw, data.groups[split.test], split.scales, rescaling)])
    return found


def rescaling_caveats(head: HeadConfig, dev_essays: int) -> list[str]:
    said = f"Scaled scores are fitted to as few as {dev_essays} essays, which adds an error that no interval shows."
    return [said] * (head.sigmoid and dev_essays < _STEADY_RESCALING)


def evidence_of(data: ScoredEssays, essays: Ints, seeds: list[Scores], lead: str, config: ReportConfig) -> Evidence:
    """Each seed has the scores of these `essays`."""
    stacked = {name: np.stack([scores[name] for scores in seeds], axis=1) for name in seeds[0]}
    traits = []
    for at, (trait, scales) in enumerate(data.scales.by_trait.items()):
        systems = {name: Predictions(*scores[..., at]) for name, scores in stacked.items()}
        traits.append(TraitScores(trait, scales, data.scores[essays, at], data.ratings[at][essays], systems))
    ids, texts = [data.ids[essay] for essay in essays], [data.texts[essay] for essay in essays]
    words, groups = word_counts(data.corpus)[essays], data.groups[essays]
    against = config.against or (STRONGEST if STRONGEST in stacked else None)
    subgroups = {name: cells[essays] for name, cells in data.subgroups.items()}
    families = None if data.families is None else data.families[essays]
    review = data.flagged[essays], cuts_by_trait(config.cuts, data.scales)
    return Evidence(ids, texts, words, groups, traits, lead, against, config.score_type, subgroups, families, *review)


def prediction_columns(evidence: Evidence, systems: Mapping[str, str], seed: int, scale_column: str | None) -> Columns:
    """`systems` gives what follows the trait in each system's columns."""
    columns = [("essay_id", np.array(evidence.ids, object))]
    for trait in evidence.traits:
        for system, suffix in systems.items():
            name, predictions = trait.name + suffix, trait.systems[system]
            columns += [(name, predictions.raw[seed]), (f"{name}_scaled", predictions.scaled[seed])]
            if (scale := next(iter(trait.scales.values()))).levels:
                columns.append((f"{name}_level", np.array(list(map(scale.level, predictions.raw[seed])), object)))
        columns.append((f"{trait.name}_human", trait.human))
        if trait.ratings.shape[1] > 1:
            columns += [(f"{trait.name}_rater{number}", cells) for number, cells in enumerate(trait.ratings.T, 1)]
    others = ({scale_column: evidence.prompts} if scale_column else {}) | dict(evidence.subgroups)
    return [*columns, *others.items(), ("words", np.asarray(evidence.words))]


def write_predictions(path: Path, parts: list[Columns]) -> None:
    """The parts have the same columns, and stand one below the other."""
    rows = (row for part in parts for row in zip(*(cells for _, cells in part), strict=True))
    writing.write_table(path, writing.distinct_names([name for name, _ in parts[0]]), rows)


def provenance(run: Run, licence: str, model: ModelFile | None = None) -> dict[str, object]:
    """What an auditor asks for first."""
    made = {"model": model.fingerprint} if model else {}
    return {"release": __version__, **run.settings, "licence": licence or "none from any starting model", **made}


def write_outcome(
    run: Run, trainer: ScorerTrainer, problems: Problems, config: ReportConfig, system: str = OUR_SYSTEM, **more: object
) -> Figures:
    """Save the scorer. Report on the test essays, with baselines, or else on the development ones."""
    trainer.save(run.folder / "scorer.h5")
    data, split, is_tested = trainer.data, trainer.split, len(trainer.split.test) > 0
    essays, caveats = split.test if is_tested else split.dev, rescaling_caveats(trainer.spec.head, len(split.dev))
    scores = {system: trainer.test_scores(essays)}
    if is_tested:
        log.info("Training the baselines.")
        scores |= baselines_of(data, split)
    else:
        caveats += ["These essays chose the rescaling and any epoch, so the figures flatter. Use --test or crossval."]
    evidence = evidence_of(data, essays, [scores], system, config)
    measured = f"{len(essays):,} {'test' if is_tested else 'development'} essays"
    about = f"Trained on {len(split.train):,} essays of {Path(data.source).name}, and measured on {measured}."
    more["provenance"] = provenance(run, trainer.encoder.licence, trainer.model_file())
    title = f"A scorer of {', '.join(split.scales.traits)}"
    found = write_evaluation(run.folder, evidence, ReportContext(title, about, problems, caveats, run.history, more))
    if is_tested:
        columns = prediction_columns(evidence, {system: ""}, 0, split.scales.column)
        write_predictions(run.folder / "predictions.csv", [columns])
        files.write_json(run.folder / "metrics.json", found)
    return found
