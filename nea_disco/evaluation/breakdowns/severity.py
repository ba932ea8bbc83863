"""How much lower each rater marks than the typical one, and the scores as they would be without the odd ones out.

Raters who share enough essays are compared on those. The others can only be compared through the machine's scores.
They are then compared within a prompt, group and period, so that a fault of the machine is not laid on a rater.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nea_disco.evaluation.bootstrap import Estimate, estimate
from nea_disco.evaluation.breakdowns.effects import Design, numbered
from nea_disco.evaluation.study import Study
from nea_disco.evaluation.verdict import FEWEST_ESSAYS, NOT_JUDGED, SMD
from nea_disco.io.labels.scales import in_order

HARSH = "harsh"
LENIENT = "lenient"
NAMED = (HARSH, LENIENT)
NO_MAJORITY = "differs, with no majority"
NOT_APART = "no clear difference"
BY_SHARED_ESSAYS = "shared essays"
BY_MACHINE = "the machine's scores"

# Of two raters who differ, either could be the odd one out.
_FEWEST_FOR_A_MAJORITY = 3
# Twenty essays shared with one other rater give this much, as do some thirteen essays of one rater in four.
_LEAST_INFORMATION = 10
# Only the busiest raters are compared, since the fit's cost grows with the cube of their number.
_MOST_RATERS = 500


@dataclass(frozen=True)
class Ratings:
    """A trait's named ratings in one list, each with the number of its essay and of its rater among the `names`.

    `spreads` has the standard deviation of the ratings on each one's scale.
    """

    names: list[str]
    raters: np.ndarray
    essays: np.ndarray
    values: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, study: Study) -> "Ratings | None":
        """None unless two raters are named."""
        trait = study.trait
        if trait.raters is None:
            return None
        is_named = (trait.raters != "") & ~np.isnan(trait.ratings) & study.measured[:, None]
        names, counts = np.unique(trait.raters[is_named], return_counts=True)
        busiest = in_order(names[np.argsort(-counts, kind="stable")[:_MOST_RATERS]])
        if len(busiest) < 2:
            return None
        number_of = {name: number for number, name in enumerate(busiest)}
        raters = np.array([number_of.get(name, -1) for name in trait.raters[is_named]])
        essays = np.nonzero(is_named)[0][raters >= 0]
        values = trait.ratings[is_named][raters >= 0]
        spreads = np.ones(len(values))
        for part in study.parts.values():
            if (own := part.mask[essays]).any():
                spreads[own] = values[own].std() or 1
        return cls(busiest, raters[raters >= 0], essays, values, spreads)


@dataclass(frozen=True)
class Severity:
    """`found` is in standard deviations of the ratings, and is above zero for a rater who marks lower.

    `peers` is the number of raters, this one included, whose median it is measured from.
    """

    found: Estimate
    basis: str
    peers: int
    finding: str


def severities(study: Study, ratings: Ratings) -> list[Severity]:
    """One for each rater."""
    enough_peers = min(_FEWEST_FOR_A_MAJORITY, len(ratings.names))

    def merit(severity: Severity) -> tuple[bool, bool, bool]:
        is_judged = severity.finding != NOT_JUDGED
        return is_judged and severity.peers >= enough_peers, is_judged, severity.found.value is not None

    both = zip(_by_shared_essays(study, ratings), _by_machine(study, ratings), strict=True)
    return [max(pair, key=merit) for pair in both]


def _by_shared_essays(study: Study, ratings: Ratings) -> list[Severity]:
    design = Design(ratings.raters, numbered(ratings.essays), ratings.essays, study.sample)
    fit = design.fit(-ratings.values / ratings.spreads)
    is_shared = np.bincount(ratings.essays)[ratings.essays] > 1
    return _judged(design, fit.effects[None], _has_enough(study, ratings, is_shared), BY_SHARED_ESSAYS)


def _by_machine(study: Study, ratings: Ratings) -> list[Severity]:
    """A rater may have had the better essays, and what a point of the machine's is worth is not known exactly.

    It lies between the slopes of the regressions in the two directions (Frisch's bounds), so the interval covers both.
    The lesser is right if the essays were dealt out at random, so the greater counts only as far as they were not.
    """
    evidence = study.evidence
    periods = None if evidence.periods is None else evidence.periods.of_essays
    factors = (evidence.groups, evidence.prompts, periods, *evidence.subgroups.values())
    blocks = numbered(*(factor[ratings.essays] for factor in factors if factor is not None))
    design = Design(ratings.raters, blocks, ratings.essays, study.sample)
    scores = study.scores(score_type="raw").mean(axis=0)[ratings.essays]
    human = design.fit(ratings.values / ratings.spreads)
    machine = design.fit(scores / ratings.spreads)
    covariance = human.residuals @ machine.residuals
    slopes = [np.nan]
    if covariance > 1e-9:
        least = covariance / (machine.residuals @ machine.residuals)
        most = (human.residuals @ human.residuals) / covariance
        most = least + (most - least) * _share_beyond_chance(machine.effects[design.information >= _LEAST_INFORMATION])
        slopes = [np.sqrt(least * most), least, most]
    effects = np.multiply.outer(slopes, machine.effects) - human.effects
    return _judged(design, effects, _has_enough(study, ratings, np.ones(len(blocks), bool)), BY_MACHINE)


def _share_beyond_chance(effects: np.ndarray) -> float:
    """How much of the effects' spread is more than their errors explain. Each row has one effect's draws."""
    spread = np.sum(effects[:, 0] ** 2)
    return max(1 - float(effects.var(axis=1).sum() / spread), 0) if spread else 1.0


def _has_enough(study: Study, ratings: Ratings, counted: np.ndarray) -> np.ndarray:
    """For each rater, whether these ratings are of enough essays that are independent of each other."""
    clusters = ratings.essays if study.evidence.clusters is None else study.evidence.clusters[ratings.essays]
    raters, _ = np.unique(np.stack([ratings.raters, clusters])[:, counted], axis=1)
    return np.bincount(raters, minlength=len(ratings.names)) >= FEWEST_ESSAYS


def _judged(design: Design, effects: np.ndarray, has_enough: np.ndarray, basis: str) -> list[Severity]:
    """Each rater is measured from the median of those whom they can be compared with, which one rater cannot move far.

    The axes of `effects` are its versions, the raters and the draws. The first version gives the values.
    """
    is_steady = design.information >= _LEAST_INFORMATION
    severities = [Severity(Estimate(None), "", peers=1, finding=NOT_JUDGED)] * len(has_enough)
    for circle in _circles(design):
        peers = circle[is_steady[circle]] if is_steady[circle].sum() > 1 else circle
        is_judged = has_enough[circle] & is_steady[circle] & is_steady[peers].all()
        # With an even number of peers, two stand in the middle.
        milder, harsher = (np.quantile(effects[:, peers], 0.5, axis=1, method=side) for side in ("lower", "higher"))
        for rater, judged in zip(circle, is_judged, strict=True):
            own = effects[:, rater]
            found = _covering(own - (milder + harsher) / 2)
            finding = _finding(found, _covering(own - milder), _covering(own - harsher)) if judged else NOT_JUDGED
            severities[rater] = Severity(found, "" if found.value is None else basis, len(peers), finding)
    return severities


def _circles(design: Design) -> Iterator[np.ndarray]:
    for circle in np.flatnonzero(np.bincount(design.circles) > 1):
        yield np.flatnonzero(design.circles == circle)


def _covering(draws: np.ndarray) -> Estimate:
    """The first row's value, with an interval that covers every row's."""
    estimates = list(map(estimate, draws))
    ends = [end for one in estimates for end in one[1:] if end is not None]
    return Estimate(estimates[0].value, min(ends, default=None), max(ends, default=None))


def _finding(from_median: Estimate, from_milder: Estimate, from_harsher: Estimate) -> str:
    """A rater is named for lying beyond the allowance that the machine gets, from more than half of the raters."""
    if from_median.low is None:
        return NOT_JUDGED
    if _side(from_harsher) > 0:
        return HARSH
    if _side(from_milder) < 0:
        return LENIENT
    return NO_MAJORITY if _side(from_median) and _is_split(from_milder, from_harsher) else NOT_APART


def _side(found: Estimate) -> int:
    """1 if the whole interval lies above the allowance, -1 if it lies below, and otherwise 0."""
    return int((found.low or 0) > SMD.high) - int((found.high or 0) < SMD.low)


def _is_split(from_milder: Estimate, from_harsher: Estimate) -> bool:
    """Whether the two middle raters are so far apart that the median stands for neither."""
    return (from_milder.value or 0) - (from_harsher.value or 0) > SMD.high - SMD.low


def corrected(study: Study, ratings: Ratings, found: list[Severity]) -> Study:
    """With each harsh or lenient rater's ratings moved by their severity, and the scores that they make likewise."""
    shifts = np.array([one.found.value if one.finding in NAMED else 0.0 for one in found])
    trait = study.trait
    if trait.raters is None or not shifts.any():
        return study
    moves = np.zeros(trait.ratings.shape)
    by_name = np.array(ratings.names, object)[ratings.raters]
    columns = (trait.raters[ratings.essays] == by_name[:, None]).argmax(axis=1)
    moves[ratings.essays, columns] = shifts[ratings.raters] * ratings.spreads
    counts = np.sum((trait.raters != "") & ~np.isnan(trait.ratings), axis=1)
    of_scores = moves.sum(axis=1) / np.maximum(counts, 1) * study.ratings_summed
    moved = replace(trait, human=trait.human + of_scores, ratings=trait.ratings + moves)
    return Study(study.evidence, moved, study.sample)
