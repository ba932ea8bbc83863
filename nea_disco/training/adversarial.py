"""Resistance to gaming: which traits get a guard, and the tricked essays that it learns from."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.config import ScorerConfig
from nea_disco.data.corpus import Ints, analyse
from nea_disco.data.inputs import ModelInputs, outputs
from nea_disco.errors import ConfigError, argument
from nea_disco.evaluation.attacks import TAUGHT, paragraphs_of, tricked
from nea_disco.models.inference import Inference
from nea_disco.models.scorer import GUARD_LAYERS, ScorerSpec
from nea_disco.progress import log, progress
from nea_disco.text.cleaning import clean
from nea_disco.text.tokenizer import Tokenizer
from nea_disco.training.adversarial_solver import Lesson, guard_weights
from nea_disco.training.scored import ScoredEssays, Split

_ORDER_NAMES = re.compile("cohesi|coheren|organi[sz]", re.IGNORECASE)
_FEWEST_ESSAYS, _MOST_ESSAYS, _UNSEEN_SHARE = 20, 3000, 0.2


class _Aim(NamedTuple):
    """How many essays get the trick, and the `wanted` and `strictness` of its `Lesson`."""

    essays: int
    wanted: float
    strictness: float


_AIMS = {
    "sentences shuffled": _Aim(1000, 0.5, 1.0),
    "paragraphs shuffled": _Aim(2000, 0.3, 1.0),
    "words shuffled": _Aim(200, 1.7, 0.1),
    "pasted twice": _Aim(150, 0.1, 0.05),
    "paragraph repeated": _Aim(200, 0.1, 0.05),
    "connectives at sentence starts": _Aim(500, 0.1, 0.15),
    "rare words sprinkled": _Aim(200, 0.3, 0.05),
    "foreign paragraph": _Aim(600, 0.1, 0.07),
}


def order_traits(recipe: ScorerConfig, traits: Sequence[str]) -> tuple[str, ...]:
    if recipe.order_traits is None:
        return tuple(trait for trait in traits if len(traits) == 1 or _ORDER_NAMES.search(trait))
    known = {trait.casefold() for trait in traits}
    if unknown := [name for name in recipe.order_traits if name.casefold() not in known]:
        raise ConfigError(
            f'{argument("order_traits")} "{unknown[0][:60]}" is not among the traits. '
            f"Choose from: {', '.join(traits)}; or none."
        )
    return tuple(trait for trait in traits if trait.casefold() in map(str.casefold, recipe.order_traits))


def guarded_traits(recipe: ScorerConfig, split: Split) -> tuple[str, ...]:
    traits = order_traits(recipe, split.scales.traits)
    if traits and len(split.train) < _FEWEST_ESSAYS:
        log.warning(
            f"{', '.join(traits)}: fewer than {_FEWEST_ESSAYS} training essays cannot teach it to resist tricks."
        )
        return ()
    return traits


def fit_guard(
    model: keras.Model, tokenizer: Tokenizer, spec: ScorerSpec, data: ScoredEssays, train: Ints, seed: int
) -> None:
    """Set the guard of a scorer that is otherwise trained."""
    names, traits = ", ".join(spec.order_traits), [spec.scales.traits.index(name) for name in spec.order_traits]
    essays = np.random.default_rng([seed, 2]).permutation(train)[:_MOST_ESSAYS]
    deviations = np.maximum(
        np.nanstd(spec.scales.to_unit(data.scores[train], data.groups[train]), axis=0)[traits], 1e-3
    )
    both = Inference(lambda batch: tf.concat([*map(outputs(model, batch).get, ("scores", "guarded"))], axis=1), "Guard")

    def read(texts: Sequence[str], owners: Ints) -> tuple[np.ndarray, np.ndarray]:
        prompts = [data.prompts[essay] for essay in owners] if data.prompts and spec.uses_prompts else None
        inputs = ModelInputs(model, analyse(texts, tokenizer.words), tokenizer, spec.function_rules, prompts)
        scores, features = np.split(both.rows(inputs.in_order()), [len(spec.scales.traits)], axis=1)
        return scores[:, traits] / deviations, features

    scores, features = read([data.texts[essay] for essay in essays], essays)
    seen = len(essays) - round(len(essays) * _UNSEEN_SHARE)
    parsed, lessons = [paragraphs_of(data.texts[essay]) for essay in essays[:seen]], []
    for name in progress(TAUGHT, "Tricks", unit="trick"):
        aim = _AIMS[name]
        twins = {at: clean(text) for at, text in tricked(name, parsed[: aim.essays], seed).items()}
        if len(rows := np.array(list(twins), np.int64)):
            lowered, own = read(list(twins.values()), essays[rows])
            lessons.append(Lesson(rows, own, scores[rows] - lowered, aim.wanted, aim.strictness))
    (*alarms, kernel, bias), kept = guard_weights(features[:seen], features[seen:], lessons)
    spread = np.eye(len(spec.scales.traits))[traits]
    layers = alarms, [kernel @ spread, bias @ spread], [np.diag((kept * deviations) @ spread)]
    for name, weights in zip(GUARD_LAYERS, layers, strict=True):
        model.get_layer(name).set_weights(weights)
    weakened = f", at {kept.min():.0%} of full strength, since more would cost accuracy" * bool(kept.min() < 0.995)
    log.info(f"{names}: guarded against shuffling, repeating and padding{weakened}. Check it with probe.")
