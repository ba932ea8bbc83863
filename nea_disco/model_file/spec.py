"""A model file's metadata: all that decides a scorer's output beside its weights."""

from dataclasses import dataclass, field
from enum import StrEnum

from nea_disco.config import HeadConfig
from nea_disco.io.labels.scales import Scales
from nea_disco.text.paragraph_functions import ParagraphFunctionRules

# For each measure of an essay, the range that holds the middle 80% of the training essays.
Profile = dict[str, list[float]]
# By trait and group: the slope and the intercept.
Rescaling = dict[str, dict[str, list[float]]]
# By trait and group: some raw scores, and how far from each of them the range's low end lies, and its high end.
Ranges = dict[str, dict[str, list[list[float]]]]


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
        distinct = [Feature.DISTINCT_WORDS] if self.head.distinct_words else []
        return [*self.encoder_features, *distinct, *self.tagger_features, "overlap"]

    @property
    def all_features(self) -> list[str]:
        """What either head reads."""
        return list(dict.fromkeys([*self.features, *(self.adversarial_features if self.order_traits else ())]))
