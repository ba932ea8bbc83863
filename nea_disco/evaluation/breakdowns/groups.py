"""How a scorer treats each group of writers, after RSMTool's fairness analyses."""

from collections.abc import Iterator

import numpy as np

from nea_disco.evaluation.bootstrap import over_seeds
from nea_disco.evaluation.breakdowns.effects import Design, numbered
from nea_disco.evaluation.study import Measures, Part, Study, Subgroup, averaged

# People's scores count as equal within this many bands, if they take more values than that.
_MOST_LEVELS = 25


def group_measures(study: Study) -> Iterator[tuple[Subgroup, Measures]]:
    evidence = study.evidence
    conditional = {column: _at_equal_scores(study, cells) for column, cells in evidence.subgroups.items()}
    for group in study.subgroups(evidence.lead, evidence.score_type):
        measures = {"difference": group.difference, **study.errors(group.essays), **study.qwk(group.essays)}
        measures["conditional_difference"] = conditional[group.column][group.name]
        yield group, measures | flag_rate(study, group.essays) | _pass_rates(study, group.essays)


def flag_rate(study: Study, essays: np.ndarray) -> Measures:
    flagged = study.evidence.flagged
    return {} if flagged is None else {"flag_rate": study.sample.only(essays).means(flagged[essays])[1]}


def pass_mark(study: Study) -> float | None:
    """The first cut that was given for the trait."""
    return next(iter(study.evidence.cuts.get(study.trait.name, ())), None)


def _pass_rates(study: Study, essays: np.ndarray) -> Measures:
    """The shares that reach the pass mark by each side's scores, among the essays whose scale has that mark."""
    cut = pass_mark(study)
    if cut is None:
        return {}
    boundaries = np.full(len(essays), np.nan)
    for part in study.parts.values():
        if part.scale.low <= cut <= part.scale.high:
            boundaries[part.mask] = part.scale.boundary(cut)
    essays = essays & ~np.isnan(boundaries)
    passes = [scores[essays] >= boundaries[essays] for scores in (study.trait.human, *study.grades())]
    _, human, *seeds = study.sample.only(essays).means(*passes)
    machine = over_seeds(seeds)
    return {"pass_rate": machine, "human_pass_rate": human, "pass_difference": machine - human}


def _at_equal_scores(study: Study, cells: np.ndarray) -> Measures:
    """How much higher the machine scores each group than all the essays that people gave the same score.

    The gap between two groups is RSMTool's conditional score difference.
    """
    scores = study.scores()
    return averaged([_conditional(part, scores[:, part.mask], cells[part.mask]) for part in study.parts.values()])


def _conditional(part: Part, seeds: np.ndarray, cells: np.ndarray) -> Measures:
    names, groups = np.unique(cells, return_inverse=True)
    design = Design(groups, numbered(_levels(part.human)), np.arange(len(groups)), part.sample)
    fits = [design.fit(machine - part.human) for machine in seeds]
    sizes = np.bincount(groups)
    found = {}
    for group, name in enumerate(names):
        peers = design.circles == design.circles[group]
        draws = over_seeds([fit.effects[group] - np.average(fit.effects, 0, sizes * peers) for fit in fits])
        (count,) = part.sample.sums(groups == group)
        found[name] = np.where((count > 0) & (peers.sum() > 1), draws, np.nan)
    return found


def _levels(human: np.ndarray) -> np.ndarray:
    if len(np.unique(human)) <= _MOST_LEVELS:
        return human
    return np.searchsorted(np.quantile(human, np.arange(1, _MOST_LEVELS) / _MOST_LEVELS), human)
