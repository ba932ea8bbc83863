"""Two scorers on the same essays: the grades that change, and the paired differences in agreement with raters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nea_disco.evaluation.bootstrap import Draws, Sample
from nea_disco.evaluation.findings import Figures, figures_of
from nea_disco.evaluation.measures import Moments
from nea_disco.evaluation.study import Measures, averaged
from nea_disco.io.labels.scales import Scale, in_order
from nea_disco.scoring.calibration.rescaling import rounded

PROMPT = "prompt"
# On a scale with no steps, any two scorers would differ on every essay.
STEPS_OF_ANY_SCALE = 10


@dataclass(frozen=True)
class Output:
    """One scorer's scores of one trait, with a value an essay. `groups` tell which of the `scales` each one is on."""

    raw: np.ndarray
    scaled: np.ndarray
    groups: np.ndarray
    scales: Mapping[str, Scale]

    @property
    def grades(self) -> np.ndarray:
        return rounded(self.scaled, self.groups, self.scales)

    @property
    def steps(self) -> np.ndarray:
        """The grades, with a scale that has no steps cut into some."""
        stepped = {
            group: replace(scale, step=scale.step or (scale.high - scale.low) / STEPS_OF_ANY_SCALE)
            for group, scale in self.scales.items()
        }
        return rounded(self.scaled, self.groups, stepped)


@dataclass(frozen=True)
class TraitPair:
    """The `human` scores are NaN where an essay has none, or where either scorer has learned from it."""

    name: str
    old: Output
    new: Output
    human: np.ndarray

    @property
    def groups(self) -> np.ndarray:
        """Those of the scorer that tells more scales apart."""
        return max(self.new, self.old, key=lambda output: len(output.scales)).groups

    @property
    def is_scored(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.old.scaled + self.new.scaled))


@dataclass(frozen=True)
class Comparison:
    """Essays in one of the `clusters` are not independent. `prompts` and `subgroups` have a label for each essay."""

    traits: Sequence[TraitPair]
    clusters: np.ndarray
    prompts: np.ndarray | None = None
    subgroups: Mapping[str, np.ndarray] = field(default_factory=dict)


def comparison_figures(comparison: Comparison) -> Figures:
    """In the form of `metrics.json`. At the top is the share of grades that change, as a mean over the traits."""
    sample = Sample.of_clusters(comparison.clusters)
    studies = [_Study(pair, sample) for pair in comparison.traits]
    everything = np.ones(len(comparison.clusters), bool)
    changed = np.mean([study.changes(everything)["grades_changed"] for study in studies], axis=0)

    def by_label(labels: np.ndarray, key: str) -> Iterator[Figures]:
        for study in studies:
            for label in in_order(labels[study.pair.is_scored]):
                yield {"trait": study.pair.name, key: label, **study.figures(labels == label)}

    by_column = comparison.subgroups.items()
    return {
        **figures_of({"grades_changed": changed}),
        "essays": len(everything),
        "traits": {study.pair.name: study.figures(everything) | {"grades": study.crosstabs()} for study in studies},
        "prompts": [] if comparison.prompts is None else list(by_label(comparison.prompts, PROMPT)),
        "subgroups": [{"column": name, **row} for name, labels in by_column for row in by_label(labels, "subgroup")],
    }


def paired(old: Measures, new: Measures) -> Measures:
    """Each measure of both scorers, and the new one's less the old one's. Both must come from the same draws."""
    found: Measures = {}
    for name in old:
        found |= {f"{name}_old": old[name], f"{name}_new": new[name], f"{name}_difference": new[name] - old[name]}
    return found


def grade_measures(human: np.ndarray, scaled: np.ndarray, grades: np.ndarray, sample: Sample) -> dict[str, Draws]:
    """The measures that calibration can move. The mean error is the scorer's less the raters'."""
    moments = Moments.of(human, scaled, sample)
    return {
        "scaled_mse": moments.mse,
        "qwk": Moments.of(human, grades, sample).qwk,
        "mean_error": moments.means[1] - moments.means[0],
    }


class _Study:
    """One trait's figures, for any of the essays."""

    def __init__(self, pair: TraitPair, sample: Sample) -> None:
        self.pair = pair
        self._sample = sample
        self._steps = pair.old.steps, pair.new.steps
        self._grades = pair.old.grades, pair.new.grades

    def figures(self, essays: np.ndarray) -> Figures:
        essays = essays & self.pair.is_scored
        rated = essays & ~np.isnan(self.pair.human)
        groups = self.pair.groups
        agreement = averaged([self._agreement(rated & (groups == group)) for group in in_order(groups[rated])])
        counts = {"essays": int(essays.sum()), "measured_essays": int(rated.sum())}
        return counts | figures_of(self.changes(essays) | agreement)

    def changes(self, essays: np.ndarray) -> Measures:
        essays = essays & self.pair.is_scored
        old, new = (steps[essays] for steps in self._steps)
        _, changed, raised, lowered, mean = self._sample.only(essays).means(new != old, new > old, new < old, new - old)
        return {"grades_changed": changed, "grades_raised": raised, "grades_lowered": lowered, "mean_change": mean}

    def _agreement(self, essays: np.ndarray) -> Measures:
        """Of essays on one scale."""
        sample = self._sample.only(essays)
        human = self.pair.human[essays]

        def measures(output: Output, grades: np.ndarray) -> Measures:
            raw_mse = Moments.of(human, output.raw[essays], sample).mse
            return {"mse": raw_mse, **grade_measures(human, output.scaled[essays], grades[essays], sample)}

        return paired(*map(measures, (self.pair.old, self.pair.new), self._grades))

    def crosstabs(self) -> list[Figures]:
        """For each scale, the counts with a row for each old grade and a column for each new one."""
        found = []
        pair = self.pair
        for group in in_order(pair.groups[pair.is_scored]):
            essays = pair.is_scored & (pair.groups == group)
            points, places = np.unique(np.concatenate([steps[essays] for steps in self._steps]), return_inverse=True)
            counts = np.zeros((len(points), len(points)), int)
            np.add.at(counts, tuple(places.reshape(2, -1)), 1)
            scale = pair.new.scales[pair.new.groups[essays][0]]
            labels = [scale.level(point) if scale.levels else f"{point:g}" for point in points]
            found.append({"scale": group, "grades": labels, "counts": counts.tolist()})
        return found
