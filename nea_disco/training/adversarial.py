"""Fitting the adversarial head: a correction that is near zero on real essays, and lowers attacked ones.

It is the tanh of a linear term less a few hidden units, each a softplus that stays low until a text looks wrong.
No human score is used.
"""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize

from nea_disco.backend import tf
from nea_disco.config import ScorerConfig
from nea_disco.errors import ConfigError, argument
from nea_disco.features.overlap import OVERLAP_MEASURES
from nea_disco.models.scorer import ADVERSARIAL_UNITS
from nea_disco.progress import log
from nea_disco.scoring.attacks.text import AttackSet
from nea_disco.scoring.scored import Split

ORDER_NAMES = re.compile("cohesi|coheren|organi[sz]", re.IGNORECASE)
_FEWEST_ESSAYS = 20

# The most that the correction's mean square on unseen real essays may be, as a share of the human scores' variance.
BUDGET = 0.01
# A few unseen essays usually understate that, as most of it comes from rare ones. From so few, it is doubled.
_FEW_UNSEEN = 20

_STEPS = 150
# How far from zero an attacked essay's drop must be to count as clear, in deviations of the human scores.
_SOFTNESS = 0.03
# It is divided by the number of essays.
_DECAY = 0.3
_PENALTY_DECAY = 0.003
_HIDDEN_GAIN = 4.0
_LINEAR_GAIN = 0.1
_OVERLAP_GAIN = 6.0
Tensors = Sequence[tf.Tensor]


def order_traits(config: ScorerConfig, traits: Sequence[str]) -> tuple[str, ...]:
    if config.order_traits is None:
        return tuple(trait for trait in traits if len(traits) == 1 or ORDER_NAMES.search(trait))
    known = {trait.casefold() for trait in traits}
    unknown = [name for name in config.order_traits if name.casefold() not in known]
    if unknown:
        advice = f"Choose from: {', '.join(traits)}; or none."
        raise ConfigError(f'{argument("order_traits")} "{unknown[0][:60]}" is not among the traits. {advice}')
    return tuple(trait for trait in traits if trait.casefold() in map(str.casefold, config.order_traits))


def can_resist(config: ScorerConfig, split: Split) -> bool:
    """Whether the scorer gets a padding head, and an adversarial head for any order traits."""
    return config.order_traits != () and len(split.train) >= _FEWEST_ESSAYS


def adversarial_traits(config: ScorerConfig, split: Split) -> tuple[str, ...]:
    traits = order_traits(config, split.scales.traits)
    if config.order_traits != () and not can_resist(config, split):
        log.warning(f"fewer than {_FEWEST_ESSAYS} training essays cannot teach it to resist tricks.")
        return ()
    return traits


def adversarial_weights(
    real: np.ndarray, unseen: np.ndarray, attacks: Sequence[AttackSet], budget: float = BUDGET
) -> tuple[list[np.ndarray], np.ndarray]:
    """The kernel and bias of the hidden layer and of the output's, and the share of the correction that is kept.

    Scores are in deviations of the human scores, a column a trait. All is kept unless `unseen` passes the `budget`.
    """
    centre = real.mean(axis=0)
    spread = real.std(axis=0)
    gains = 1 / np.maximum(spread, max(np.median(spread) / 4, 1e-3)) / len(spread) ** 0.5
    gains[-OVERLAP_MEASURES:] = _OVERLAP_GAIN / np.maximum(spread[-OVERLAP_MEASURES:], 0.05) / len(spread) ** 0.5
    every = real, unseen, *(attack.features for attack in attacks)
    real, unseen, *attacked = (((rows - centre) * gains).astype(np.float32) for rows in every)
    with tf.device("CPU"):
        weights = _solved(real, attacked, attacks)
        cost = np.mean(np.square(_correction(weights, unseen)), axis=0)
    kept = np.sqrt(budget / np.maximum(cost * (1 + _FEW_UNSEEN / len(unseen)), budget))
    hidden, thresholds, penalties, linear, offset = weights
    hidden = _HIDDEN_GAIN * gains[:, None] * hidden
    linear = _LINEAR_GAIN * gains[:, None] * linear
    output = np.vstack([linear, -np.exp(penalties)]), offset - centre @ linear
    return [hidden, thresholds - centre @ hidden, *output], kept


def _correction(weights: Tensors, rows: np.ndarray) -> tf.Tensor:
    hidden, thresholds, penalties, linear, offset = weights
    raised = tf.nn.softplus(_HIDDEN_GAIN * tf.matmul(rows, hidden) + thresholds)
    return tf.tanh(_LINEAR_GAIN * tf.matmul(rows, linear) + offset - tf.matmul(raised, tf.exp(penalties)))


def _loss(weights: Tensors, real: np.ndarray, attacked: list[np.ndarray], attacks: Sequence[AttackSet]) -> tf.Tensor:
    on_real = _correction(weights, real)
    loss = tf.reduce_mean(tf.square(on_real))
    for rows, attack in zip(attacked, attacks, strict=True):
        drops = attack.drops.astype(np.float32) + tf.gather(on_real, attack.essays) - _correction(weights, rows)
        loss += tf.reduce_mean(tf.square(tf.nn.relu(attack.wanted - tf.reduce_mean(drops, axis=0))))
        loss += attack.strictness * _SOFTNESS * tf.reduce_mean(tf.nn.softplus(-drops / _SOFTNESS))
    hidden, _, penalties, linear, _ = weights
    size = tf.reduce_sum(tf.square(hidden)) + tf.reduce_sum(tf.square(linear)) / linear.shape[1]
    return loss + _DECAY / len(real) * size + _PENALTY_DECAY * tf.reduce_sum(tf.exp(2 * penalties)) / linear.shape[1]


def _solved(real: np.ndarray, attacked: list[np.ndarray], attacks: Sequence[AttackSet]) -> list[np.ndarray]:
    """By L-BFGS. Each hidden unit starts out facing one attack."""
    traits = attacks[0].drops.shape[1]
    facing = np.column_stack([attacked[unit % len(attacked)].mean(axis=0) for unit in range(ADVERSARIAL_UNITS)])
    hidden = facing / np.maximum(np.linalg.norm(facing, axis=0), 1e-6)
    linear = np.zeros((real.shape[1], traits))
    thresholds = np.full(ADVERSARIAL_UNITS, -1.0)
    penalties = np.full((ADVERSARIAL_UNITS, traits), -3.0)
    start = [hidden, thresholds, penalties, linear, np.zeros(traits)]

    def parts(flat: tf.Tensor) -> list[tf.Tensor]:
        pieces = tf.split(tf.cast(flat, tf.float32), [array.size for array in start])
        return [tf.reshape(piece, array.shape) for piece, array in zip(pieces, start, strict=True)]

    def with_gradient(flat: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(flat)
            loss = _loss(parts(flat), real, attacked, attacks)
        return loss, tape.gradient(loss, flat)

    flat = np.concatenate([array.ravel() for array in start])
    traced = tf.function(with_gradient, autograph=False).get_concrete_function(tf.TensorSpec(flat.shape, tf.float64))
    bounds = [(None, 2.0 if array is penalties else None) for array in start for _ in range(array.size)]
    lbfgs = partial(minimize, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": _STEPS})
    found = lbfgs(lambda at: [tensor.numpy() for tensor in traced(tf.constant(at))], flat)
    return [part.numpy() for part in parts(found.x)]
