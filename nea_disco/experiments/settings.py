"""What a user may choose for a scorer, a pre-training or a tagger, and the recipe that those choices give.

The commands, the estimators and the app all come through here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nea_disco.config import (
    COHERENCE_SOURCES,
    KINDS,
    PFE_SOURCES,
    PRETRAIN_PRESETS,
    RELEVANCE_SOURCES,
    SCORER_PRESETS,
    NewEncoder,
    PathLike,
    PretrainConfig,
    ScorerConfig,
    System,
    TaggerConfig,
    TrainedHeadConfig,
    check_choice,
    with_schedule,
)
from nea_disco.errors import ConfigError
from nea_disco.pretrained import ARGUMENT, ENCODER, named_encoder


def pretrain_config(
    preset: str,
    *,
    shuffles: Sequence[str] | None,
    kind_head: bool,
    start: PathLike | None,
    new: NewEncoder,
    schedule: Mapping[str, object],
) -> PretrainConfig:
    config = with_schedule(PRETRAIN_PRESETS[check_choice("preset", preset, PRETRAIN_PRESETS)], schedule)
    kinds = dict.fromkeys(check_choice("shuffle", kind, KINDS) for kind in shuffles or config.shuffles)
    return replace(config, encoder=new.config(config.encoder, start), shuffles=tuple(kinds), kind_head=kind_head)


def tagger_start(encoder: PathLike | None, original: PathLike | None, new: NewEncoder) -> PathLike | None:
    return named_encoder(encoder or ("none" if new.is_asked_for else "argument"), original)


def tagger_config(
    usual: TaggerConfig, start: PathLike | None, new: NewEncoder, schedule: Mapping[str, Any]
) -> TaggerConfig:
    return replace(usual, encoder=new.config(usual.encoder, start), schedule=replace(usual.schedule, **schedule))


@dataclass(frozen=True)
class ScorerSettings:
    """Each is the flag of `train-scorer` with the same name. None leaves the choice to the preset.

    `schedule` holds any values that were given for the fields of `Schedule`, such as the epochs.
    """

    preset: str = "default"
    encoder: PathLike | None = None
    original: PathLike | None = None
    embeddings: PathLike | None = None
    units: int | None = None
    embedding_size: int | None = None
    language_model: PathLike | None = None
    freeze_encoder: bool = False
    pfe: bool = False
    pfe_from: str | None = None
    prompt_encoder: bool = False
    relevance: str | None = None
    local_coherence: bool = False
    coherence_of: str | None = None
    coherence_alone: bool = False
    hidden_units: int | None = None
    order_traits: Sequence[str] | None = None
    schedule: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, SCORER_PRESETS)
        if self.pfe_from:
            check_choice("pfe_from", self.pfe_from, PFE_SOURCES)
        if self.relevance:
            check_choice("relevance", self.relevance, RELEVANCE_SOURCES)
        if self.hidden_units and not self.is_published:
            raise ConfigError("--hidden-units needs --preset paper: the default head is solved, and has no such layer.")
        if self.coherence_alone and not self.is_published:
            why = "the default head always reads the mean state"
            raise ConfigError(f"--coherence-alone needs --preset mesgar or paper: {why}.")

    @property
    def is_published(self) -> bool:
        """Whether the preset is a published recipe, which by default takes none of the shipped models."""
        return self.preset != "default"

    def system(self) -> System:
        embeddings = None if self.embeddings == "none" else self.embeddings
        encoder = self.encoder
        new = NewEncoder(embeddings, self.units, self.embedding_size)
        if encoder is None and not new.is_asked_for and not self.is_published:
            encoder = ENCODER
        pfe_from = self.pfe_from or ("rules" if self.is_published else "tagger")
        relevance = self.relevance or ("none" if self.is_published else "shipped")
        encoder = named_encoder(encoder, self.original)
        recipe = self._recipe()
        return System(
            recipe=replace(recipe, encoder=new.config(recipe.encoder, encoder)),
            encoder=encoder,
            embeddings=embeddings,
            freeze_encoder=self.freeze_encoder,
            pfe=self.pfe,
            prompt_encoder=self.prompt_encoder,
            pfe_tagger=ARGUMENT if self.pfe and pfe_from == "tagger" else None,
            relevance=self.prompt_encoder and relevance == "shipped",
            language_model=None if self.language_model == "none" else self.language_model,
        )

    def _recipe(self) -> ScorerConfig:
        recipe = with_schedule(SCORER_PRESETS[self.preset], self.schedule)
        if self.local_coherence or self.coherence_of or self.coherence_alone:
            source = self.coherence_of or COHERENCE_SOURCES[0]
            recipe = replace(recipe, branches=replace(recipe.branches, local_coherence=source))
        if recipe.trained_head:
            units = recipe.trained_head.hidden_units if self.hidden_units is None else self.hidden_units
            recipe = replace(recipe, trained_head=TrainedHeadConfig(units, self.coherence_alone))
        if {"epochs", "learning_rate"} & set(self.schedule):
            recipe = replace(recipe, always_tunes=True)
        if self.order_traits:
            names = tuple(self.order_traits)
            recipe = replace(recipe, order_traits=() if names == ("none",) else names)
        return recipe
