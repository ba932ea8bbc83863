"""Agreement between people's scores and a machine's."""

import numpy as np

from nea_disco.corpus.scales import Scale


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
