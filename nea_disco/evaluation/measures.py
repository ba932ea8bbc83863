"""Agreement between people's scores and a machine's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nea_disco.corpus.scales import ONE_GROUP, Scale


def qwk(human: np.ndarray, machine: np.ndarray, scale: Scale) -> float | None:
    """Quadratic weighted kappa, on scores rounded to the scale if it has steps. None if all are one and the same.

    With quadratic weights, the sums over the confusion matrix come to means and variances, so unused points of the
    scale count without being listed.
    """
    if scale.step:
        human, machine = scale.points(human), scale.points(machine)
    if np.ptp(np.r_[human, machine]) == 0:
        return None
    by_chance = human.var() + machine.var() + (human.mean() - machine.mean()) ** 2
    return round(float(1 - np.mean((human - machine) ** 2) / by_chance), 12) + 0.0


def agreement(human: np.ndarray, machine: np.ndarray, scale: Scale) -> dict[str, float | None]:
    return {"mse": float(np.mean((human - machine) ** 2)), "qwk": qwk(human, machine, scale)}


def agreement_by_group(
    human: np.ndarray, machine: np.ndarray, groups: np.ndarray, scales: Mapping[str, Scale] | None
) -> dict[str, Any]:
    """Groups on different scales are measured apart, and then averaged. Without `scales`, nothing is rounded."""
    known = ~np.isnan(human) & ~np.isnan(machine)
    apart = {}
    for group in dict.fromkeys(groups[known].tolist()):
        own = known & (groups == group)
        apart[group] = agreement(human[own], machine[own], scales[group] if scales else Scale(-np.inf, np.inf, 0))
    means = {name: mean_of([figures[name] for figures in apart.values()]) for name in ("mse", "qwk")}
    return means if set(apart) <= {ONE_GROUP} else {**means, "groups": apart}


def mean_of(values: Sequence[float | None]) -> float | None:
    """Undefined if any of them is."""
    return None if not values or None in values else float(np.array(values).mean())
