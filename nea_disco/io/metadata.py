"""A model file's metadata: all that decides a scorer's output beside its weights, and the names that are stored."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, TypeVar

from nea_disco.config import HeadConfig
from nea_disco.io.scales import Scales
from nea_disco.text.paragraph_functions import ParagraphFunctionRules

# For each measure of an essay, the range that holds the middle 80% of the training essays.
Profile = dict[str, list[float]]
# By trait and group: the slope and the intercept.
Rescaling = dict[str, dict[str, list[float]]]
# By trait and group: some raw scores, and how far from each of them the range's low end lies, and its high end.
Ranges = dict[str, dict[str, list[list[float]]]]
T = TypeVar("T")
# These are stored only where they are set, so that what lacks them is stored as earlier releases stored it.
_OPTIONAL = (
    "levels",
    "ranges",
    "padding",
    "allowances",
    "relevance",
    "cuts",
    "epsilon",
    "no_recurrent_dropout",
    "min_essays",
    "includes_essays",
    "writer_column",
)

# Model files and settings.json keep their released names. These are by the name in the code; the rest are the same.
_STORED = {
    # Layers
    "embedding": "words",
    "attention": "pooling",
    "position": "places",
    "error_hidden": "word_hidden",
    "error_logits": "word_damaged",
    "error_linear": "word_linear",
    "pfe_embedding": "function_labels",
    "pfe_bilstm": "function_bilstm",
    "prompt_embedding": "prompt_words",
    "rbf": "radial",
    "bag_of_words": "word_weights",
    "adversarial_hidden": "guard_alarms",
    "adversarial_output": "guard",
    "adversarial_scale": "guard_scale",
    # Classes, in NEA's model_arch.json
    "LSTM": "Recurrent",
    "Attention": "Pooling",
    # Fields
    "chrono_init": "long_memories",
    "unidirectional": "one_way",
    "error_detection": "word_objective",
    "position_weight": "place_weight",
    "classification_weight": "yes_no_weight",
    "error_rates": "mistake_rates",
    "rbf_units": "radial_units",
    "pfe_width": "function_width",
    "pfe_units": "function_units",
    "pfe_rules": "function_rules",
}
_CURRENT = {stored: name for name, stored in _STORED.items()}


class Feature(StrEnum):
    """What a scoring head can read. The Keras model, the runtime and the ridge solver all go by these names."""

    MEAN_OVER_TIME = "mean_over_time"
    VARIANCES = "variances"
    ERROR_RATES = "error_rates"
    DISTINCT_WORDS = "distinct_words"
    PFE = "pfe"
    PROMPT = "prompt"
    LOCAL_COHERENCE = "local_coherence"
    # From a tagger
    SEGMENT_MEANS = "segment_means"
    TYPE_COUNTS = "type_counts"
    TYPE_OVERLAP = "type_overlap"
    TAGGER_SCORES = "tagger_scores"


@dataclass(frozen=True)
class TaggerSpec:
    """An element is given where its chance of matching a true one passes its type's threshold.

    `traits` are the essay scores that it was also trained on. It `rates` elements if it was trained on effectiveness.
    """

    thresholds: dict[str, float]
    rates: bool = False
    traits: tuple[str, ...] = ()

    @property
    def types(self) -> list[str]:
        return list(self.thresholds)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "TaggerSpec":
        thresholds = {name: float(value) for name, value in stored["thresholds"].items()}
        return cls(thresholds, stored["rates"], tuple(stored["traits"]))


@dataclass(frozen=True)
class PaddingHead:
    """The first five have an entry for each measure of padding. The rest, and the `kernel`'s rows, have one a trait."""

    means: list[float]
    deviations: list[float]
    thresholds: list[float]
    by_length: list[float]
    kernel: list[list[float]]
    scale: list[float]
    offset: list[float]


@dataclass(frozen=True)
class ScorerSpec:
    """The paragraph function encoder reads what `pfe_rules` give, or with `pfe_tagger` what the scorer's tagger does.

    `uses_prompts` holds with the prompt branch, and also when prompts went into the paragraph functions in training.
    With `order_traits`, there is an adversarial head. `tagger_features` are the widths of those that the head reads.
    `allowances` are added to the log-odds that an essay is on its prompt, by the keys of some training prompts.
    """

    scales: Scales
    head: HeadConfig
    pfe_rules: ParagraphFunctionRules | None = None
    prompt_branch: bool = False
    uses_prompts: bool = False
    order_traits: tuple[str, ...] = ()
    profile: Profile = field(default_factory=dict)
    rescaling: Rescaling = field(default_factory=dict)
    pfe_tagger: bool = False
    tagger_features: dict[Feature, int] = field(default_factory=dict)
    ranges: Ranges = field(default_factory=dict)
    padding: PaddingHead | None = None
    allowances: dict[str, float] = field(default_factory=dict)

    @property
    def pfe(self) -> bool:
        return self.pfe_tagger or self.pfe_rules is not None

    @property
    def encoder_features(self) -> list[Feature]:
        """Those that come from the encoder's states alone, and so do not change while it is frozen."""
        optional = {Feature.VARIANCES: self.head.variances, Feature.ERROR_RATES: self.head.error_rates}
        return [Feature.MEAN_OVER_TIME, *filter(optional.get, optional)]

    @property
    def features(self) -> list[Feature]:
        """What the scoring head joins, in order."""
        in_use = dict.fromkeys(self.encoder_features, not self.head.coherence_alone) | {
            Feature.DISTINCT_WORDS: self.head.distinct_words,
            Feature.PFE: self.pfe,
            Feature.PROMPT: self.prompt_branch,
            Feature.LOCAL_COHERENCE: self.head.local_coherence is not None,
        }
        return [*filter(in_use.get, in_use), *self.tagger_features]

    @property
    def adversarial_features(self) -> list[str]:
        """What the adversarial head joins. Not the branches: a new prompt would look like an attack."""
        distinct = [Feature.DISTINCT_WORDS] * self.head.distinct_words
        return [*self.encoder_features, *distinct, *self.tagger_features, "overlap"]

    @property
    def all_features(self) -> list[str]:
        """What either head reads."""
        return list(dict.fromkeys([*self.features, *(self.adversarial_features if self.order_traits else ())]))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ScorerSpec":
        data = current_names(stored)
        rules = data["pfe_rules"] and ParagraphFunctionRules(**data["pfe_rules"])
        scales, head = Scales.from_json(data["scales"]), HeadConfig(**current_names(data["head"]))
        names = "words", "paragraphs", "unknown", *{"rare"}.intersection(data["profile"])
        profile = {name: [float(data["profile"][name][at]) for at in (0, 1)] for name in names}
        rescaling = {
            trait: {group: [float(data["rescaling"][trait][group][at]) for at in (0, 1)] for group in groups}
            for trait, groups in scales.by_trait.items()
        }
        switches = data["prompt_branch"], data["uses_prompts"]
        widths = {Feature(name): int(width) for name, width in data.get("tagger_features", {}).items()}
        padding = PaddingHead(**data["padding"]) if "padding" in data else None
        allowances = {key: float(value) for key, value in data.get("allowances", {}).items()}
        spec = cls(scales, head, rules, *switches, tuple(data["order_traits"]), profile, rescaling)
        spec = replace(spec, pfe_tagger=data.get("pfe_tagger", False), tagger_features=widths)
        return replace(spec, ranges=data.get("ranges", {}), padding=padding, allowances=allowances)


def stored_name(name: str) -> str:
    return _STORED.get(name, name)


def stored_names(values: Mapping[str, T]) -> dict[str, T]:
    return {stored_name(name): value for name, value in values.items()}


def current_names(values: Mapping[str, T]) -> dict[str, T]:
    return {_CURRENT.get(name, name): value for name, value in values.items()}


def to_json(config: Any) -> dict[str, Any]:
    """A dataclass and those within it. The keys of a plain dict, such as a user's traits, stay as they are."""
    return asdict(config, dict_factory=lambda fields: stored_names(without_unset(fields)))


def without_unset(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if name not in _OPTIONAL or value}
