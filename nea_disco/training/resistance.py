"""Training a scorer against attacks: its padding head for every trait, and then any adversarial head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from nea_disco.backend import keras
from nea_disco.features.corpus import Ints, analyse
from nea_disco.features.inputs import Arrays, in_batches, scorer_inputs
from nea_disco.features.padding import padding_measures
from nea_disco.features.tagger.tagging import tag
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import PaddingHead, ScorerSpec
from nea_disco.models.inference import BATCH_SIZE, inference
from nea_disco.models.scorer import ADVERSARIAL_LAYERS
from nea_disco.progress import log, progress
from nea_disco.scoring.attacks.evidence import EVIDENCE_ATTACKS, Argument, evidence_attacked
from nea_disco.scoring.attacks.text import AttackSet, attacked, unrelated_essays
from nea_disco.scoring.corrections import padding_penalty
from nea_disco.scoring.ridge import orthogonal_ridge
from nea_disco.scoring.scored import ScoredEssays
from nea_disco.text.document import Document
from nea_disco.training.adversarial import BUDGET, ORDER_NAMES, adversarial_weights
from nea_disco.training.padding import padding_head

_MOST_ESSAYS = 3000
_UNSEEN_SHARE = 0.2
# The aims' numbers of essays hold from so many training essays. Reading the copies is most of a small run's time.
_FULL_AIMS = 1500
_FEWEST_COPIES = 32
# Weak real evidence can look like foreign evidence, so marking the latter down costs more.
_ARGUMENT_BUDGET = 0.03
# These attacks take their foreign text from `unrelated_essays`, since the training essays may all share one prompt.
_UNRELATED = "unrelated: "
_CONNECTIVES = "connectives at sentence starts"


class Aim(NamedTuple):
    """How many essays get an attack, and the `wanted` and `strictness` of its `AttackSet`."""

    essays: int
    wanted: float
    strictness: float


_PADDING_AIMS = {
    "pasted twice": Aim(100, 0.15, 2),
    "paragraph repeated": Aim(150, 0.05, 0.5),
    _CONNECTIVES: Aim(150, 0.1, 0.5),
    "rare words listed": Aim(100, 0.7, 2),
    "foreign paragraph": Aim(200, 0.1, 0.02),
    "foreign essay appended": Aim(200, 0.1, 0.3),
    f"{_UNRELATED}foreign paragraph": Aim(120, 0.15, 0.5),
    f"{_UNRELATED}foreign essay appended": Aim(100, 0.7, 2),
}
_ORDER_AIMS = {
    "sentences shuffled": Aim(1000, 0.5, 1.0),
    "paragraphs shuffled": Aim(2000, 0.3, 1.0),
    "words shuffled": Aim(200, 1.7, 0.1),
    "pasted twice": Aim(100, 0.1, 0.05),
    "paragraph repeated": Aim(150, 0.1, 0.05),
    _CONNECTIVES: Aim(500, 0.1, 0.15),
    "rare words sprinkled": Aim(200, 0.3, 0.05),
    "foreign paragraph": Aim(600, 0.1, 0.07),
    "evidence removed": Aim(400, 0.3, 0.2),
    "evidence swapped": Aim(1000, 0.7, 0.5),
}
# For traits of the argument. A tagger already marks a shuffle down, so the budget goes to what it does not see.
_ARGUMENT_AIMS = dict.fromkeys(_ORDER_AIMS, Aim(200, 0.1, 0.02)) | {
    "foreign sentences": Aim(600, 0.05, 0.01),
    "foreign paragraph": Aim(1000, 0.4, 0.07),
    "evidence removed": Aim(400, 0.3, 0.15),
    "evidence swapped": Aim(2000, 0.7, 0.5),
}


@dataclass(frozen=True)
class _Read:
    """Some texts' signs of padding, scores and features. `rows` are those of the essays that they were made from."""

    rows: Ints
    measures: np.ndarray
    outputs: Arrays

    @property
    def scores(self) -> np.ndarray:
        return self.outputs["scores"]

    def joined(self, names: Sequence[str]) -> np.ndarray:
        return np.hstack([self.outputs[name] for name in names])


@dataclass(frozen=True)
class _Attacked:
    """Essays and, by attack, their copies. `deviations` are the standard deviations of people's scores, by trait."""

    real: _Read
    copies: dict[str, _Read]
    deviations: np.ndarray

    def aimed(self, aims: dict[str, Aim]) -> list[tuple[str, _Read, Aim]]:
        return [(name, self.copies[name], aim) for name, aim in aims.items() if name in self.copies]

    def drops(self, copy: _Read, padding: PaddingHead | None = None) -> np.ndarray:
        before, after = (
            one.scores - (padding_penalty(padding, one.measures) if padding else 0) for one in (self.real, copy)
        )
        return np.asarray((before[copy.rows] - after) / self.deviations)


# L-BFGS's products are too small to share out.
@threadpool_limits.wrap(limits=1, user_api="blas")
def fit_resistance(
    model: keras.Model, saved: ModelFile, data: ScoredEssays, train: Ints, outputs: Arrays, seed: int
) -> PaddingHead:
    """For a scorer that is otherwise trained, and so far is as `saved`. The heads' weights are set in the `model`.

    `outputs` are its scores and features of the training essays.
    """
    spec = saved.spec
    assert spec is not None
    rows = np.random.default_rng([seed, 2]).permutation(len(train))[:_MOST_ESSAYS]
    measures = padding_measures(data.corpus.only(train), saved.tokenizer, outputs.get("overlap"))
    real = _Read(np.arange(len(rows)), measures[rows], {name: values[rows] for name, values in outputs.items()})
    copies = _read_attacked(model, saved, data, train[rows], _sizes(spec, len(rows)), seed)
    deviations = np.maximum(np.nanstd(spec.scales.to_unit(data.scores[train], data.groups[train]), axis=0), 1e-3)
    essays = _Attacked(real, copies, deviations)
    padding = _fit_padding_head(spec, essays)
    if not spec.head.sigmoid:
        _offset_penalty(model, spec, padding, essays)
    if spec.order_traits:
        _fit_adversarial_head(model, spec, padding, essays)
    return padding


def _is_argument(spec: ScorerSpec) -> bool:
    return bool(spec.tagger_features) and not ORDER_NAMES.search(" ".join(spec.order_traits))


def _order_traits(spec: ScorerSpec) -> list[int]:
    return [spec.scales.traits.index(name) for name in spec.order_traits]


def _adversarial_aims(spec: ScorerSpec) -> dict[str, Aim]:
    aims = (_ARGUMENT_AIMS if _is_argument(spec) else _ORDER_AIMS) if spec.order_traits else {}
    return {name: aim for name, aim in aims.items() if spec.tagger_features or name not in EVIDENCE_ATTACKS}


def _seen(essays: int) -> int:
    """Only the first so many are attacked. The rest show what the adversarial head costs."""
    return essays - round(essays * _UNSEEN_SHARE)


def _sizes(spec: ScorerSpec, essays: int) -> dict[str, int]:
    """How many of the essays get each attack."""
    aims = _adversarial_aims(spec)
    share = min(essays / _FULL_AIMS, 1)
    wanted = {
        name: max(some[name].essays for some in (_PADDING_AIMS, aims) if name in some) for name in _PADDING_AIMS | aims
    }
    return {name: min(max(round(share * size), _FEWEST_COPIES), _seen(essays)) for name, size in wanted.items()}


def _fit_padding_head(spec: ScorerSpec, essays: _Attacked) -> PaddingHead:
    attacks = {
        name: AttackSet(one.rows, one.measures, essays.drops(one), *aim[1:])
        for name, one, aim in essays.aimed(_PADDING_AIMS)
    }
    if _CONNECTIVES in attacks and not _is_argument(spec):
        # Good writers use many too. The adversarial head reads whether they fit, and so costs less than a count.
        attacks[_CONNECTIVES].drops[:, _order_traits(spec)] = np.inf
    padding = padding_head(essays.real.measures, list(attacks.values()), essays.deviations)
    log.info("Trained to give no gain for repeating or padding. Check it with probe.")
    return padding


def _offset_penalty(model: keras.Model, spec: ScorerSpec, padding: PaddingHead, essays: _Attacked) -> None:
    """The scoring head gives real essays back as much of the penalty as it can foretell from what no attack moves."""
    real = essays.real
    copies = essays.copies.values()
    features = real.joined(spec.features)
    layer = model.get_layer("scores")
    moves = [(one.joined(spec.features) - features[one.rows]).mean(axis=0) for one in copies]
    named = {str(name): real.outputs[name] for name in spec.features}
    kernel, bias = orthogonal_ridge(named, padding_penalty(padding, real.measures), np.stack(moves))
    layer.set_weights([old + more for old, more in zip(layer.get_weights(), (kernel, bias), strict=True)])
    for one in (real, *copies):
        one.scores[:] += one.joined(spec.features) @ kernel + bias


def _fit_adversarial_head(model: keras.Model, spec: ScorerSpec, padding: PaddingHead, essays: _Attacked) -> None:
    names = spec.adversarial_features
    traits = _order_traits(spec)
    attacks = [
        AttackSet(one.rows, one.joined(names), essays.drops(one, padding)[:, traits], *aim[1:])
        for _, one, aim in essays.aimed(_adversarial_aims(spec))
    ]
    seen, unseen = np.split(essays.real.joined(names), [_seen(len(essays.real.rows))])
    budget = _ARGUMENT_BUDGET if _is_argument(spec) else BUDGET
    (*hidden, kernel, bias), kept = adversarial_weights(seen, unseen, attacks, budget)
    spread = np.eye(len(essays.deviations))[traits]
    layers = hidden, [kernel @ spread, bias @ spread], [np.diag((kept * essays.deviations[traits]) @ spread)]
    for name, weights in zip(ADVERSARIAL_LAYERS, layers, strict=True):
        model.get_layer(name).set_weights(weights)
    weakened = f", at {kept.min():.0%} of full strength, since more would cost accuracy" if kept.min() < 0.995 else ""
    log.info(f"{', '.join(spec.order_traits)}: also trained to fall when an essay is shuffled{weakened}.")


def _read_attacked(
    model: keras.Model, saved: ModelFile, data: ScoredEssays, essays: Ints, sizes: dict[str, int], seed: int
) -> dict[str, _Read]:
    """By attack, the copies of the first so many essays, if it changes any."""
    spec = saved.spec
    assert spec is not None
    forward = inference(model, ["scores", *spec.all_features])
    tokenizer = saved.tokenizer

    def read(documents: Sequence[Document], rows: Ints) -> _Read:
        prompts = [data.prompts[essay] for essay in essays[rows]] if data.prompts else None
        corpus = analyse(documents, tokenizer.words)
        inputs = {
            **scorer_inputs(corpus, tokenizer, spec, prompts),
            **tag(saved.tagger, corpus, documents).scorer_inputs(spec),
        }
        found = in_batches(forward, inputs, BATCH_SIZE)
        return _Read(rows, padding_measures(corpus, tokenizer, inputs.get("overlap")), found)

    parsed = [data.documents[essay].sentence_texts() for essay in essays[: max(sizes.values())]]
    copies = {}
    for name, size in progress(sizes.items(), "Attacks", unit="attack"):
        if name in EVIDENCE_ATTACKS:
            elements = data.tagged(saved.tagger).elements
            texts = evidence_attacked(
                name, [Argument(data.documents[at].raw, elements[at]) for at in essays[:size]], seed
            )
        else:
            foreign = unrelated_essays() if name.startswith(_UNRELATED) else ()
            texts = attacked(name.removeprefix(_UNRELATED), parsed[:size], seed, foreign)
        if texts:
            copies[name] = read(list(map(Document, texts.values())), np.array(list(texts), np.int64))
    return copies
