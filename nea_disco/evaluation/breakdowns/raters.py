"""Each named rater beside the other raters and the machine."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nea_disco.evaluation.bootstrap import Draws, Estimate, estimate
from nea_disco.evaluation.breakdowns.severity import Ratings, Severity, corrected, severities
from nea_disco.evaluation.measures import agreement
from nea_disco.evaluation.study import Measures, Study, averaged


class RaterFigures(NamedTuple):
    name: str
    essays: int
    shared_essays: int
    severity: Severity
    estimates: dict[str, Estimate]


class Panel:
    """A trait's named raters, of whom there may be none. `corrected` is the study without their odd severities."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._ratings = Ratings.of(study)
        self._severities = severities(study, self._ratings) if self._ratings else []
        self.corrected = corrected(study, self._ratings, self._severities) if self._ratings else study
        # On the scale of one rating.
        self._machine = study.scores().mean(axis=0) / study.ratings_summed

    def raters(self) -> Iterator[RaterFigures]:
        """Agreement with the others is over every pair of this rater's rating and another's of the same essay."""
        ratings = self._ratings
        if ratings is None:
            return
        own, others = _pairs(ratings.essays)
        for rater, (name, severity) in enumerate(zip(ratings.names, self._severities, strict=True)):
            estimates = {"severity": severity.found}
            if len(self.study.parts) == 1:
                in_points = (None if end is None else end * float(ratings.spreads[0]) for end in severity.found)
                estimates["severity_points"] = Estimate(*in_points)
            paired = ratings.raters[own] == rater
            if paired.any():
                with_others = _agreement(self.study, ratings, own[paired], ratings.values[others[paired]])
                estimates |= {key: estimate(with_others[key]) for key in ("qwk", "exact", "adjacent")}
            marked = np.flatnonzero(ratings.raters == rater)
            with_machine = _agreement(self.study, ratings, marked, self._machine[ratings.essays[marked]])
            estimates["machine_qwk"] = estimate(with_machine["qwk"])
            shared = len(set(own[paired]))
            yield RaterFigures(name, essays=len(marked), shared_essays=shared, severity=severity, estimates=estimates)

    def by_period(self) -> Iterator[tuple[str, str, int, Draws]]:
        """Each period and rater, their number of essays, and the mean of the machine's score less the rating.

        That is in the ratings' standard deviations, so that scales can be pooled.
        """
        ratings = self._ratings
        periods = self.study.evidence.periods
        if ratings is None or periods is None:
            return
        differences = (self._machine[ratings.essays] - ratings.values) / ratings.spreads
        for number, period in enumerate(periods.names):
            places = np.flatnonzero(periods.of_essays[ratings.essays] == number)
            for rater in np.unique(ratings.raters[places]):
                own = places[ratings.raters[places] == rater]
                _, difference = self.study.sample.only(ratings.essays[own]).means(differences[own])
                yield period, ratings.names[rater], len(own), difference


def _pairs(essays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of each two ratings of one essay, both ways round. An essay's ratings stand together."""
    gaps = range(1, np.bincount(essays).max())
    starts = [(np.flatnonzero(essays[gap:] == essays[:-gap]), gap) for gap in gaps]
    firsts = np.concatenate([np.zeros(0, int), *(places for places, _ in starts)])
    seconds = np.concatenate([np.zeros(0, int), *(places + gap for places, gap in starts)])
    return np.r_[firsts, seconds], np.r_[seconds, firsts]


def _agreement(study: Study, ratings: Ratings, places: np.ndarray, others: np.ndarray) -> Measures:
    """Of the ratings at these `places` with the `others`, on each scale apart."""
    essays = ratings.essays[places]
    found = []
    for part in study.parts.values():
        if (kept := part.mask[essays]).any():
            scale = part.raters.scale if part.raters else part.scale
            found.append(agreement(ratings.values[places[kept]], others[kept], scale, study.sample.only(essays[kept])))
    return averaged(found)
