"""All that is measured of some evidence, in the form of `metrics.json`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from nea_disco.config import SCORE_TYPES
from nea_disco.evaluation.bootstrap import Estimate, Sample, estimate, over_seeds, p_value, ratio
from nea_disco.evaluation.breakdowns.groups import flag_rate, group_measures, pass_mark
from nea_disco.evaluation.breakdowns.raters import Panel
from nea_disco.evaluation.evidence import Evidence
from nea_disco.evaluation.measures import Moments, agreement, pair_counts
from nea_disco.evaluation.review import review_curve
from nea_disco.evaluation.study import Measures, Study, averaged
from nea_disco.evaluation.verdict import NOT_JUDGED, Check, checks, more_essays, overall
from nea_disco.io.labels.periods import NO_PERIOD
from nea_disco.io.labels.scales import ONE_GROUP

Figures = dict[str, Any]

_INDISTINCT = 0.95


def figures_of(measures: Measures) -> Figures:
    """Each measure's value under its name, and its interval under "intervals". None is undefined."""
    return _figures({name: estimate(draws) for name, draws in measures.items()})


def _figures(found: Mapping[str, Estimate]) -> Figures:
    intervals = {name: None if low is None else [low, high] for name, (_, low, high) in found.items()}
    return {**{name: value for name, (value, _, _) in found.items()}, "intervals": intervals}


def mean_figures(**values: np.ndarray) -> Figures:
    """The number of essays, and the mean of each array, which has a value an essay."""
    essays = len(next(iter(values.values())))
    _, *means = Sample.resampled(essays).means(*values.values())
    return {"essays": essays, **figures_of(dict(zip(values, means, strict=True)))}


def studies_of(evidence: Evidence) -> list[Study]:
    """One for each trait that some essay has both scores for."""
    sample = Sample.of_clusters(np.arange(len(evidence.ids)) if evidence.clusters is None else evidence.clusters)
    return [study for trait in evidence.traits if (study := Study(evidence, trait, sample)).parts]


def findings(evidence: Evidence, studies: Sequence[Study]) -> Figures:
    """At the top are the lead system's figures, averaged over the traits.

    The verdict and the groups' figures are on people's scores as corrected for any harsh or lenient rater.
    """
    lead = evidence.lead
    score_type = evidence.score_type
    words = evidence.words
    panels = list(map(Panel, studies))
    checked = [check for panel in panels for check in checks(panel.corrected, lead, score_type)]
    found = {
        **figures_of(averaged([study.mean(lead, score_type) for study in studies])),
        "essays": len(evidence.ids),
        "trained_on": evidence.trained_on,
        "system": lead,
        "score_type": score_type,
        "verdict": overall(checked),
        "more_essays": more_essays(checked, len(evidence.ids)),
        "checks": [_check_figures(check) for check in checked],
        "traits": {panel.study.trait.name: _systems(panel) for panel in panels},
        "raters": [row for study in studies for row in _raters(study)],
        "each_rater": [row for panel in panels for row in _each_rater(panel)],
        "subgroups": [row for panel in panels for row in _subgroups(panel.corrected)],
        "periods": [row for study in studies for row in _periods(study)],
        "raters_by_period": [row for panel in panels for row in _raters_by_period(panel)],
        "undated": int(np.sum(evidence.periods.of_essays == NO_PERIOD)) if evidence.periods else 0,
        "length": [_row(study, study.length(words)) for study in studies if words is not None],
        "review": [_row(study, found, share=share) for study in studies for share, found in review_curve(study)],
        "correlations": [row for pair in combinations(studies, 2) for row in _correlations(*pair)],
    }
    if evidence.families is not None and studies:
        found["ranking"] = list(_ranking(evidence, evidence.families))
    return found


def _row(study: Study, measures: Measures, **labels: object) -> Figures:
    return {"trait": study.trait.name, **labels, **figures_of(measures)}


def _ranking(evidence: Evidence, families: np.ndarray) -> Iterator[Figures]:
    """The intervals resample whole families, since the pairs of one are not independent."""
    sample = Sample.resampled(len(set(families)))
    for trait in evidence.traits:
        for system, predictions in trait.systems.items():
            seeds = [pair_counts(trait.human, raw, families) for raw in predictions.raw]
            found = figures_of({"accuracy": over_seeds([ratio(*sample.sums(*counts)) for counts in seeds])})
            yield {"trait": trait.name, "system": system, "pairs": int(seeds[0][1].sum()), **found}


def curve_points(evidence: Evidence, scored_essays: int) -> Iterator[Figures]:
    for study in studies_of(evidence):
        for system in study.trait.systems:
            found = study.mean(system, evidence.score_type)
            yield _row(study, {"mse": found["mse"], "qwk": found["qwk"]}, system=system, scored_essays=scored_essays)


def _check_figures(check: Check) -> Figures:
    value, low, high = check.found
    names = {"trait": check.trait, "check": check.threshold.name, "where": check.where, "essays": check.essays}
    names |= {"independent": check.independent, "required": check.required}
    return {**names, "value": value, "low": low, "high": high, "needs": str(check.threshold), "verdict": check.verdict}


def _systems(panel: Panel) -> Figures:
    return {system: _system(panel, system) for system in panel.study.trait.systems}


def _system(panel: Panel, system: str) -> Figures:
    study = panel.study
    evidence = study.evidence
    by_type = {
        name: _score_type(panel, system, name)
        for name in SCORE_TYPES
        if system == evidence.lead or name in (*SCORE_TYPES[:2], evidence.score_type)
    }
    found = {**by_type[evidence.score_type], "score_types": by_type}
    prompts = {
        name: {"essays": len(part.human), **figures_of(study.measures_of(part, system, evidence.score_type))}
        for name, part in (study.parts | study.prompts).items()
        if name != ONE_GROUP
    }
    if prompts:
        found["prompts"] = prompts
    seeds = study.seed_values(system, evidence.score_type, "mse")
    if len(seeds) > 1:
        found |= {"mse_by_seed": seeds, "mse_seed_sd": float(np.std(seeds, ddof=1))}
    if evidence.against not in (None, system):
        found["against"] = _against(study, system, str(evidence.against))
    return found


def _score_type(panel: Panel, system: str, score_type: str) -> Figures:
    study = panel.study
    is_refitted = study.evidence.is_refitted(system, score_type)
    verdict = NOT_JUDGED if is_refitted else overall(checks(panel.corrected, system, score_type))
    return {**figures_of(study.mean(system, score_type)), "verdict": verdict, "refitted": is_refitted}


def _against(study: Study, system: str, other: str) -> Figures:
    ours, theirs = (study.mean(name, study.evidence.score_type) for name in (system, other))
    differences = {f"{name}_difference": ours[name] - theirs[name] for name in ("mse", "qwk")}
    tests = {"bootstrap_p": p_value(differences["mse_difference"]), "wilcoxon_p": study.wilcoxon(system, other)}
    return {"system": other, **figures_of(differences), **tests}


def _raters(study: Study) -> Iterator[Figures]:
    """For each prompt, the second rating against the first, and then the machine against it on equal terms."""
    for prompt, part in study.parts.items():
        raters = part.raters
        if raters:
            first, second = raters.ratings[raters.twice, :2].T
            sample = part.sample.only(raters.twice)
            seeds = study.scores()[:, part.mask][:, raters.twice] / raters.factor
            measures = agreement(first, second, raters.scale, sample, between_raters=True)
            ours = [agreement(first, machine, raters.scale, sample) for machine in seeds]
            measures |= {
                f"machine_{name}": over_seeds([one[name] for one in ours]) for name in ("qwk", "exact", "adjacent")
            }
            yield _row(study, measures, prompt=prompt, essays=len(first), ratings_summed=raters.factor)


def _correlations(study: Study, other: Study) -> Iterator[Figures]:
    """Within each prompt that has both traits, and then averaged."""
    sides = {"machine": (study.scores()[0], other.scores()[0]), "human": (study.trait.human, other.trait.human)}
    found = []
    for prompt, part in study.parts.items():
        if prompt in other.parts and (both := part.mask & other.parts[prompt].mask).any():
            sample = part.sample.only(both[part.mask])
            found.append({side: Moments.of(one[both], two[both], sample).pearson for side, (one, two) in sides.items()})
    if found:
        measures = averaged(found)
        machine = measures["machine"][0]
        human = measures["human"][0]
        yield _row(study, measures, other=other.trait.name, distinct=not (machine >= _INDISTINCT and machine > human))


def _subgroups(study: Study) -> Iterator[Figures]:
    cut = pass_mark(study)
    passing = {} if cut is None else {"pass_mark": cut}
    for group, measures in group_measures(study):
        yield _row(study, measures, column=group.column, subgroup=group.name, essays=int(group.essays.sum()), **passing)


def _each_rater(panel: Panel) -> Iterator[Figures]:
    for rater in panel.raters():
        counts = {"essays": rater.essays, "shared_essays": rater.shared_essays}
        judged = {"basis": rater.severity.basis, "finding": rater.severity.finding}
        yield {"trait": panel.study.trait.name, "rater": rater.name, **counts, **judged, **_figures(rater.estimates)}


def _periods(study: Study) -> Iterator[Figures]:
    periods = study.evidence.periods
    if periods is None:
        return
    for number, name in enumerate(periods.names):
        essays = study.measured & (periods.of_essays == number)
        if essays.any():
            measures = study.qwk(essays) | study.errors(essays) | flag_rate(study, essays)
            yield _row(study, measures, period=name, essays=int(essays.sum()))


def _raters_by_period(panel: Panel) -> Iterator[Figures]:
    for period, rater, essays, difference in panel.by_period():
        yield _row(panel.study, {"difference": difference}, period=period, rater=rater, essays=essays)
