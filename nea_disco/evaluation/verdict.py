"""The usual thresholds for a scorer in operational use, judged by intervals so that chance decides nothing."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.evaluation.bootstrap import Draws, Estimate, estimate
from nea_disco.evaluation.study import Measures, Part, Study
from nea_disco.io.labels.scales import ONE_GROUP

PASSES = "passes"
FAILS = "fails"
TOO_FEW = "too few essays to tell"
UNDEFINED = "undefined"
NOT_JUDGED = "not judged"
WITHIN_PROMPTS = "within prompts"

# Below this, a percentile interval is too narrow to be believed.
FEWEST_ESSAYS = 30
# A check that lies on its threshold would never be settled. Estimates of the essays needed stop here.
MOST_ESSAYS_ASKED = 1_000_000


@dataclass(frozen=True)
class Threshold:
    name: str
    low: float
    high: float = math.inf

    def __str__(self) -> str:
        return f"at least {self.low:.2f}" if self.high == math.inf else f"within ±{self.high:.2f}"


QWK = Threshold("QWK", 0.70)
SMD = Threshold("SMD", -0.15, 0.15)
DEGRADATION = Threshold("QWK less the raters' own", -0.10)
SUBGROUP = Threshold("Subgroup difference", -0.10, 0.10)


@dataclass(frozen=True)
class Check:
    """The `essays` are of so many `independent` clusters. One that is not `required` counts only if it is decided."""

    trait: str
    where: str
    threshold: Threshold
    essays: int
    independent: int
    found: Estimate
    required: bool = True

    @property
    def verdict(self) -> str:
        verdict = self._by_interval()
        return verdict if self.required or verdict in (PASSES, FAILS) else NOT_JUDGED

    @property
    def is_met(self) -> bool:
        """By its value alone."""
        return self.found.value is not None and self.threshold.low <= self.found.value <= self.threshold.high

    @property
    def growth(self) -> float:
        """How many times as many essays would decide it, if its value stayed as it is.

        An interval narrows with the root of the number of essays, and must come to hold neither end of the threshold.
        """
        value, low, high = self.found
        factors = [FEWEST_ESSAYS / max(self.independent, 1), 1.0]
        if value is not None and low is not None and high is not None:
            for end in (self.threshold.low, self.threshold.high):
                reach = value - low if end <= value else high - value
                factors.append((reach / max(abs(end - value), 1e-12)) ** 2)
        return max(factors)

    def _by_interval(self) -> str:
        value, low, high = self.found
        wanted = self.threshold
        if value is None:
            return UNDEFINED
        if low is None or high is None or self.independent < FEWEST_ESSAYS:
            return TOO_FEW
        if high < wanted.low or low > wanted.high:
            return FAILS
        return PASSES if wanted.low <= low and high <= wanted.high else TOO_FEW


def checks(study: Study, system: str, score_type: str) -> Iterator[Check]:
    """Each scale must pass by itself, since a mean would let one hide another's fault.

    Prompts that share a scale must pass together, on their agreement within prompts. Each can also fail by itself.
    """
    evidence = study.evidence

    def check(where: str, threshold: Threshold, essays: np.ndarray, draws: Draws, required: bool) -> Check:
        return Check(
            trait=study.trait.name,
            where=where,
            threshold=threshold,
            essays=int(essays.sum()),
            independent=evidence.independent(essays),
            found=estimate(draws),
            required=required,
        )

    def of_part(where: str, part: Part, measures: Measures, required: bool) -> Iterator[Check]:
        is_within = part.prompts is not None
        kind = "within" if is_within else "trim"
        where_agreed = ", ".join(filter(None, (where, WITHIN_PROMPTS))) if is_within else where
        yield check(where_agreed, QWK, part.mask, measures[f"qwk_{kind}"], required)
        yield check(where, SMD, part.mask, measures["smd_trim"], required)
        if part.raters:
            rated_twice = part.mask.copy()
            rated_twice[part.mask] = part.raters.twice
            yield check(where_agreed, DEGRADATION, rated_twice, measures[f"degradation_{kind}"], required)

    for group, measures in study.measures(system, score_type).items():
        yield from of_part("" if group == ONE_GROUP else f"prompt {group}", study.parts[group], measures, required=True)
    for prompt, part in study.prompts.items():
        if evidence.independent(part.mask) >= FEWEST_ESSAYS:
            yield from of_part(f"prompt {prompt}", part, study.measures_of(part, system, score_type), required=False)
    for column, name, essays, difference in study.subgroups(system, score_type):
        is_large = evidence.independent(essays) >= FEWEST_ESSAYS
        yield check(f"{column}: {name}", SUBGROUP, essays, difference, required=is_large)


def overall(found: Iterable[Check]) -> str:
    verdicts = {check.verdict for check in found} - {NOT_JUDGED}
    return FAILS if FAILS in verdicts else PASSES if verdicts == {PASSES} else TOO_FEW


def more_essays(found: Sequence[Check], essays: int) -> int | None:
    """About how many more essays like these would settle an open verdict, if the figures stayed as they are.

    One check that misses its threshold is enough to fail, whereas all must be decided to pass. None if the verdict is
    settled, or if a check is undefined on enough essays.
    """
    if overall(found) != TOO_FEW:
        return None
    if not essays:
        return FEWEST_ESSAYS
    undecided = [check for check in found if check.verdict in (TOO_FEW, UNDEFINED)]
    missed = [check.growth for check in undecided if check.verdict == TOO_FEW and not check.is_met]
    if not missed and any(check.verdict == UNDEFINED and check.growth == 1 for check in undecided):
        return None
    growth = min(missed) if missed else max((check.growth for check in undecided), default=1)
    more = math.ceil(min(max(essays * (growth - 1) - 1e-9, 1), MOST_ESSAYS_ASKED))
    # Two figures are more than the estimate deserves.
    unit: int = 10 ** max(len(str(more)) - 2, 0)
    return math.ceil(more / unit) * unit
