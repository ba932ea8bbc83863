"""Attacked copies of the training essays, as the fit needs them. No score and no seed has a say in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nea_disco.features.blocks.relevance import IRRELEVANCE, irrelevance
from nea_disco.features.corpus import Ints, analyse, offsets_of
from nea_disco.features.inputs import Arrays
from nea_disco.features.relevance import bags_of, log_odds
from nea_disco.features.tagger.tagging import tag
from nea_disco.model_file.contents import ModelFile
from nea_disco.scoring.attacks.evidence import Argument
from nea_disco.scoring.attacks.table import ATTACKS, AttackTarget, GuardedTraits, Originals, attacked
from nea_disco.scoring.fitting.store import FeatureStore
from nea_disco.scoring.scored import ScoredEssays
from nea_disco.text.document import Document

# The usual attack gets so many copies for the square root of the number of essays. Reading them is most of the work.
_COPIES = 3.0


@dataclass(frozen=True)
class Copies:
    """One attack's. `originals` are their places among the training essays. The `traits` learn from them."""

    target: AttackTarget
    traits: np.ndarray
    originals: Ints
    features: Arrays


class _Unread(NamedTuple):
    """`Copies` that are still texts."""

    target: AttackTarget
    traits: np.ndarray
    originals: Ints
    texts: list[str]


def copies_of(
    model: ModelFile, store: FeatureStore, data: ScoredEssays, essays: Ints, resists_padding: bool
) -> Iterator[Copies]:
    """For each attack that teaches some trait of this scorer, and that changes some of these essays."""
    made = []
    for name, attack in ATTACKS.items():
        target = attack.target
        if target is None:
            continue
        traits = _guarded_traits(target.guards, model, resists_padding)
        if not traits.any():
            continue
        count = round(_COPIES * target.copies * np.sqrt(len(essays)))
        places = _drawn(name, [data.hashes[essay] for essay in essays], count)
        changed = attacked(name, _to_attack(model, data, essays[places], target.guards), seed=0)
        originals = places[list(changed)]
        if target.guards is GuardedTraits.RELEVANCE:
            features = _under_other_prompts(model, store, data, essays[originals], prompts=list(changed.values()))
            yield Copies(target, traits, originals, features)
        elif changed:
            made.append(_Unread(target, traits, originals, list(changed.values())))
    if not made:
        return
    # All the attacks' texts are read together, so that each batch is full of essays of like length.
    documents = [Document(text) for one in made for text in one.texts]
    prompts = data.prompts_of(essays[np.concatenate([one.originals for one in made])])
    features = store.of_copies(documents, prompts)
    for one, (start, end) in zip(made, pairwise(offsets_of([len(one.texts) for one in made])), strict=True):
        yield Copies(
            one.target, one.traits, one.originals, {name: block[start:end] for name, block in features.items()}
        )


def _drawn(attack: str, hashes: Sequence[str], count: int) -> Ints:
    """The places of so many essays, as if at random. Folds that share most essays draw mostly the same."""
    return np.argsort([sha256(f"{attack} {one}".encode()).hexdigest() for one in hashes], kind="stable")[:count]


def _guarded_traits(guards: GuardedTraits, model: ModelFile, resists_padding: bool) -> np.ndarray:
    spec = model.scorer_spec
    is_order_trait = np.isin(spec.scales.traits, spec.order_traits)
    match guards:
        case GuardedTraits.EVERY_TRAIT:
            return np.full_like(is_order_trait, resists_padding)
        case GuardedTraits.ORDER_TRAITS:
            return is_order_trait
        case GuardedTraits.ARGUMENT:
            return is_order_trait & spec.reads_tagger
        case GuardedTraits.RELEVANCE:
            return np.full_like(is_order_trait, IRRELEVANCE.name in spec.blocks)


def _to_attack(model: ModelFile, data: ScoredEssays, essays: Ints, guards: GuardedTraits) -> Originals:
    documents = [data.documents[essay] for essay in essays]
    prompts = data.prompts_of(essays)
    if guards is GuardedTraits.RELEVANCE:
        return Originals(prompts=prompts)
    if guards is not GuardedTraits.ARGUMENT:
        return Originals([document.sentence_texts() for document in documents])
    elements = tag(model.tagger, analyse(documents), documents).elements
    topics = prompts if data.prompt_labels is None else data.prompt_labels[essays]
    return Originals(arguments=list(map(Argument, [document.raw for document in documents], elements, topics)))


def _under_other_prompts(
    model: ModelFile, store: FeatureStore, data: ScoredEssays, essays: Ints, prompts: list[str]
) -> Arrays:
    """Only their relevance changes. The prompt branch could tell no wrong prompt from a reworded one."""
    assert model.relevance is not None
    bags = bags_of(analyse(data.documents[essay] for essay in essays), model.relevance)
    return store.of(essays) | {IRRELEVANCE.name: irrelevance(log_odds(bags, prompts, model.relevance))}
