"""All that differs in older formats. The reader goes through this module, and the rest of the code sees one format.

Formats 1 and 2 call some layers and settings by other names, and describe a scorer's head by switches in place of
terms. Format 1 has no taggers, levels, padding head or relevance model, so the settings for those take their defaults.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from nea_disco.config import BranchConfig
from nea_disco.io.labels.scales import Scales
from nea_disco.model_file.contents import ModelFile, Weights, fingerprint_of
from nea_disco.model_file.spec import (
    Feature,
    OffTopicMultiplier,
    Profile,
    Ranges,
    Rescaling,
    ScorerSpec,
    Term,
    TermKind,
)
from nea_disco.text.paragraph_functions import ParagraphFunctionRules

FIRST_WITH_TERMS = 3

_CURRENT_LAYER_NAMES = {
    "words": "embedding",
    "pooling": "attention",
    "places": "position",
    "word_hidden": "error_hidden",
    "word_damaged": "error_logits",
    "word_linear": "error_linear",
    "function_labels": "pfe_embedding",
    "function_bilstm": "pfe_bilstm",
    "prompt_words": "prompt_embedding",
    # A fingerprint takes the layers in the order of these names.
    "radial": "rbf",
    "word_weights": "bag_of_words",
    "guard_alarms": "adversarial_hidden",
    "guard": "adversarial_output",
    "guard_scale": "adversarial_scale",
}
_ADVERSARIAL_LAYERS = ("adversarial_hidden", "adversarial_output", "adversarial_scale")
_HEAD_LAYERS = ("hidden", "scores", "rbf", "bag_of_words", *_ADVERSARIAL_LAYERS)
# These were stored only where they were set, and a fingerprint rests on that.
_OPTIONAL_SETTINGS = ("levels", "ranges", "padding", "allowances")
_PADDING_SHARPNESS = 3.0

_Part = tuple[Term, list[np.ndarray]]


@dataclass(frozen=True)
class _Head:
    hidden_units: int = 0
    sigmoid: bool = False
    distinct_words: bool = True
    variances: bool = False
    mistake_rates: bool = False
    radial_units: int = 0
    word_buckets: int = 0
    function_width: int = 16
    function_units: int = 16
    prompt_units: int = 32
    prompt_mean: bool = True
    local_coherence: str | None = None
    coherence_alone: bool = False
    coherence_filters: int = 100
    coherence_window: int = 4


@dataclass(frozen=True)
class _PaddingHead:
    """The first five have an entry for each measure of padding. The rest, and the `kernel`'s rows, have one a trait."""

    means: list[float]
    deviations: list[float]
    thresholds: list[float]
    by_length: list[float]
    kernel: list[list[float]]
    scale: list[float]
    offset: list[float]


@dataclass(frozen=True)
class _Spec:
    scales: Scales
    head: _Head
    function_rules: ParagraphFunctionRules | None = None
    prompt_branch: bool = False
    uses_prompts: bool = False
    order_traits: tuple[str, ...] = ()
    profile: Profile = field(default_factory=dict)
    rescaling: Rescaling = field(default_factory=dict)
    pfe_tagger: bool = False
    tagger_features: dict[Feature, int] = field(default_factory=dict)
    ranges: Ranges = field(default_factory=dict)
    padding: _PaddingHead | None = None
    allowances: dict[str, float] = field(default_factory=dict)


def keras_layer_name(layer: str, version: int) -> str:
    """What a file of this version calls a layer of the encoder."""
    if version == 1 and layer == "embedding":
        return "words"
    return layer


def with_current_names(layers: Weights, version: int) -> Weights:
    if version >= FIRST_WITH_TERMS:
        return layers
    return {_CURRENT_LAYER_NAMES.get(name, name): arrays for name, arrays in layers.items()}


def scorer(model: ModelFile, settings: str) -> ModelFile:
    """The scorer of format 1 or 2 that has these `settings`. `model` holds its weights and all that it carries."""
    old = msgspec.json.decode(settings, type=_Spec)
    spec = ScorerSpec(
        scales=old.scales,
        branches=_branches(old.head),
        pfe_rules=old.function_rules,
        pfe_tagger=old.pfe_tagger,
        prompt_branch=old.prompt_branch,
        uses_prompts=old.uses_prompts,
        reads_tagger=bool(old.tagger_features),
        order_traits=old.order_traits,
        profile=old.profile,
        rescaling=old.rescaling,
        ranges=old.ranges,
        released_fingerprint=fingerprint_of(model, [asdict(old, dict_factory=_without_unset)]),
    )
    parts = list(_terms(old, spec.branch_features, model.heads))
    blocks = [block for term, _ in parts for block in term.blocks]
    if model.relevance:
        blocks.append("irrelevance")
        multiplier = OffTopicMultiplier(most_lost=0.45, half_lost_at=-2.0, steepness=2.5, allowances=old.allowances)
        spec = replace(spec, off_topic=multiplier)
    heads = {name: arrays for name, arrays in model.heads.items() if name not in _HEAD_LAYERS}
    return replace(model, heads=heads, spec=replace(spec, blocks=tuple(dict.fromkeys(blocks)))).with_terms(parts)


def _without_unset(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if name not in _OPTIONAL_SETTINGS or value}


def _branches(head: _Head) -> BranchConfig:
    return BranchConfig(
        pfe_width=head.function_width,
        pfe_units=head.function_units,
        prompt_units=head.prompt_units,
        prompt_mean=head.prompt_mean,
        local_coherence=head.local_coherence,
        coherence_filters=head.coherence_filters,
        coherence_window=head.coherence_window,
    )


def _terms(old: _Spec, branches: list[str], layers: Weights) -> Iterator[_Part]:
    head = old.head
    states = ["mean_over_time"]
    if head.variances:
        states.append("variances")
    if head.mistake_rates:
        states.append("error_rates")
    length = ["distinct_words"] if head.distinct_words else []
    tagger = [name.value for name in old.tagger_features]
    blocks = (*([] if head.coherence_alone else states), *length, *branches, *tagger)
    if head.sigmoid:
        yield Term("scores", TermKind.SIGMOID, blocks), [*layers.get("hidden", []), *layers["scores"]]
    else:
        kernel, bias = layers["scores"]
        yield Term("scores", TermKind.LINEAR, blocks), [np.zeros(len(kernel)), kernel]
        yield Term("intercept", TermKind.CONSTANT), [bias]
    if head.radial_units:
        yield Term("rbf", TermKind.RBF, blocks), layers["rbf"]
    if head.word_buckets:
        yield Term("words", TermKind.BAG_OF_WORDS, ("words",)), layers["bag_of_words"]
    if old.order_traits:
        weights = [array for name in _ADVERSARIAL_LAYERS for array in layers[name]]
        no_offset = np.zeros(len(old.scales.traits))
        yield Term("adversarial", TermKind.TWO_LAYER, (*states, *length, *tagger, "overlap")), [*weights, no_offset]
    if old.padding:
        yield Term("padding", TermKind.TWO_LAYER, ("padding",)), _as_two_layers(old.padding)


def _as_two_layers(head: _PaddingHead) -> list[np.ndarray]:
    """The head took off tanh(softplus(3(z + by_length * length - thresholds)) @ kernel) * scale - offset.

    Here z is the standardised measures, and the length is the last of them.
    """
    means = np.array(head.means)
    deviations = np.array(head.deviations)
    kernel = np.array(head.kernel)
    mixing = np.eye(len(means))
    mixing[-1] += head.by_length
    hidden_kernel = _PADDING_SHARPNESS * mixing / deviations[:, None]
    hidden_bias = -means @ hidden_kernel - _PADDING_SHARPNESS * np.array(head.thresholds)
    output_kernel = np.vstack([np.zeros_like(kernel), kernel])
    output_bias = np.zeros(len(head.scale))
    return [hidden_kernel, hidden_bias, output_kernel, output_bias, -np.diag(head.scale), np.array(head.offset)]
