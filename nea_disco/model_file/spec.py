"""A model file's metadata: all that decides a scorer's output beside its weights."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

import msgspec

from nea_disco.config import BranchConfig
from nea_disco.io.labels.scales import Scales
from nea_disco.text.paragraph_functions import ParagraphFunctionRules

# For each measure of an essay, the range that holds the middle 80% of the training essays.
Profile = dict[str, list[float]]
# By trait and group: the slope and the intercept.
Rescaling = dict[str, dict[str, list[float]]]
# By trait and group: some raw scores, and how far from each of them the range's low end lies, and its high end.
Ranges = dict[str, dict[str, list[list[float]]]]
Fingerprint = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")]


class Feature(StrEnum):
    """What a network gives for each essay. The Keras model and the runtime both go by these names."""

    MEAN_OVER_TIME = "mean_over_time"
    VARIANCES = "variances"
    ERROR_RATES = "error_rates"
    PFE = "pfe"
    PROMPT = "prompt"
    LOCAL_COHERENCE = "local_coherence"
    LANGUAGE_MODEL = "language_model"
    # From a tagger
    SEGMENT_MEANS = "segment_means"
    TYPE_COUNTS = "type_counts"
    TAGGER_SCORES = "tagger_scores"
    TYPE_OVERLAP = "type_overlap"


class TermKind(StrEnum):
    """`nea_disco.scoring.terms` defines each."""

    CONSTANT = "constant"
    LINEAR = "linear"
    HINGES = "hinges"
    RBF = "rbf"
    BAG_OF_WORDS = "bag_of_words"
    SIGMOID = "sigmoid"
    TWO_LAYER = "two_layer"


@dataclass(frozen=True)
class Term:
    """One part of a scoring head's sum. It reads these `blocks`, joined in order. Its weights go by its `name`."""

    name: str
    kind: TermKind
    blocks: tuple[str, ...] = ()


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
class OffTopicMultiplier:
    """How a scorer of format 2 lowers an essay that is off its prompt.

    It loses up to the share `most_lost` of its points above the scale's lowest, and half of that where its log-odds of
    being on the prompt are `half_lost_at`. `allowances` are added to those log-odds, by a training prompt's key.
    """

    most_lost: float
    half_lost_at: float
    steepness: float
    allowances: dict[str, float]


@dataclass(frozen=True)
class ScorerSpec:
    """A scorer extracts its `blocks` of features from an essay, and its score is the sum of its `terms` over them.

    The paragraph function encoder reads what `pfe_rules` give, or with `pfe_tagger` what the scorer's tagger does.
    `uses_prompts` holds with the prompt branch, and also when prompts went into the paragraph functions in training.
    The `order_traits` were trained to fall when an essay is shuffled.
    Only a scorer that was upgraded from an older format has a `released_fingerprint` or an `off_topic` multiplier.
    """

    scales: Scales
    blocks: tuple[str, ...] = ()
    terms: tuple[Term, ...] = ()
    branches: BranchConfig = field(default_factory=BranchConfig)
    pfe_rules: ParagraphFunctionRules | None = None
    pfe_tagger: bool = False
    prompt_branch: bool = False
    uses_prompts: bool = False
    reads_tagger: bool = False
    order_traits: tuple[str, ...] = ()
    profile: Profile = field(default_factory=dict)
    rescaling: Rescaling = field(default_factory=dict)
    ranges: Ranges = field(default_factory=dict)
    off_topic: OffTopicMultiplier | None = None
    released_fingerprint: Fingerprint | None = None

    @property
    def pfe(self) -> bool:
        return self.pfe_tagger or self.pfe_rules is not None

    @property
    def encoder_features(self) -> list[str]:
        """Those that come from the encoder's states alone, and so do not change while it is frozen."""
        optional = Feature.VARIANCES, Feature.ERROR_RATES
        return [Feature.MEAN_OVER_TIME.value, *(name.value for name in optional if name in self.blocks)]

    @property
    def branch_features(self) -> list[str]:
        is_there = {
            Feature.PFE: self.pfe,
            Feature.PROMPT: self.prompt_branch,
            Feature.LOCAL_COHERENCE: self.branches.local_coherence is not None,
        }
        return [name.value for name in is_there if is_there[name]]
