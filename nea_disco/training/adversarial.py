"""Fitting the adversarial head: a correction that is near zero on real essays, and lowers attacked ones.

It is the tanh of a linear term less a few hidden units, each a softplus that stays low until a text looks wrong.
No human score is used.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import minimize

from nea_disco.backend import keras, tf
from nea_disco.config import ScorerConfig
from nea_disco.data.corpus import Ints, analyse
from nea_disco.data.inputs import in_batches, scorer_inputs
from nea_disco.data.overlap import OVERLAP_MEASURES
from nea_disco.errors import ConfigError, argument
from nea_disco.evaluation.attacks import TRAINING_ATTACKS, attacked
from nea_disco.evaluation.evidence_attacks import EVIDENCE_ATTACKS, Argument, evidence_attacked
from nea_disco.io.model_file import ModelFile
from nea_disco.models.inference import BATCH_SIZE, inference
from nea_disco.models.scorer import ADVERSARIAL_LAYERS, ADVERSARIAL_UNITS
from nea_disco.progress import log, progress
from nea_disco.runtime.tagging import tag
from nea_disco.text.document import Document
from nea_disco.training.scored import ScoredEssays, Split

_ORDER_NAMES = re.compile("cohesi|coheren|organi[sz]", re.IGNORECASE)
_FEWEST_ESSAYS, _MOST_ESSAYS, _UNSEEN_SHARE = 20, 3000, 0.2

# How many essays get each attack, and the `wanted` and `strictness` of its `AttackSet`.
_AIMS = {
    "sentences shuffled": (1000, 0.5, 1.0),
    "paragraphs shuffled": (2000, 0.3, 1.0),
    "words shuffled": (200, 1.7, 0.1),
    "pasted twice": (150, 0.1, 0.05),
    "paragraph repeated": (200, 0.1, 0.05),
    "connectives at sentence starts": (500, 0.1, 0.15),
    "rare words sprinkled": (200, 0.3, 0.05),
    "foreign paragraph": (600, 0.1, 0.07),
    "evidence removed": (400, 0.3, 0.2),
    "evidence swapped": (1000, 0.7, 0.5),
}
# For traits of the argument. A tagger already marks a shuffle down, so the budget goes to what it does not see.
_ARGUMENT_AIMS = {
    **dict.fromkeys(TRAINING_ATTACKS, (200, 0.1, 0.02)),
    "foreign paragraph": (1000, 0.4, 0.07),
    "evidence removed": (400, 0.3, 0.15),
    "evidence swapped": (2000, 0.7, 0.5),
}
# The most that the correction's mean square on unseen real essays may be, as a share of the human scores' variance.
BUDGET = 0.01
# Weak real evidence can look like foreign evidence, so marking the latter down costs more.
_ARGUMENT_BUDGET = 0.03
# A few unseen essays usually understate that, as most of it comes from rare ones. From so few, it is doubled.
_FEW_UNSEEN = 20

_STEPS = 150
# How far from zero an attacked essay's drop must be to count as clear, in deviations of the human scores.
_SOFTNESS = 0.03
# The first is divided by the number of essays.
_DECAY, _PENALTY_DECAY = 0.3, 0.003
_HIDDEN_GAIN, _LINEAR_GAIN, _OVERLAP_GAIN = 4.0, 0.1, 6.0
Tensors = Sequence[tf.Tensor]


@dataclass(frozen=True)
class AttackSet:
    """One attack's essays. `essays` are their originals' rows, and `drops` how much lower they score as things stand.

    They should lose `wanted` on average; `strictness` weighs the demand that every one of them lose something.
    """

    essays: np.ndarray
    features: np.ndarray
    drops: np.ndarray
    wanted: float
    strictness: float


def order_traits(config: ScorerConfig, traits: Sequence[str]) -> tuple[str, ...]:
    if config.order_traits is None:
        return tuple(trait for trait in traits if len(traits) == 1 or _ORDER_NAMES.search(trait))
    known = {trait.casefold() for trait in traits}
    if unknown := [name for name in config.order_traits if name.casefold() not in known]:
        advice = f"Choose from: {', '.join(traits)}; or none."
        raise ConfigError(f'{argument("order_traits")} "{unknown[0][:60]}" is not among the traits. {advice}')
    return tuple(trait for trait in traits if trait.casefold() in map(str.casefold, config.order_traits))


def adversarial_traits(config: ScorerConfig, split: Split) -> tuple[str, ...]:
    traits = order_traits(config, split.scales.traits)
    if traits and len(split.train) < _FEWEST_ESSAYS:
        names = ", ".join(traits)
        log.warning(f"{names}: fewer than {_FEWEST_ESSAYS} training essays cannot teach it to resist tricks.")
        return ()
    return traits


def fit_adversarial_head(model: keras.Model, saved: ModelFile, data: ScoredEssays, train: Ints, seed: int) -> None:
    """Set the adversarial head of a scorer that is otherwise trained, and so far is as `saved`."""
    spec, tokenizer = saved.spec, saved.tokenizer
    assert spec is not None
    names, traits = ", ".join(spec.order_traits), [spec.scales.traits.index(name) for name in spec.order_traits]
    essays = np.random.default_rng([seed, 2]).permutation(train)[:_MOST_ESSAYS]
    targets = spec.scales.to_unit(data.scores[train], data.groups[train])
    deviations = np.maximum(np.nanstd(targets, axis=0)[traits], 1e-3)
    forward = inference(model, ["scores", *spec.adversarial_features])

    def read(documents: Sequence[Document], originals: Ints) -> tuple[np.ndarray, np.ndarray]:
        prompts = [data.prompts[essay] for essay in originals] if data.prompts else None
        corpus = analyse(documents, tokenizer.words)
        inputs = {
            **scorer_inputs(corpus, tokenizer, spec, prompts),
            **tag(saved.tagger, corpus, documents).scorer_inputs(spec),
        }
        found = in_batches(forward, inputs, BATCH_SIZE)
        return found["scores"][:, traits] / deviations, np.hstack([found[name] for name in spec.adversarial_features])

    scores, features = read([data.documents[essay] for essay in essays], essays)
    seen = len(essays) - round(len(essays) * _UNSEEN_SHARE)
    parsed, attacks = [data.documents[essay].sentence_texts() for essay in essays[:seen]], []
    is_argument = spec.tagger_features and not _ORDER_NAMES.search(names)
    aims, budget = (_ARGUMENT_AIMS, _ARGUMENT_BUDGET) if is_argument else (_AIMS, BUDGET)
    makers = {name: partial(attacked, name, parsed[: aims[name][0]], seed) for name in TRAINING_ATTACKS}
    for name in EVIDENCE_ATTACKS if spec.tagger_features else ():
        chosen, elements = essays[:seen][: aims[name][0]], data.tagged(saved.tagger).elements
        arguments = [Argument(data.documents[essay].raw, elements[essay]) for essay in chosen]
        makers[name] = partial(evidence_attacked, name, arguments, seed)
    for name in progress(makers, "Attacks", unit="attack"):
        if len(rows := np.array(list(texts := makers[name]()), np.int64)):
            lowered, attacked_features = read(list(map(Document, texts.values())), essays[rows])
            attacks.append(AttackSet(rows, attacked_features, scores[rows] - lowered, *aims[name][1:]))
    (*hidden, kernel, bias), kept = adversarial_weights(features[:seen], features[seen:], attacks, budget)
    spread = np.eye(len(spec.scales.traits))[traits]
    layers = hidden, [kernel @ spread, bias @ spread], [np.diag((kept * deviations) @ spread)]
    for name, weights in zip(ADVERSARIAL_LAYERS, layers, strict=True):
        model.get_layer(name).set_weights(weights)
    weakened = f", at {kept.min():.0%} of full strength, since more would cost accuracy" * bool(kept.min() < 0.995)
    log.info(f"{names}: trained to give no gain for shuffling, repeating or padding{weakened}. Check it with probe.")


def adversarial_weights(
    real: np.ndarray, unseen: np.ndarray, attacks: Sequence[AttackSet], budget: float = BUDGET
) -> tuple[list[np.ndarray], np.ndarray]:
    """The kernel and bias of the hidden layer and of the output's, and the share of the correction that is kept.

    Scores are in deviations of the human scores, a column a trait. All is kept unless `unseen` passes the `budget`.
    """
    centre, spread = real.mean(axis=0), real.std(axis=0)
    gains = 1 / np.maximum(spread, max(np.median(spread) / 4, 1e-3)) / len(spread) ** 0.5
    gains[-OVERLAP_MEASURES:] = _OVERLAP_GAIN / np.maximum(spread[-OVERLAP_MEASURES:], 0.05) / len(spread) ** 0.5
    every = real, unseen, *(attack.features for attack in attacks)
    real, unseen, *attacked = (((rows - centre) * gains).astype(np.float32) for rows in every)
    with tf.device("CPU"):
        weights = _solved(real, attacked, attacks)
        cost = np.mean(np.square(_correction(weights, unseen)), axis=0)
    kept = np.sqrt(budget / np.maximum(cost * (1 + _FEW_UNSEEN / len(unseen)), budget))
    hidden, thresholds, penalties, linear, offset = weights
    hidden, linear = _HIDDEN_GAIN * gains[:, None] * hidden, _LINEAR_GAIN * gains[:, None] * linear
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
    hidden, linear = facing / np.maximum(np.linalg.norm(facing, axis=0), 1e-6), np.zeros((real.shape[1], traits))
    thresholds, penalties = np.full(ADVERSARIAL_UNITS, -1.0), np.full((ADVERSARIAL_UNITS, traits), -3.0)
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
