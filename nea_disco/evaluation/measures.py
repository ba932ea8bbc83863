"""Agreement between people's scores and a machine's, on one scale. docs/evaluation.md has each formula."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nea_disco.evaluation.bootstrap import Draws, Sample, ratio
from nea_disco.io.labels.scales import Scale

# A variance this small a share of the mean square is the rounding error of a constant.
_ROUNDING = 1e-11


@dataclass(frozen=True)
class Moments:
    """Of two sets of scores for the same essays. The variances and the covariance divide by the `count`."""

    count: Draws
    means: tuple[Draws, Draws]
    variances: tuple[Draws, Draws]
    covariance: Draws
    mse: Draws

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray, sample: Sample) -> "Moments":
        origins = [float(scores[0]) if len(scores) else 0.0 for scores in (first, second)]
        a = first - origins[0]
        b = second - origins[1]
        count, mean_a, mean_b, aa, bb, ab, mse = sample.means(a, b, a * a, b * b, a * b, (first - second) ** 2)
        variances = _variance(mean_a, aa), _variance(mean_b, bb)
        covariance = (ab - mean_a * mean_b) * (np.minimum(*variances) > 0)
        return cls(count, (mean_a + origins[0], mean_b + origins[1]), variances, covariance, mse)

    @property
    def deviations(self) -> list[Draws]:
        """These divide by the count less 1."""
        return [np.sqrt(ratio(variance * self.count, self.count - 1)) for variance in self.variances]

    @property
    def qwk(self) -> Draws:
        """With quadratic weights, kappa's sums over the confusion matrix come to this, and count unused points too."""
        by_chance = self.variances[0] + self.variances[1] + (self.means[1] - self.means[0]) ** 2
        return ratio(2 * self.covariance, by_chance)

    @property
    def pearson(self) -> Draws:
        return ratio(self.covariance, np.sqrt(self.variances[0] * self.variances[1])).clip(-1, 1)


def _variance(mean: Draws, mean_square: Draws) -> Draws:
    variance = mean_square - mean**2
    return np.asarray(variance * (variance > _ROUNDING * mean_square))


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1, with ties at their mean rank. SciPy's function for this takes a second to load."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    mean_ranks = counts.cumsum() - (counts - 1) / 2
    return np.where(np.isnan(values), np.nan, mean_ranks[places])


def agreement(
    human: np.ndarray, machine: np.ndarray, scale: Scale, sample: Sample, between_raters: bool = False
) -> dict[str, Draws]:
    """Exact and adjacent agreement are undefined on a scale with no steps. Raters' SMD is over their pooled spread."""
    plain = Moments.of(human, machine, sample)
    exact = adjacent = plain.mse * np.nan
    if scale.step:
        points = scale.points(human), scale.points(machine)
        apart = np.abs(points[0] - points[1])
        _, exact, adjacent = sample.means(apart == 0, apart <= 1)
    spread = np.hypot(*plain.deviations) / 2**0.5 if between_raters else plain.deviations[0]
    return {
        "mse": plain.mse,
        "qwk": rounded_qwk(human, machine, scale, sample),
        "qwk_continuous": plain.qwk,
        "exact": exact,
        "adjacent": adjacent,
        "pearson": plain.pearson,
        "spearman": Moments.of(ranks(human), ranks(machine), sample).pearson,
        "smd": ratio(plain.means[1] - plain.means[0], spread),
    }


def rounded_qwk(human: np.ndarray, machine: np.ndarray, scale: Scale, sample: Sample) -> Draws:
    """QWK of the scores at the scale's points. On a scale with no steps, it is the continuous QWK."""
    if scale.step:
        return Moments.of(scale.points(human), scale.points(machine), sample).qwk
    return Moments.of(human, machine, sample).qwk


def qwk_within(first: np.ndarray, second: np.ndarray, prompts: np.ndarray, sample: Sample) -> Draws:
    """Continuous QWK, where chance agreement is that between two different essays on the same prompt.

    So a scorer gets no credit for knowing which prompts are easy, and small prompts do not count against it.
    """
    _, numbers, sizes = np.unique(prompts, return_inverse=True, return_counts=True)
    first_centred, second_centred = (one - (np.bincount(numbers, one) / sizes)[numbers] for one in (first, second))
    size = sizes[numbers]
    has_peers = size > 1
    products = first_centred * second_centred * size / np.maximum(size - 1, 1)
    covariance, squared_error = sample.sums(products, (first - second) ** 2 * has_peers)
    return ratio(2 * covariance, 2 * covariance + squared_error)


def prmse(ratings: np.ndarray, machine: np.ndarray, sample: Sample) -> Draws:
    """The share of the true scores' variance that the machine accounts for. `ratings` has a row an essay."""
    counts = np.sum(~np.isnan(ratings), axis=1)
    means = np.nanmean(ratings, axis=1)
    within = np.nansum((ratings - means[:, None]) ** 2, axis=1)
    centred = means - means[:1].sum()
    essays, total, squares, within = sample.sums(np.ones(len(counts)), counts, counts**2, within)
    misses, first, second = sample.sums(counts * (means - machine) ** 2, counts * centred, counts * centred**2)
    error = ratio(within, total - essays)
    between = total * _variance(ratio(first, total), ratio(second, total))
    true_variance = ratio(between - (essays - 1) * error, total - ratio(squares, total))
    return np.asarray(1 - ratio(ratio(misses - essays * error, total), true_variance))


def subgroup_sums(
    human: np.ndarray, machine: np.ndarray, subgroups: Mapping[str, np.ndarray], sample: Sample
) -> dict[str, Draws]:
    """For each subgroup's essays: the sum of z(machine) - z(human), and then their count."""
    whole = Moments.of(human, machine, sample)
    sums = {}
    for name, mask in subgroups.items():
        count, *totals = sample.only(mask).sums(np.ones(mask.sum()), human[mask], machine[mask])
        z_human, z_machine = (ratio(totals[at] - count * whole.means[at], whole.deviations[at]) for at in (0, 1))
        sums[name] = np.stack([np.where(count > 0, z_machine - z_human, 0), count])
    return sums


def length_measures(human: np.ndarray, machine: np.ndarray, words: np.ndarray, sample: Sample) -> dict[str, Draws]:
    """The share of each side's variance that log length explains, and their correlation once it is taken out."""
    length = np.log1p(words)
    with_human, with_machine = (Moments.of(length, scores, sample).pearson for scores in (human, machine))
    left = np.sqrt((1 - with_human**2) * (1 - with_machine**2))
    beyond = ratio(Moments.of(human, machine, sample).pearson - with_human * with_machine, left * (left > 1e-6))
    return {"human_r2": with_human**2, "machine_r2": with_machine**2, "partial_r": beyond}


def nea_measures(
    human: np.ndarray, machine: np.ndarray, groups: np.ndarray, scales: Mapping[str, Scale]
) -> dict[str, float]:
    """What NEA logs, under its names, averaged over the prompts."""
    from scipy.stats import kendalltau
    from sklearn.metrics import cohen_kappa_score

    rows = []
    for group in np.unique(groups):
        scale = scales[group]
        pair = (human[groups == group], machine[groups == group])
        found = agreement(*pair, scale, Sample.plain(len(pair[0])))
        with warnings.catch_warnings(action="ignore"):
            kendall = kendalltau(*pair).statistic
            linear = np.nan
            if scale.step:
                points = [scale.points(scores).astype(int) for scores in pair]
                linear = cohen_kappa_score(*points, labels=np.arange(np.max(points) + 1), weights="linear")
        rows.append([found["qwk"][0], linear, found["pearson"][0], found["spearman"][0], kendall])
    return dict(zip(("QWK", "LWK", "PRS", "SPR", "Tau"), np.mean(rows, axis=0).tolist(), strict=True))


def pair_counts(human: np.ndarray, machine: np.ndarray, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each family: its pairs that are put in the right order, with a tie as half, and all its pairs."""
    order = np.argsort(families, kind="stable")
    counts = []
    for family in np.split(order, np.unique(families[order], return_index=True)[1][1:]):
        margins = [machine[essay] - machine[family[human[family] < human[essay]]] for essay in family]
        counts.append((sum(np.sum(np.sign(one) + 1) for one in margins) / 2, sum(map(len, margins))))
    right, pairs = np.array(counts, float).T
    return right, pairs
