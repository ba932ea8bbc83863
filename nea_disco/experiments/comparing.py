"""Comparing two scorers, from a file of essays to the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nea_disco import __version__
from nea_disco.config import PathLike
from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.comparison import STEPS_OF_ANY_SCALE, Comparison, Output, TraitPair, comparison_figures
from nea_disco.evaluation.findings import Figures
from nea_disco.experiments import marks
from nea_disco.experiments.fingerprints import fingerprint
from nea_disco.io.essays import Essays, Layout
from nea_disco.io.labels.origins import prompts_of
from nea_disco.io.labels.rubric import Rubric, subgroups_of
from nea_disco.io.output.files import write_json
from nea_disco.io.output.run_folder import METRICS
from nea_disco.io.output.writing import distinct_names, write_table
from nea_disco.io.problems import Problems
from nea_disco.progress import progress
from nea_disco.report.blocks import counted
from nea_disco.report.comparison import which_is_which, write_comparison
from nea_disco.scoring.predictor import ScorerPredictor

GRADES = "grades.csv"
_ESSAYS_AT_ONCE = 1024


class Contender(NamedTuple):
    """A scorer, and the name that the user gave it by."""

    name: str
    scorer: ScorerPredictor


@dataclass(frozen=True)
class ComparisonJob:
    """What the user asks of `compare`. There is a `rubric` if the essays have raters' scores."""

    essays: PathLike
    old: Contender
    new: Contender
    rubric: Rubric | None = None
    layout: Layout = field(default_factory=Layout)
    subgroups: Sequence[str] = ()


def compare(job: ComparisonJob, folder: Path, problems: Problems) -> Figures:
    """Write the report, `metrics.json` and each essay's two grades into the folder. Gives the figures."""
    old_traits = _shared_traits(job)
    essays = marks.essays_with_text(job.essays, job.layout, problems)
    human = _raters_scores(job, essays, list(old_traits), problems)
    subgroups = {name: subgroups_of(essays.column(name, "Check --group."), name) for name in job.subgroups}
    prompts = prompts_of([essays])
    old = _outputs(job.old, essays)
    new = _outputs(job.new, essays)

    models = job.old.scorer.model, job.new.scorer.model
    is_seen = np.array([any(model.has_learned_from(text) for model in models) for text in essays.texts])
    pairs = [
        TraitPair(trait, old[old_trait], new[trait], human=np.where(is_seen, np.nan, human.get(trait, np.nan)))
        for trait, old_trait in old_traits.items()
    ]
    pairs = [pair for pair in pairs if pair.is_scored.any()]
    if not pairs:
        fault = "no essay gets a score from both scorers, since one of them has no scale for its prompt"
        raise InputError(f"{essays.table.path}: {fault}.", "Give essays on prompts that both have a scale for.")
    for essay in np.flatnonzero(~np.any([pair.is_scored for pair in pairs], axis=0)).tolist():
        problems.unused(essays.place(essay), essays.ids[essay], "one of the scorers has no scale for its prompt")

    found = comparison_figures(Comparison(pairs, marks.clusters_in(essays), prompts, subgroups))
    for side, (name, scorer) in {"old": job.old, "new": job.new}.items():
        found[side] = {"name": name, "fingerprint": scorer.model.fingerprint}
    found["trained_on"] = int(is_seen.sum())
    found["left_out"] = len(problems.left_out)
    found["caveats"] = list(_caveats(job, pairs, is_seen))
    found["provenance"] = {"release": __version__, "command": "compare", "essays": fingerprint(job.essays)}
    about = f"This report is on {counted(len(essays.ids), 'essay')} of {Path(essays.table.path).name}. "
    about += which_is_which(found)
    write_comparison(folder, found, about, problems)
    write_json(folder / METRICS, found)
    _write_grades(folder / GRADES, essays.ids, pairs)
    return found


def _shared_traits(job: ComparisonJob) -> dict[str, str]:
    """The old scorer's name for each of the new one's traits that it has too."""
    old = job.old.scorer.outputs
    new = job.new.scorer.outputs
    shared = {trait: match for trait in new if (match := marks.matching_trait(trait, old, len(new) == 1))}
    if not shared:
        raise ConfigError(
            f"No trait is shared: {job.old.name} has {', '.join(old)}, and {job.new.name} has {', '.join(new)}.",
            "Give two scorers of the same trait.",
        )
    return shared


def _raters_scores(
    job: ComparisonJob, essays: Essays, traits: Sequence[str], problems: Problems
) -> dict[str, np.ndarray]:
    """By the new scorer's names for the traits."""
    if job.rubric is None:
        return {}
    scorer = job.new.scorer
    named = marks.traits_of(job.rubric, traits)
    scales = scorer.spec.scales
    by_group = replace(scales, column=scales.column or job.old.scorer.spec.scales.column)
    human = dict(zip(named, marks.raters_scores(essays, job.rubric, by_group, problems).T, strict=True))
    groups = np.array(scorer.groups_of(essays))
    for trait, scores in human.items():
        marks.check_on_scale(essays.table.path, trait, scores, groups, scales.by_trait[trait], "Check --score.")
    return human


def _outputs(contender: Contender, essays: Essays) -> dict[str, Output]:
    """By trait. Only a part's Predictions are in memory at a time."""
    scorer = contender.scorer
    contexts = scorer.contexts(essays)
    parts = [slice(start, start + _ESSAYS_AT_ONCE) for start in range(0, len(contexts), _ESSAYS_AT_ONCE)]
    rows = [
        [list(prediction.scores.values()), list(prediction.scaled.values())]
        for part in progress(parts, f"Scored by {contender.name}", unit="part")
        for prediction in scorer.predict(essays.documents[part], contexts[part])
    ]
    groups = np.array([context.group for context in contexts])
    by_trait = zip(scorer.spec.scales.by_trait.items(), np.transpose(rows), strict=True)
    return {trait: Output(raw, scaled, groups, scales) for (trait, scales), (raw, scaled) in by_trait}


def _caveats(job: ComparisonJob, pairs: Sequence[TraitPair], is_seen: np.ndarray) -> Iterator[str]:
    if job.old.scorer.model.fingerprint == job.new.scorer.model.fingerprint:
        yield "The two scorers have the same fingerprint, so they are the same scorer. Check the two names."
    if job.rubric and is_seen.all():
        yield (
            "One scorer or both learned from every one of these essays, so agreement with the raters cannot be "
            "measured. Give essays that neither has seen."
        )
    elif job.rubric and is_seen.any():
        yield (
            f"One scorer or both learned from {is_seen.sum():,} of these essays. Those count among the grades that "
            "change, but not in any measure of agreement with the raters."
        )
    elif is_seen.any():
        yield f"One scorer or both learned from {is_seen.sum():,} of these essays. Others may change at another rate."
    for contender in (job.old, job.new):
        if job.rubric and not contender.scorer.model.training_essays:
            yield f"{contender.name} {marks.UNKNOWN_TRAINING}"
        if len(contender.scorer.outputs) > len(pairs):
            yield f"Some traits of {contender.name} are not compared, since the other scorer gives no score for them."
    for pair in pairs:
        groups = sorted(set(zip(pair.old.groups[pair.is_scored], pair.new.groups[pair.is_scored], strict=True)))
        for old, new in dict.fromkeys((pair.old.scales[first], pair.new.scales[second]) for first, second in groups):
            if old != new:
                yield f"{pair.name}: the old scale is {old} and the new one is {new}, which alone can change a grade."
        if not all(scale.step for output in (pair.old, pair.new) for scale in output.scales.values()):
            yield f"{pair.name}: the scale has no steps, so it is cut into {STEPS_OF_ANY_SCALE} to count the changes."


def _write_grades(path: Path, ids: Sequence[str], pairs: Sequence[TraitPair]) -> None:
    header = ["essay_id", *(f"{pair.name}_{side}" for pair in pairs for side in ("old", "new"))]
    columns = [output.steps.tolist() for pair in pairs for output in (pair.old, pair.new)]
    write_table(path, distinct_names(header), zip(ids, *columns, strict=True))
