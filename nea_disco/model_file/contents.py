"""What a model file holds."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from nea_disco.config import NeaNetwork
from nea_disco.model_file.language_model import LanguageModel
from nea_disco.model_file.prompts import KnownPrompts
from nea_disco.model_file.relevance import RelevanceModel
from nea_disco.model_file.spec import ScorerSpec, TaggerSpec, Term
from nea_disco.text.hashes import essay_hash
from nea_disco.text.tokenizer import Tokenizer

# Each layer's arrays, by its name, in Keras's order.
Weights = dict[str, list[np.ndarray]]


@dataclass(frozen=True)
class ModelFile:
    """A scorer has a `spec`, and may carry a `tagger` and a `relevance` model. A tagger has its `tagging`. An encoder
    has neither, but the `logit_scale` of the coherence head that it was pre-trained under.

    `licence` is that of the weights that it started from. `nea` describes an encoder of NEA's in place of our BiLSTM.
    A scorer or a tagger may read a frozen `language_model`, whose weights it does not hold.
    `training_essays` are the hashes of the essays whose labels it learned from, and `calibration_essays` those that
    it was later recalibrated on. Neither has a say in its output. A scorer knows its `prompts` if training named any.
    """

    tokenizer: Tokenizer
    encoder: Weights
    heads: Weights
    licence: str = ""
    nea: NeaNetwork | None = None
    spec: ScorerSpec | None = None
    logit_scale: float = 1.0
    tagging: TaggerSpec | None = None
    tagger: "ModelFile | None" = None
    relevance: RelevanceModel | None = None
    training_essays: frozenset[str] = frozenset()
    language_model: LanguageModel | None = None
    prompts: KnownPrompts | None = None
    calibration_essays: frozenset[str] = frozenset()

    def has_learned_from(self, text: str) -> bool:
        """Whether it was trained or recalibrated on the labels of the essay with this clean text."""
        return self.was_trained_on(text) or essay_hash(text) in self.calibration_essays

    def was_trained_on(self, text: str) -> bool:
        """Whether its weights, or those of the tagger that it carries, were fitted to that essay's labels."""
        key = essay_hash(text)
        return any(key in model.training_essays for model in (self, self.tagger) if model)

    @property
    def language_models(self) -> set[LanguageModel]:
        """Its own, and that of the tagger that it carries."""
        return {model.language_model for model in (self, self.tagger) if model and model.language_model}

    @property
    def kind(self) -> str:
        return "scorer" if self.spec else "tagger" if self.tagging else "encoder"

    @cached_property
    def shares_encoder(self) -> bool:
        """Whether its tagger's encoder is its own, which then is stored once and run once."""
        if self.tagger is None or (self.tagger.tokenizer, self.nea) != (self.tokenizer, None):
            return False
        theirs = self.tagger.encoder
        return all(all(map(np.array_equal, arrays, theirs[name])) for name, arrays in self.encoder.items())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that decides its output, however the file lays that out. Workspaces name files by it."""
        if self.spec and self.spec.released_fingerprint:
            return self.spec.released_fingerprint
        return fingerprint_of(self, [asdict(spec) for spec in (self.spec, self.tagging, self.prompts) if spec])

    @property
    def scorer_spec(self) -> ScorerSpec:
        assert self.spec is not None, "this model is no scorer"
        return self.spec

    def with_terms(self, parts: Iterable[tuple[Term, Sequence[np.ndarray]]]) -> "ModelFile":
        """The scorer with these terms added to its head. Each comes with its weights, which are rounded as stored."""
        terms = list(self.scorer_spec.terms)
        heads = dict(self.heads)
        for term, arrays in parts:
            terms.append(term)
            heads[_layer_of(term)] = [np.asarray(array, np.float32) for array in arrays]
        return replace(self, heads=heads, spec=replace(self.scorer_spec, terms=tuple(terms)))

    def with_calibration(self, spec: ScorerSpec) -> "ModelFile":
        """The scorer under a `spec` that differs only in its scales, rescaling and ranges.

        One from an earlier release keeps that release's rules for its raw scores, under a fingerprint of its own.
        """
        model = replace(self, spec=spec)
        if spec.released_fingerprint:
            model = replace(model, spec=replace(spec, released_fingerprint=fingerprint_of(model, [asdict(spec)])))
        return model

    def weights_of(self, term: Term) -> list[np.ndarray]:
        return self.heads[_layer_of(term)]

    @property
    def word_vectors(self) -> np.ndarray:
        return self.encoder["embedding"][0]

    @property
    def vector_size(self) -> int:
        """Of our BiLSTM."""
        return 2 * len(self.encoder["bilstm"][1])


def _layer_of(term: Term) -> str:
    return f"term_{term.name}"


def fingerprint_of(model: ModelFile, settings: list[object]) -> str:
    """From the model's vocabulary and weights, and these settings."""
    digest = hashlib.sha256(json.dumps(model.tokenizer.vocabulary).encode())
    # A whole number counts the same whether it was stored as 1 or as 1.0.
    as_floats = json.loads(json.dumps(settings), parse_int=float)
    digest.update(json.dumps(as_floats, sort_keys=True).encode())
    layers = model.encoder | model.heads
    if model.relevance:
        layers["relevance"] = [model.relevance.vectors, model.relevance.kernel]
    for name in sorted(layers):
        for array in layers[name]:
            digest.update(array.astype("<f4").tobytes())
    if model.tagger:
        digest.update(model.tagger.fingerprint.encode())
    if model.language_model:
        digest.update(model.language_model.key.encode())
    return digest.hexdigest()[:16]
