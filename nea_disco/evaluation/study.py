"""One trait's measures, for each prompt apart and averaged over the seeds, with their bootstrap draws."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from nea_disco.evaluation.bootstrap import Draws, Sample, over_seeds, ratio, wilcoxon_p
from nea_disco.evaluation.evidence import Evidence, Raters, TraitScores
from nea_disco.evaluation.measures import (
    Moments,
    agreement,
    length_measures,
    prmse,
    qwk_within,
    rounded_qwk,
    subgroup_sums,
)
from nea_disco.io.labels.scales import ONE_GROUP, Scale, in_order
from nea_disco.scoring.calibration.rescaling import rounded

Measures = dict[str, Draws]

_TRIM = 0.4998


class Part(NamedTuple):
    """The essays of one scale or prompt that have both scores. `mask` picks them from all the essays.

    `prompts` number their prompts, if they have several.
    """

    mask: np.ndarray
    human: np.ndarray
    scale: Scale
    sample: Sample
    raters: Raters | None
    prompts: np.ndarray | None = None

    @property
    def span(self) -> float:
        return self.scale.high - self.scale.low or 1

    def agreement(self, machine: np.ndarray) -> Measures:
        """Those that end in "_trim" are RSMTool's, on scores that are held to half a step beyond the scale."""
        machine = machine[self.mask]
        margin = _TRIM * self.scale.step
        found = agreement(self.human, machine, self.scale, self.sample)
        trimmed = machine.clip(self.scale.low - margin, self.scale.high + margin)
        moments = Moments.of(self.human, trimmed, self.sample)
        found |= {
            "qwk_trim": moments.qwk,
            "smd_trim": ratio(moments.means[1] - moments.means[0], moments.deviations[0]),
        }
        if self.prompts is not None:
            found["qwk_within"] = qwk_within(self.human, trimmed, self.prompts, self.sample)
        raters = self.raters
        if raters:
            machine = machine / raters.factor
            once = raters.once
            twice = raters.twice
            found["prmse"] = prmse(raters.ratings[once], machine[once], self.sample.only(once))
            first, second = raters.ratings[twice, :2].T
            ours, theirs = (Moments.of(first, other, self.sample.only(twice)).qwk for other in (machine[twice], second))
            on_all = Moments.of(raters.ratings[once, 0], trimmed[once] / raters.factor, self.sample.only(once)).qwk
            found |= {"degradation": ours - theirs, "degradation_trim": on_all - theirs}
            if self.prompts is not None:
                ours, theirs = (
                    qwk_within(first, other, self.prompts[twice], self.sample.only(twice))
                    for other in (trimmed[twice] / raters.factor, second)
                )
                found["degradation_within"] = ours - theirs
        return found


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
    """`parts` has one for each scale. Where prompts share a scale, `prompts` has one for each of those."""

    def __init__(self, evidence: Evidence, trait: TraitScores, sample: Sample) -> None:
        self.evidence = evidence
        self.trait = trait
        self.sample = sample
        self.parts: dict[str, Part] = {}
        self.prompts: dict[str, Part] = {}
        known = ~np.isnan(trait.human) & ~np.isnan(trait.systems[evidence.lead].raw).any(axis=0)
        for group, scale in trait.scales.items():
            mask = known & (evidence.groups == group)
            if mask.any():
                self._add_group(group, mask, scale)
        # The essays that have both scores.
        self.measured = np.zeros(len(known), bool)
        # How many ratings each essay's score is the sum of.
        self.ratings_summed = np.ones(len(known))
        for part in self.parts.values():
            self.measured |= part.mask
            self.ratings_summed[part.mask] = part.raters.factor if part.raters else 1
        self._by_seed = cache(self._each_seed)
        self.subgroups = cache(self._subgroups)

    def _add_group(self, group: str, mask: np.ndarray, scale: Scale) -> None:
        self.parts[group] = self._part(mask, scale)
        prompts = self.evidence.prompts
        if prompts is None or len(set(prompts[mask])) < 2:
            return
        _, numbers = np.unique(prompts[mask], return_inverse=True)
        if np.bincount(numbers).max() > 1:
            self.parts[group] = self.parts[group]._replace(prompts=numbers)
        for prompt in in_order(prompts[mask]):
            label = prompt if group == ONE_GROUP else f"{prompt} ({group})"
            self.prompts[label] = self._part(mask & (prompts == prompt), scale)

    def _part(self, mask: np.ndarray, scale: Scale) -> Part:
        human = self.trait.human[mask]
        raters = Raters.of(human, self.trait.ratings[mask], scale)
        return Part(mask, human, scale, self.sample.only(mask), raters)

    def scores(self, system: str | None = None, score_type: str | None = None) -> np.ndarray:
        """A row a seed. By default, those that the verdict is on."""
        evidence = self.evidence
        predictions = self.trait.systems[system or evidence.lead]
        score_type = score_type or evidence.score_type
        scores = predictions.scaled if "scaled" in score_type else predictions.raw
        return rounded(scores, evidence.groups, self.trait.scales) if "rounded" in score_type else scores

    def grades(self) -> np.ndarray:
        """The scores that a cut is applied to: the scaled ones, unless these very essays were needed to scale them."""
        return self.scores(score_type="scaled" if self.trait.systems[self.evidence.lead].is_held_out else "raw")

    def measures(self, system: str, score_type: str) -> dict[str, Measures]:
        """Of each of the `parts`."""
        return {prompt: _over_seeds(seeds) for prompt, seeds in self._by_seed(system, score_type).items()}

    def measures_of(self, part: Part, system: str, score_type: str) -> Measures:
        return _over_seeds([part.agreement(seed) for seed in self.scores(system, score_type)])

    def mean(self, system: str, score_type: str) -> Measures:
        return averaged(list(self.measures(system, score_type).values()))

    def seed_values(self, system: str, score_type: str, name: str) -> list[float]:
        by_prompt = self._by_seed(system, score_type).values()
        return list(np.mean([[seed[name][0] for seed in seeds] for seeds in by_prompt], axis=0))

    def _each_seed(self, system: str, score_type: str) -> dict[str, list[Measures]]:
        scores = self.scores(system, score_type)
        return {prompt: [part.agreement(seed) for seed in scores] for prompt, part in self.parts.items()}

    def _within(self, essays: np.ndarray, measure: Callable[[np.ndarray, np.ndarray], Measures]) -> Measures:
        """`measure` is given the mask of those essays that are of one prompt, and a seed's judged scores of them."""
        scores = self.scores()
        masks = (part.mask & essays for part in self.parts.values())
        return averaged([_over_seeds([measure(mask, seed[mask]) for seed in scores]) for mask in masks if mask.any()])

    def errors(self, essays: np.ndarray) -> Measures:
        def measure(mask: np.ndarray, machine: np.ndarray) -> Measures:
            found = Moments.of(self.trait.human[mask], machine, self.sample.only(mask))
            return {"mean_error": found.means[1] - found.means[0], "mse": found.mse}

        return self._within(essays, measure)

    def qwk(self, essays: np.ndarray) -> Measures:
        def measure(mask: np.ndarray, machine: np.ndarray) -> Measures:
            scale = self.trait.scales[self.evidence.groups[mask.argmax()]]
            return {"qwk": rounded_qwk(self.trait.human[mask], machine, scale, self.sample.only(mask))}

        return self._within(essays, measure)

    def length(self, words: np.ndarray) -> Measures:
        def measure(mask: np.ndarray, machine: np.ndarray) -> Measures:
            return length_measures(self.trait.human[mask], machine, words[mask], self.sample.only(mask))

        return self._within(np.ones(len(words), bool), measure)

    def _subgroups(self, system: str, score_type: str) -> list[Subgroup]:
        """Scores are standardised within each prompt, and a subgroup's essays are then pooled."""
        scores = self.scores(system, score_type)
        found = []
        for column, cells in self.evidence.subgroups.items():
            members = {name: self.measured & (cells == name) for name in in_order(cells[self.measured])}
            differences = _over_seeds([self._differences(seed, members) for seed in scores])
            found += [Subgroup(column, name, mask, differences[name]) for name, mask in members.items()]
        return found

    def _differences(self, machine: np.ndarray, members: Mapping[str, np.ndarray]) -> Measures:
        by_prompt = []
        for part in self.parts.values():
            within = {name: mask[part.mask] for name, mask in members.items()}
            by_prompt.append(subgroup_sums(part.human, machine[part.mask], within, part.sample))
        return {name: ratio(*np.sum([sums[name] for sums in by_prompt], axis=0)) for name in members}

    def wilcoxon(self, system: str, other: str) -> float | None:
        """On each essay's squared error, averaged over the seeds. Several scales are each laid on 0 to 1."""
        ours, theirs = (((self.scores(name) - self.trait.human) ** 2).mean(axis=0) for name in (system, other))
        parts = self.parts.values()
        differences = [(ours - theirs)[part.mask] / (part.span**2 if len(parts) > 1 else 1) for part in parts]
        return wilcoxon_p(np.concatenate(differences))
