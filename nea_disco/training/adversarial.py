"""Which traits get an adversarial head, and the attacked essays that it learns from."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from nea_disco.backend import keras
from nea_disco.config import ScorerConfig
from nea_disco.data.corpus import Ints, analyse
from nea_disco.data.inputs import in_batches, scorer_inputs
from nea_disco.errors import ConfigError, argument
from nea_disco.evaluation.attacks import TRAINING_ATTACKS, attacked
from nea_disco.io.metadata import ScorerSpec
from nea_disco.models.inference import INFERENCE_BATCH, inference
from nea_disco.models.scorer import ADVERSARIAL_LAYERS
from nea_disco.progress import log, progress
from nea_disco.text.document import Document
from nea_disco.text.tokenizer import Tokenizer
from nea_disco.training.adversarial_solver import AttackSet, adversarial_weights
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
}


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


def fit_adversarial_head(
    model: keras.Model, tokenizer: Tokenizer, spec: ScorerSpec, data: ScoredEssays, train: Ints, seed: int
) -> None:
    """Set the adversarial head of a scorer that is otherwise trained."""
    names, traits = ", ".join(spec.order_traits), [spec.scales.traits.index(name) for name in spec.order_traits]
    essays = np.random.default_rng([seed, 2]).permutation(train)[:_MOST_ESSAYS]
    targets = spec.scales.to_unit(data.scores[train], data.groups[train])
    deviations = np.maximum(np.nanstd(targets, axis=0)[traits], 1e-3)
    forward = inference(model, ["scores", *spec.adversarial_features])

    def read(documents: Iterable[Document], originals: Ints) -> tuple[np.ndarray, np.ndarray]:
        prompts = [data.prompts[essay] for essay in originals] if data.prompts else None
        inputs = scorer_inputs(analyse(documents, tokenizer.words), tokenizer, spec, prompts)
        found = in_batches(forward, inputs, INFERENCE_BATCH)
        return found["scores"][:, traits] / deviations, np.hstack([found[name] for name in spec.adversarial_features])

    scores, features = read([data.documents[essay] for essay in essays], essays)
    seen = len(essays) - round(len(essays) * _UNSEEN_SHARE)
    parsed, attacks = [data.documents[essay].sentence_texts() for essay in essays[:seen]], []
    for name in progress(TRAINING_ATTACKS, "Attacks", unit="attack"):
        count, wanted, strictness = _AIMS[name]
        texts = attacked(name, parsed[:count], seed)
        if len(rows := np.array(list(texts), np.int64)):
            lowered, attacked_features = read(map(Document, texts.values()), essays[rows])
            attacks.append(AttackSet(rows, attacked_features, scores[rows] - lowered, wanted, strictness))
    (*hidden, kernel, bias), kept = adversarial_weights(features[:seen], features[seen:], attacks)
    spread = np.eye(len(spec.scales.traits))[traits]
    layers = hidden, [kernel @ spread, bias @ spread], [np.diag((kept * deviations) @ spread)]
    for name, weights in zip(ADVERSARIAL_LAYERS, layers, strict=True):
        model.get_layer(name).set_weights(weights)
    weakened = f", at {kept.min():.0%} of full strength, since more would cost accuracy" * bool(kept.min() < 0.995)
    log.info(f"{names}: trained to give no gain for shuffling, repeating or padding{weakened}. Check it with probe.")
