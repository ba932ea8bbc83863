"""One trait's measures, for each prompt apart and averaged over the seeds, with their bootstrap draws."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from nea_disco.evaluation.bootstrap import Draws, Sample, over_seeds, ratio, wilcoxon_p
from nea_disco.evaluation.evidence import Evidence, Raters, TraitScores
from nea_disco.evaluation.measures import Moments, agreement, length_measures, prmse, subgroup_sums
from nea_disco.io.scales import in_order

Measures = dict[str, Draws]


class Subgroup(NamedTuple):
    column: str
    name: str
    essays: np.ndarray
    difference: Draws


def averaged(parts: Sequence[Measures]) -> Measures:
    """Each measure's mean over the parts that have it. It is undefined where one of them is."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: np.mean([part[name] for part in parts if name in part], axis=0) for name in names}


def _over_seeds(seeds: Sequence[Measures]) -> Measures:
    return {name: over_seeds([seed[name] for seed in seeds]) for name in seeds[0]}


class Study:
    def __init__(self, evidence: Evidence, trait: TraitScores, sample: Sample) -> None:
        self.evidence, self.trait, self._sample = evidence, trait, sample
        self.prompts = evidence.by_prompt(trait)
        found = (
            (name, Raters.of(trait.human[own], trait.ratings[own], trait.scales[name]))
            for name, own in self.prompts.items()
        )
        self.raters = {name: raters for name, raters in found if raters}
        self._by_seed = cache(self._each_seed)
        self.subgroups = cache(lambda system, score_type: list(self._subgroups(system, score_type)))

    def measures(self, system: str, score_type: str) -> dict[str, Measures]:
        """By prompt."""
        return {prompt: _over_seeds(seeds) for prompt, seeds in self._by_seed(system, score_type).items()}

    def seed_values(self, system: str, score_type: str, name: str) -> list[float]:
        by_prompt = self._by_seed(system, score_type).values()
        return list(np.mean([[seed[name][0] for seed in seeds] for seeds in by_prompt], axis=0))

    def _each_seed(self, system: str, score_type: str) -> dict[str, list[Measures]]:
        scores = self.evidence.scores(self.trait, system, score_type)
        return {prompt: [self._measured(prompt, seed[own]) for seed in scores] for prompt, own in self.prompts.items()}

    def _measured(self, prompt: str, machine: np.ndarray) -> Measures:
        own = self.prompts[prompt]
        sample = self._sample.only(own)
        found = agreement(self.trait.human[own], machine, self.trait.scales[prompt], sample)
        if raters := self.raters.get(prompt):
            ratings, machine, once, twice = raters.ratings, machine / raters.factor, raters.once, raters.twice
            found["prmse"] = prmse(ratings[once], machine[once], sample.only(once))
            first, second = ratings[twice, :2].T
            ours, theirs = (Moments.of(first, other, sample.only(twice)).qwk for other in (machine[twice], second))
            found["degradation"] = ours - theirs
        return found

    def between_raters(self) -> dict[str, Measures]:
        """By prompt: the second rating against the first."""
        found = {}
        for prompt, raters in self.raters.items():
            first, second = raters.ratings[raters.twice, :2].T
            sample = self._sample.only(self.prompts[prompt]).only(raters.twice)
            found[prompt] = agreement(first, second, raters.scale, sample, between_raters=True)
        return found

    def _within(self, essays: np.ndarray, measure: Callable[[np.ndarray, np.ndarray], Measures]) -> Measures:
        """`measure` is given those of the essays that are of one prompt, and a seed's judged scores of them."""
        scores, parts = self.evidence.scores(self.trait), (own & essays for own in self.prompts.values())
        return averaged([_over_seeds([measure(own, seed[own]) for seed in scores]) for own in parts if own.any()])

    def errors(self, essays: np.ndarray) -> Measures:
        def measure(own: np.ndarray, machine: np.ndarray) -> Measures:
            found = Moments.of(self.trait.human[own], machine, self._sample.only(own))
            return {"mean_error": found.means[1] - found.means[0], "mse": found.mse}

        return self._within(essays, measure)

    def length(self, words: np.ndarray) -> Measures:
        def measure(own: np.ndarray, machine: np.ndarray) -> Measures:
            return length_measures(self.trait.human[own], machine, words[own], self._sample.only(own))

        return self._within(np.ones(len(words), bool), measure)

    def _subgroups(self, system: str, score_type: str) -> Iterator[Subgroup]:
        """Scores are standardised within each prompt, and a subgroup's essays are then pooled."""
        scores = self.evidence.scores(self.trait, system, score_type)
        known = np.any(list(self.prompts.values()), axis=0)
        for column, cells in self.evidence.subgroups.items():
            members = {name: known & (cells == name) for name in in_order(cells[known])}
            seeds = _over_seeds([self._differences(seed, members) for seed in scores])
            yield from (Subgroup(column, name, members[name], difference) for name, difference in seeds.items())

    def _differences(self, machine: np.ndarray, members: Mapping[str, np.ndarray]) -> Measures:
        parts = [
            subgroup_sums(
                self.trait.human[own],
                machine[own],
                {name: of[own] for name, of in members.items()},
                self._sample.only(own),
            )
            for own in self.prompts.values()
        ]
        return {name: ratio(*np.sum([part[name] for part in parts], axis=0)) for name in members}

    def wilcoxon(self, system: str, other: str) -> float | None:
        """On each essay's squared error, averaged over the seeds. Several scales are each laid on 0 to 1."""
        errors = [
            ((self.evidence.scores(self.trait, name) - self.trait.human) ** 2).mean(axis=0) for name in (system, other)
        ]
        spans = {
            prompt: scale.high - scale.low if len(self.prompts) > 1 else 1
            for prompt, scale in self.trait.scales.items()
        }
        differences = np.concatenate(
            [(errors[0] - errors[1])[own] / (spans[name] or 1) ** 2 for name, own in self.prompts.items()]
        )
        return wilcoxon_p(differences)
