"""The recipes. Each default stands here once; a published recipe lists only where it differs."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar

from nea_disco.errors import ConfigError, argument

PathLike = str | os.PathLike[str]

DEFAULT_SEED = 0
# Raise it with any change, here or in the code, to the scores that the default recipe gives.
DEFAULT_RECIPE_VERSION = 3
OUR_SYSTEM = "nea-disco"
PRECISIONS = ("float32", "bfloat16", "int16")
DEVICES = ("cpu", "gpu")
SCORE_TYPES = ("raw", "scaled", "rounded", "scaled-rounded")
PFE_SOURCES = ("tagger", "rules")
RELEVANCE_SOURCES = ("shipped", "none")
COHERENCE_SOURCES = ("states", "embeddings")
ROBERTA_NAMES = ("roberta-base", "FacebookAI/roberta-base")

# Environment variables: a folder with the language model's files, where its converted form is kept, and a file that
# keeps its states from one command to the next.
LANGUAGE_MODEL_FOLDER = "NEA_DISCO_LANGUAGE_MODEL"
CACHE_FOLDER = "NEA_DISCO_CACHE"
STATES_FILE = "NEA_DISCO_STATES"


class Move(IntEnum):
    """What a corruption does with an essay's pieces. Each one always changes the essay."""

    SHUFFLE = 0
    SWAP_GROUPS = 1
    REVERSE_RUN = 2
    SWAP_PAIRS = 3
    DROP = 4
    REPLACE = 5


class Kind(NamedTuple):
    unit: str
    move: Move


KINDS = {
    "sentence": Kind("sentence", Move.SHUFFLE),
    "indicator": Kind("indicator", Move.SHUFFLE),
    "paragraph": Kind("paragraph", Move.SHUFFLE),
    "clause": Kind("clause", Move.SWAP_PAIRS),
    "partial-sentence": Kind("sentence", Move.REVERSE_RUN),
    "partial-paragraph": Kind("paragraph", Move.REVERSE_RUN),
    "paragraph-drop": Kind("paragraph", Move.DROP),
    "paragraph-replace": Kind("paragraph", Move.REPLACE),
}


# Each number that a program may give: its kind, its least value, and what it must stay below.
NUMBERS: dict[str, tuple[type, float, float]] = {
    "epochs": (int, 1, 10**6),
    "batch_size": (int, 2, 10**6),
    "learning_rate": (float, 1e-12, 100),
    "dropout": (float, 0, 1),
    "clip_norm": (float, 1e-9, 1e9),
    "units": (int, 1, 4097),
    "embedding_size": (int, 1, 4097),
    "hidden_units": (int, 0, 10**5),
    "traits": (int, 1, 10**4),
    "vocabulary_size": (int, 1, 10**8),
    "seed": (int, 0, 2**32),
}


def checked_numbers(**values: object) -> dict[str, Any]:
    """Those that are not None, as plain numbers."""
    given = {name: value for name, value in values.items() if value is not None}
    for name, value in given.items():
        kind, low, below = NUMBERS[name]
        if not (isinstance(value, Integral if kind is int else Real) and low <= float(value) < below):
            number = "a whole number" if kind is int else "a number"
            raise ConfigError(f"{name} must be {number} from {low:g} to below {below:g}. Received: {value!r:.80}.")
    return {name: NUMBERS[name][0](value) for name, value in given.items()}


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ConfigError(f"{name} must be one of: {', '.join(choices)}. Received: {value!r:.80}.")
    return value


@dataclass(frozen=True)
class Schedule:
    """How one stage of training runs. With `one_cycle` the rate rises to `learning_rate`, then falls to nearly 0.

    `precision` is that of the LSTMs' products in a training step on a CPU, if it is not to be the processor's fastest.
    Validation is always float32. `epsilon` is the optimizer's, if it is not Keras's.
    """

    epochs: int
    learning_rate: float
    batch_size: int = 32
    one_cycle: bool = True
    patience: int | None = None
    clip_norm: float = 1.0
    dropout: float = 0.1
    precision: str | None = None
    optimizer: str = "adam"
    epsilon: float | None = None
    no_recurrent_dropout: bool = False


@dataclass(frozen=True)
class EncoderConfig:
    """How a new encoder is made. `width` holds for learned word vectors; a file of vectors brings its own.

    A word must be in `min_essays` different essays, and in `min_essay_share` of them all. The rest are mostly
    misspelt, or are names that would point to one writer.
    With `unidirectional` it is NEA's network, which only a scorer can hold.
    """

    vocabulary_size: int = 20_000
    min_count: int = 2
    min_essays: int = 3
    min_essay_share: float = 0.0005
    lowercase: bool = False
    width: int = 128
    units: int = 128
    chrono_init: bool = True
    unidirectional: bool = False


@dataclass(frozen=True)
class NewEncoder:
    """A choice of word vectors or of a size asks for a new encoder."""

    embeddings: PathLike | None = None
    units: int | None = None
    embedding_size: int | None = None

    @property
    def is_asked_for(self) -> bool:
        return self != NewEncoder()

    def config(self, usual: EncoderConfig, start: PathLike | None) -> EncoderConfig:
        """`start` is any encoder that training is to start from."""
        if start and (self.units or self.embedding_size):
            size = argument("units" if self.units else "embedding_size")
            raise ConfigError(f"{start} has its size already. Leave out either it or {size}.")
        if self.embeddings and self.embedding_size:
            raise ConfigError(f"{self.embeddings} has a size of its own. Leave out {argument('embedding_size')}.")
        return replace(usual, units=self.units or usual.units, width=self.embedding_size or usual.width)


@dataclass(frozen=True)
class PretrainConfig:
    """`schedule` is for an encoder that starts from nothing, `later_schedule` for one that has been trained."""

    encoder: EncoderConfig = EncoderConfig()
    shuffles: tuple[str, ...] = ("paragraph", "sentence")
    swap_by_sense: bool = True
    always_paragraph_tokens: bool = True
    error_detection: bool = True
    kind_head: bool = False
    position_weight: float = 0.3
    pairwise_weight: float = 0.03
    classification_weight: float = 0.0075
    logit_scale: float = 10.0
    schedule: Schedule = Schedule(epochs=4, learning_rate=0.005)
    later_schedule: Schedule = Schedule(epochs=4, learning_rate=0.002)

    @property
    def units(self) -> list[str]:
        return [KINDS[kind].unit for kind in self.shuffles]

    @property
    def moves(self) -> list[Move]:
        by_sense = {"indicator": Move.SWAP_GROUPS} if self.swap_by_sense else {}
        return [by_sense.get(kind, KINDS[kind].move) for kind in self.shuffles]


@dataclass(frozen=True)
class BranchConfig:
    """The sizes of the branches that a scorer may have. `local_coherence` is what that branch reads, if it has one."""

    pfe_width: int = 16
    pfe_units: int = 16
    prompt_units: int = 32
    prompt_mean: bool = True
    local_coherence: str | None = None
    coherence_filters: int = 100
    coherence_window: int = 4


@dataclass(frozen=True)
class TrainedHeadConfig:
    """A published recipe's head, which gradients train: a tanh layer, unless it has no units, under a sigmoid.

    With `coherence_alone`, it reads the local coherence branch in place of the essay's vector.
    """

    hidden_units: int = 0
    coherence_alone: bool = False


@dataclass(frozen=True)
class ScorerConfig:
    """`encoder` and `schedule` are for a scorer with no pre-training, `later_schedule` for one with it.

    Without a `trained_head`, the head is solved by the one fit. That reads every block of features that the scorer can
    give, but for those in `left_out_blocks`, and has up to `rbf_units` RBF features.

    `order_traits` are trained to resist shuffles. None leaves the choice to their names. Unless they are given as no
    trait at all, every trait is trained to resist padding. A recipe that `always_tunes` runs its epochs even where
    the fit alone would do.
    """

    encoder: EncoderConfig = EncoderConfig()
    branches: BranchConfig = BranchConfig()
    trained_head: TrainedHeadConfig | None = None
    left_out_blocks: tuple[str, ...] = ()
    rbf_units: int = 512
    order_traits: tuple[str, ...] | None = None
    always_tunes: bool = False
    dev_share: float = 0.1
    most_dev_essays: int = 500
    schedule: Schedule = Schedule(epochs=6, learning_rate=0.001, patience=3)
    later_schedule: Schedule = Schedule(epochs=2, learning_rate=0.0003)


@dataclass(frozen=True)
class TaggerConfig:
    """`encoder` is for a tagger with no pre-training. The weights are those of the losses, beside the types' of 1.

    The model is the mean of those that end each epoch, from that of `average_from`.
    """

    encoder: EncoderConfig = EncoderConfig()
    units: int = 128
    layers: int = 2
    rating_units: int = 64
    dropout: float = 0.25
    word_dropout: float = 0.1
    boundary_weight: float = 1.5
    effectiveness_weight: float = 0.25
    score_weight: float = 3.0
    average_from: int = 2
    dev_share: float = 0.1
    most_dev_essays: int = 1000
    schedule: Schedule = Schedule(epochs=10, learning_rate=0.003, batch_size=16, dropout=0.15)


Config = TypeVar("Config", PretrainConfig, ScorerConfig)


def with_schedule(config: Config, given: Mapping[str, Any]) -> Config:
    """The same recipe, with these values in each of its schedules."""
    first = replace(config.schedule, **given)
    later = replace(config.later_schedule, **given)
    return replace(config, schedule=first, later_schedule=later)


@dataclass(frozen=True)
class System:
    """A way to train a scorer: its recipe, what it starts from, and its branches.

    `encoder` may be a tagger, whose features the scorer then reads too. The paragraph functions come from the rules
    unless there is a `pfe_tagger`; an `encoder` that is a tagger stands in for it. With `relevance`, the shipped
    relevance model lowers essays that are off their prompts. `language_model` is the name or the folder of one whose
    states it reads; without it, it reads that of a tagger that it starts from.
    """

    recipe: ScorerConfig = ScorerConfig()
    encoder: PathLike | None = None
    embeddings: PathLike | None = None
    freeze_encoder: bool = False
    pfe: bool = False
    prompt_encoder: bool = False
    pfe_tagger: PathLike | None = None
    relevance: bool = False
    language_model: PathLike | None = None

    @property
    def pfe_by_rules(self) -> bool:
        return self.pfe and not self.pfe_tagger

    @property
    def is_tuned(self) -> bool:
        """Whether gradients train its network. So they do for any system, if the essays are to be ranked."""
        has_branch = self.pfe or self.prompt_encoder or self.recipe.branches.local_coherence is not None
        return has_branch or self.recipe.always_tunes or self.encoder is None

    @property
    def schedule(self) -> Schedule:
        return self.recipe.later_schedule if self.encoder else self.recipe.schedule


# One system's candidates, each under the settings in which it differs from the rest.
Grid = dict[str, System]


@dataclass(frozen=True)
class ReportConfig:
    """The scores that the verdict is on, the columns of subgroups, and the system to test the others against.

    `cuts` are the scores at which a decision changes, by trait; "" stands for every trait. The report holds
    students' text only if it `includes_essays`.
    """

    score_type: str = SCORE_TYPES[0]
    subgroups: tuple[str, ...] = ()
    against: str | None = None
    cuts: tuple[tuple[str, float], ...] = ()
    includes_essays: bool = False


@dataclass(frozen=True)
class NeaNetwork:
    """NEA's layers below its sigmoid unit, under the names of its flags. A size of 0 leaves a layer out."""

    model_type: str = "regp"
    rec_unit: str = "lstm"
    embdim: int = 50
    cnndim: int = 0
    cnnwin: int = 3
    rnndim: int = 300
    aggregation: str = "mot"
    dropout: float = 0.5


def _paper_schedule(patience: int) -> Schedule:
    return Schedule(epochs=100, learning_rate=0.001, one_cycle=False, patience=patience, clip_norm=5.0, dropout=0.7)


def _paper_encoder(vocabulary_size: int) -> EncoderConfig:
    return EncoderConfig(
        vocabulary_size,
        min_count=1,
        min_essays=0,
        min_essay_share=0,
        lowercase=True,
        width=50,
        units=200,
        chrono_init=False,
    )


_PAPER_PRETRAINING = PretrainConfig(
    encoder=_paper_encoder(90_000),
    shuffles=("paragraph",),
    swap_by_sense=False,
    always_paragraph_tokens=False,
    error_detection=False,
    position_weight=0.0,
    pairwise_weight=0.0,
    classification_weight=1.0,
    logit_scale=1.0,
    schedule=_paper_schedule(patience=5),
    later_schedule=_paper_schedule(patience=5),
)
PRETRAIN_PRESETS = {"default": PretrainConfig(), "paper": _PAPER_PRETRAINING}

_PAPER_BRANCHES = BranchConfig(pfe_units=200, prompt_units=300, prompt_mean=False)
_PAPER_SCORER = ScorerConfig(
    encoder=_paper_encoder(15_000),
    branches=_PAPER_BRANCHES,
    trained_head=TrainedHeadConfig(hidden_units=100),
    order_traits=(),
    always_tunes=True,
    dev_share=0.125,
    most_dev_essays=100,
    schedule=_paper_schedule(patience=15),
    later_schedule=_paper_schedule(patience=15),
)
_MESGAR_SCORER = replace(
    with_schedule(_PAPER_SCORER, {"dropout": 0.5}),
    encoder=replace(_paper_encoder(4000), units=300, unidirectional=True),
    branches=replace(_PAPER_BRANCHES, local_coherence=COHERENCE_SOURCES[0]),
    trained_head=TrainedHeadConfig(),
)
SCORER_PRESETS = {"default": ScorerConfig(), "paper": _PAPER_SCORER, "mesgar": _MESGAR_SCORER}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores_to_use() -> int:
    """Spark and joblib tell each of their workers its share of the cores by OMP_NUM_THREADS."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return int(allowed) if allowed.isdecimal() and int(allowed) else usable_cores()
