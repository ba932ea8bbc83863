"""Fitting the padding head: a penalty on the signs of padding that takes back what padding would gain.

It has so few weights, none of them negative, that some hundred essays fit it, and that it meets kinds of padding that
it has not seen. No human score is used.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize

from nea_disco.features.padding import PADDING_MEASURES
from nea_disco.model_file.spec import PaddingHead
from nea_disco.scoring.attacks.text import AttackSet
from nea_disco.scoring.corrections import MOST_TAKEN, SHARPNESS, padding_units

# Where training leaves a weight free, it keeps this one, which answers padding that gained nothing in training.
_USUAL_WEIGHT = 0.04
_DECAY = 0.1
_FIRST_THRESHOLD = 2.0
_HIGHEST_THRESHOLD = 3.0
# The most that the penalty's variance on real essays should be, as a share of the raters'. Padding on an essay's own
# subject can hardly be told from its own text, so the least strict demands give way to that.
BUDGET = 0.04
_STRICT = 0.5
_GIVING_WAY = (1, 0.3, 0.1, 0)


def padding_head(real: np.ndarray, attacks: Sequence[AttackSet], deviations: np.ndarray) -> PaddingHead:
    """From the essays' `padding_measures`. `deviations` are those of the raters' scores, and the attacks' unit."""
    means = real.mean(axis=0)
    spreads = np.maximum(real.std(axis=0), list(PADDING_MEASURES.values()))
    sets = [(rows - means) / spreads for rows in (real, *(attack.features for attack in attacks))]
    count = real.shape[1]
    traits = len(deviations)

    def parts(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return flat[:count], flat[count : 2 * count], flat[2 * count :].reshape(count, traits)

    start = np.r_[np.full(count, _FIRST_THRESHOLD), np.zeros(count), np.full(count * traits, _USUAL_WEIGHT)]
    bounds = [(0, _HIGHEST_THRESHOLD)] * count + [(0, 1)] * count + [(0, np.inf)] * (count * traits)
    for share in _GIVING_WAY:
        eased = [
            replace(one, strictness=one.strictness * (share if one.strictness < _STRICT else 1)) for one in attacks
        ]
        loss = partial(_loss, sets=sets, attacks=eased)
        found = minimize(lambda flat, loss: loss(*parts(flat)), start, (loss,), "L-BFGS-B", True, bounds=bounds)
        thresholds, by_length, kernel = parts(found.x)
        taken = MOST_TAKEN * np.tanh(padding_units(sets[0], thresholds, by_length) @ kernel)
        if taken.var(axis=0).max() <= BUDGET:
            break
    scale = MOST_TAKEN * deviations
    offset = taken.mean(axis=0) * deviations
    return PaddingHead(*(part.tolist() for part in (means, spreads, thresholds, by_length, kernel, scale, offset)))


def _loss(
    thresholds: np.ndarray,
    by_length: np.ndarray,
    kernel: np.ndarray,
    sets: list[np.ndarray],
    attacks: Sequence[AttackSet],
) -> tuple[float, np.ndarray]:
    """The penalty's variance on the real essays, and how far each attack's mean drop falls short. With its gradient."""
    units = [padding_units(rows, thresholds, by_length) for rows in sets]
    real, *attacked = taken = [MOST_TAKEN * np.tanh(rows @ kernel) for rows in units]
    loss = real.var(axis=0).sum()
    slopes = [2 * (real - real.mean(axis=0)) / len(real)]
    for attack, penalty in zip(attacks, attacked, strict=True):
        short = np.maximum(attack.wanted - np.mean(attack.drops + penalty - real[attack.essays], axis=0), 0)
        loss += attack.strictness * np.sum(short**2)
        slopes.append(np.tile(-2 * attack.strictness * short / len(penalty), (len(penalty), 1)))
        np.subtract.at(slopes[0], attack.essays, slopes[-1])
    rows, hidden, penalties, slope = map(np.vstack, (sets, units, taken, slopes))
    at_sums = slope * (MOST_TAKEN - penalties**2 / MOST_TAKEN)
    at_units = at_sums @ kernel.T * -np.expm1(-hidden) * SHARPNESS
    at_kernel = hidden.T @ at_sums + 2 * _DECAY * (kernel - _USUAL_WEIGHT)
    gradient = np.r_[-at_units.sum(axis=0), rows[:, -1] @ at_units, at_kernel.ravel()]
    return loss + _DECAY * np.sum((kernel - _USUAL_WEIGHT) ** 2), gradient
