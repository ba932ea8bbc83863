"""Scores and weights that a program passes as arrays. Errors call them by the argument's name."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nea_disco.errors import ConfigError, InputError
from nea_disco.io.labels.scales import Scale, parse_scale, plausible


def checked_scores(values: ArrayLike, name: str, count: int | None = None) -> np.ndarray:
    """A row an essay, and a column a trait."""
    try:
        scores = pd.DataFrame(values).to_numpy(float, na_value=np.nan)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: one an essay, or a column a trait ({error}).") from None
    if not scores.size or count not in (None, len(scores)):
        raise InputError(f"{name} has {len(scores)} rows for {count or 0} essays. Give one an essay.")
    bad = np.flatnonzero(np.isinf(scores).any(axis=1) | np.isnan(scores).all(axis=1))
    if len(bad):
        raise InputError(f"{name}[{bad[0]}] has no finite score. Fill it in, or leave that essay out.")
    if np.isnan(scores).all(axis=0).any():
        raise InputError(f"{name} has a column with no score. Leave it out.")
    return scores


def checked_weights(values: ArrayLike | None, count: int) -> np.ndarray:
    try:
        weights = np.broadcast_to(np.asarray(1 if values is None else values, float), count)
        if np.isfinite(weights).all() and weights.min() >= 0 and weights.any():
            return weights
    except (TypeError, ValueError):
        pass
    raise InputError(f"sample_weight must hold a number from 0 up for each of the {count} essays, and not only zeros.")


def checked_scales(scores: np.ndarray, text: str | None, name: str) -> list[Scale | None]:
    """Each trait's, once its scores are known to lie on it."""
    if text is None:
        return [None] * scores.shape[1]
    scales = [parse_scale(part) for part in str(text).split(",")]
    if len(scales) not in (1, scores.shape[1]):
        raise ConfigError(f"scale gives {len(scales)} scales for {scores.shape[1]} traits. Give one, or one a trait.")
    scales *= scores.shape[1] // len(scales)
    for column, scale in zip(scores.T, scales, strict=True):
        off = np.flatnonzero(~scale.holds(column) & ~np.isnan(column))
        if len(off):
            raise InputError(f"{name}[{off[0]}]: the score {column[off[0]]:g} is off the scale {scale}.")
    return list(scales)


def check_no_slips(scores: np.ndarray, name: str) -> None:
    """A code for a missing score, such as 99, would swamp all the rest."""
    for column in scores.T:
        known = column[~np.isnan(column)]
        if len(known) <= 2:
            continue
        usual = plausible(known)
        far = np.flatnonzero((column < usual.low) | (column > usual.high))
        if len(far):
            raise InputError(
                f"{name}[{far[0]}]: the score {column[far[0]]:g} is far from the others, which run from {usual.low:g} "
                f"to {usual.high:g}. If it is right, give the scale."
            )
