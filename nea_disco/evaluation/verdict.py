"""The usual thresholds for a scorer in operational use, judged by intervals so that chance decides nothing."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nea_disco.evaluation.bootstrap import Estimate, estimate
from nea_disco.evaluation.study import Study
from nea_disco.io.scales import ONE_GROUP

PASSES, FAILS, TOO_FEW, UNDEFINED = "passes", "fails", "too few essays to tell", "undefined"

# Below this, a percentile interval is too narrow to be believed.
FEWEST_ESSAYS = 30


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
        yield Check(trait, where, _QWK, len(part.human), estimate(measures["qwk_trim"]))
        yield Check(trait, where, _SMD, len(part.human), estimate(measures["smd_trim"]))
        if raters := part.raters:
            yield Check(trait, where, _DEGRADATION, int(raters.twice.sum()), estimate(measures["degradation_trim"]))
    for column, name, mask, difference in study.subgroups(system, score_type):
        yield Check(trait, f"{column}: {name}", SUBGROUP, int(mask.sum()), estimate(difference))


def overall(found: Iterable[Check]) -> str:
    verdicts = {check.verdict for check in found}
    return FAILS if FAILS in verdicts else PASSES if verdicts == {PASSES} else TOO_FEW
