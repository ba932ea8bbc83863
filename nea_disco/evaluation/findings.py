"""All that is measured of some evidence, in the form of `metrics.json`, and the verdict on it.

That goes by the usual thresholds for a scorer in operational use, judged by intervals so that chance decides nothing.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nea_disco.config import SCORE_TYPES
from nea_disco.evaluation.bootstrap import Estimate, Sample, estimate, over_seeds, p_value, ratio
from nea_disco.evaluation.evidence import Evidence
from nea_disco.evaluation.findings import Check
from nea_disco.evaluation.measures import agreement, pair_counts
from nea_disco.evaluation.study import Measures, Study, averaged
from nea_disco.io.scales import ONE_GROUP

Figures = dict[str, Any]
PASSES, FAILS, TOO_FEW, UNDEFINED = "passes", "fails", "too few essays to tell", "undefined"

# Below this, a percentile interval is too narrow to be believed.
FEWEST_ESSAYS = 30


def figures_of(measures: Measures) -> Figures:
    """Each measure's value under its name, and its interval under "intervals". None is undefined."""
    found = {name: estimate(draws) for name, draws in measures.items()}
    intervals = {name: None if low is None else [low, high] for name, (_, low, high) in found.items()}
    return {**{name: value for name, (value, _, _) in found.items()}, "intervals": intervals}


def mean_figures(**values: np.ndarray) -> Figures:
    """The number of essays, and the mean of each array, which has a value an essay."""
    essays = len(next(iter(values.values())))
    _, *means = Sample.resampled(essays).means(*values.values())
    return {"essays": essays, **figures_of(dict(zip(values, means, strict=True)))}


def studies_of(evidence: Evidence) -> list[Study]:
    """One for each trait that some essay has both scores for."""
    sample = Sample.resampled(len(evidence.ids))
    return [study for trait in evidence.traits if (study := Study(evidence, trait, sample)).parts]


def findings(studies: Sequence[Study]) -> Figures:
    """At the top are the lead system's figures, averaged over the traits."""
    evidence = studies[0].evidence
    lead, score_type, words = evidence.lead, evidence.score_type, evidence.words
    checked = [check for study in studies for check in checks(study, lead, score_type)]
    found = {
        **figures_of(averaged([study.mean(lead, score_type) for study in studies])),
        "essays": len(evidence.ids),
        "system": lead,
        "score_type": score_type,
        "verdict": overall(checked),
        "checks": [_check_figures(check) for check in checked],
        "traits": {study.trait.name: {name: _system(study, name) for name in study.trait.systems} for study in studies},
        "raters": [row for study in studies for row in _raters(study)],
        "subgroups": [row for study in studies for row in _subgroups(study)],
        "length": [_row(study, study.length(words)) for study in studies if words is not None],
    }
    return found if evidence.families is None else found | {"ranking": list(_ranking(evidence, evidence.families))}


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
    return {**names, "value": value, "low": low, "high": high, "needs": str(check.threshold), "verdict": check.verdict}


def _system(study: Study, system: str) -> Figures:
    evidence = study.evidence
    by_type = {
        name: {**figures_of(study.mean(system, name)), "verdict": overall(checks(study, system, name))}
        for name in SCORE_TYPES
        if system == evidence.lead or name in (*SCORE_TYPES[:2], evidence.score_type)
    }
    found = {**by_type[evidence.score_type], "score_types": by_type}
    if set(study.parts) != {ONE_GROUP}:
        found["prompts"] = {
            prompt: {"essays": len(study.parts[prompt].human), **figures_of(measures)}
            for prompt, measures in study.measures(system, evidence.score_type).items()
        }
    seeds = study.seed_values(system, evidence.score_type, "mse")
    if len(seeds) > 1:
        found |= {"mse_by_seed": seeds, "mse_seed_sd": float(np.std(seeds, ddof=1))}
    if evidence.against not in (None, system):
        found["against"] = _against(study, system, str(evidence.against))
    return found


def _against(study: Study, system: str, other: str) -> Figures:
    ours, theirs = (study.mean(name, study.evidence.score_type) for name in (system, other))
    differences = {f"{name}_difference": ours[name] - theirs[name] for name in ("mse", "qwk")}
    tests = {"bootstrap_p": p_value(differences["mse_difference"]), "wilcoxon_p": study.wilcoxon(system, other)}
    return {"system": other, **figures_of(differences), **tests}


def _raters(study: Study) -> Iterator[Figures]:
    """For each prompt, the second rating against the first."""
    for prompt, part in study.parts.items():
        if raters := part.raters:
            first, second = raters.ratings[raters.twice, :2].T
            measures = agreement(first, second, raters.scale, part.sample.only(raters.twice), between_raters=True)
            yield _row(study, measures, prompt=prompt, essays=len(first), ratings_summed=raters.factor)


def _subgroups(study: Study) -> Iterator[Figures]:
    for column, name, mask, difference in study.subgroups(study.evidence.lead, study.evidence.score_type):
        measures = {"difference": difference, **study.errors(mask)}
        yield _row(study, measures, column=column, subgroup=name, essays=int(mask.sum()))


@dataclass(frozen=True)
class Threshold:
    name: str
    low: float
    high: float = math.inf

    def __str__(self) -> str:
        return f"at least {self.low:.2f}" if self.high == math.inf else f"within ±{self.high:.2f}"


_QWK = Threshold("QWK", 0.70)
_SMD = Threshold("SMD", -0.15, 0.15)
_DEGRADATION = Threshold("QWK less the raters' own", -0.10)
SUBGROUP = Threshold("Subgroup difference", -0.10, 0.10)


@dataclass(frozen=True)
class Check:
    trait: str
    where: str
    threshold: Threshold
    essays: int
    found: Estimate

    @property
    def verdict(self) -> str:
        (value, low, high), wanted = self.found, self.threshold
        if value is None:
            return UNDEFINED
        if low is None or high is None or self.essays < FEWEST_ESSAYS:
            return TOO_FEW
        if high < wanted.low or low > wanted.high:
            return FAILS
        return PASSES if wanted.low <= low and high <= wanted.high else TOO_FEW


def checks(study: Study, system: str, score_type: str) -> Iterator[Check]:
    """Each prompt with a scale of its own is checked apart: a mean would let one hide another's fault."""
    trait = study.trait.name
    for prompt, measures in study.measures(system, score_type).items():
        where, part = "" if prompt == ONE_GROUP else f"prompt {prompt}", study.parts[prompt]
        yield Check(trait, where, _QWK, len(part.human), estimate(measures["qwk"]))
        yield Check(trait, where, _SMD, len(part.human), estimate(measures["smd"]))
        if raters := part.raters:
            yield Check(trait, where, _DEGRADATION, int(raters.twice.sum()), estimate(measures["degradation"]))
    for column, name, mask, difference in study.subgroups(system, score_type):
        yield Check(trait, f"{column}: {name}", SUBGROUP, int(mask.sum()), estimate(difference))


def overall(found: Iterable[Check]) -> str:
    verdicts = {check.verdict for check in found}
    return FAILS if FAILS in verdicts else PASSES if verdicts == {PASSES} else TOO_FEW
