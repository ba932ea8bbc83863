"""QWK of a program's arrays, whose scale may have to be inferred."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from nea_disco.errors import InputError
from nea_disco.evaluation.bootstrap import Sample
from nea_disco.evaluation.measures import agreement
from nea_disco.io.labels.arrays import check_no_slips, checked_scales, checked_scores, checked_weights
from nea_disco.io.labels.scales import Scale, inferred_scale

_HALF_POINT = 0.5
_FEWEST_TO_SHOW_A_STEP = 12


def mean_qwk(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None,
    scale: str | None = None,
    fitted: Sequence[Scale | None] = (),
) -> float:
    """The mean over the traits. Without a `scale`, each goes by the one that was `fitted`, or else by its scores."""
    humans = checked_scores(y_true, "y_true")
    machines = checked_scores(y_pred, "y_pred", len(humans))
    if machines.shape != humans.shape or np.isnan(machines[~np.isnan(humans)]).any():
        raise InputError(f"y_pred needs a number for each score of y_true, whose shape is {humans.shape}.")
    weights = checked_weights(sample_weight, len(humans))
    kappas = []
    for trait, declared in enumerate(checked_scales(humans, scale, "y_true")):
        known = ~np.isnan(humans[:, trait])
        human = humans[known, trait]
        machine = machines[known, trait]
        own = fitted[trait] if fitted else None
        if declared is None and not (own and own.holds(human).all()):
            check_no_slips(np.where(weights > 0, humans[:, trait], np.nan)[:, None], "y_true")
        trait_scale = declared or _shown_scale(human, machine, own).holding(machine)
        kappas.append(agreement(human, machine, trait_scale, Sample(weights[None], np.flatnonzero(known)))["qwk"][0])
    return float(np.mean(kappas))


def unrounded_if_in_doubt(human: np.ndarray) -> Scale | None:
    """A scale with no steps, if these few whole scores might come from one with half points."""
    shown = inferred_scale(human)
    return replace(shown, step=0) if shown.step > _HALF_POINT and len(human) < _FEWEST_TO_SHOW_A_STEP else None


def _shown_scale(human: np.ndarray, machine: np.ndarray, fitted: Scale | None) -> Scale:
    """From people's scores, and from the scale that was `fitted` or else from predictions that lie on half points."""
    if fitted is None:
        both = inferred_scale(np.r_[human, machine])
        return both if both.step == _HALF_POINT else inferred_scale(human)
    if fitted.holding(human).holds(human).all():
        return fitted.holding(human)
    return inferred_scale(np.r_[human, fitted.low, fitted.low + fitted.step, fitted.high])
