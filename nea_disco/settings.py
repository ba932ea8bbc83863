"""The two recipes. Each default stands here once; the paper's recipe lists only where it differs."""

from dataclasses import dataclass

DEFAULT_SEED = 0
KINDS = ("sentence", "indicator", "paragraph")
PRECISIONS = ("float32", "bfloat16")


@dataclass(frozen=True)
class Schedule:
    """How one stage of training runs. With `one_cycle` the rate rises to `learning_rate`, then falls to nearly 0.

    `precision` is that of the LSTMs' products in a training step. Validation is always float32.
    """

    epochs: int
    learning_rate: float
    batch_size: int = 32
    one_cycle: bool = True
    patience: int | None = None
    clip_norm: float = 1.0
    dropout: float = 0.1
    precision: str = PRECISIONS[0]


@dataclass(frozen=True)
class EncoderSettings:
    """How a new encoder is made. `width` holds for learned word vectors; a file of vectors brings its own."""

    vocabulary_size: int = 20_000
    min_count: int = 2
    lowercase: bool = False
    width: int = 64
    units: int = 128


@dataclass(frozen=True)
class PretrainSettings:
    """`schedule` is for an encoder that starts from nothing, `later_schedule` for one that has been trained."""

    encoder: EncoderSettings = EncoderSettings()
    shuffles: tuple[str, ...] = ("paragraph", "sentence")
    swap_by_sense: bool = True
    always_paragraph_tokens: bool = True
    word_objective: bool = True
    pairwise_weight: float = 0.03
    yes_no_weight: float = 0.0075
    logit_scale: float = 10.0
    schedule: Schedule = Schedule(epochs=4, learning_rate=0.005)
    later_schedule: Schedule = Schedule(epochs=4, learning_rate=0.002)


@dataclass(frozen=True)
class HeadSettings:
    """The scoring head and its branches. Without `sigmoid` the output is linear, and starts from the ridge solution."""

    hidden_units: int = 0
    sigmoid: bool = False
    distinct_words: bool = True
    function_width: int = 16
    function_units: int = 16
    prompt_units: int = 32
    prompt_mean: bool = True


@dataclass(frozen=True)
class ScorerSettings:
    """`encoder` and `schedule` are for a scorer with no pre-training, `later_schedule` for one with it."""

    encoder: EncoderSettings = EncoderSettings()
    head: HeadSettings = HeadSettings()
    dev_share: float = 0.1
    most_dev_essays: int = 500
    schedule: Schedule = Schedule(epochs=6, learning_rate=0.001, patience=3)
    later_schedule: Schedule = Schedule(epochs=2, learning_rate=0.0003)


def _paper_schedule(patience: int) -> Schedule:
    return Schedule(epochs=100, learning_rate=0.001, one_cycle=False, patience=patience, clip_norm=5.0, dropout=0.7)


def _paper_encoder(vocabulary_size: int) -> EncoderSettings:
    return EncoderSettings(vocabulary_size, min_count=1, lowercase=True, width=50, units=200)


PRETRAIN_PRESETS = {
    "default": PretrainSettings(),
    "paper": PretrainSettings(
        encoder=_paper_encoder(90_000),
        shuffles=("paragraph",),
        swap_by_sense=False,
        always_paragraph_tokens=False,
        word_objective=False,
        pairwise_weight=0.0,
        yes_no_weight=1.0,
        logit_scale=1.0,
        schedule=_paper_schedule(patience=5),
        later_schedule=_paper_schedule(patience=5),
    ),
}

SCORER_PRESETS = {
    "default": ScorerSettings(),
    "paper": ScorerSettings(
        encoder=_paper_encoder(15_000),
        head=HeadSettings(
            hidden_units=100,
            sigmoid=True,
            distinct_words=False,
            function_units=200,
            prompt_units=300,
            prompt_mean=False,
        ),
        dev_share=0.125,
        most_dev_essays=100,
        schedule=_paper_schedule(patience=15),
        later_schedule=_paper_schedule(patience=15),
    ),
}
