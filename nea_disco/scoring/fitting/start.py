"""What a scorer starts from: an encoder, the models that it will carry, and their licences."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from nea_disco.config import PathLike, ScorerConfig, System
from nea_disco.errors import ConfigError, argument
from nea_disco.features.blocks import blocks_to_fit
from nea_disco.features.language_model.cache import language_model_of
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.language_model import LanguageModel
from nea_disco.model_file.prompts import KnownPrompts
from nea_disco.model_file.reading import read_model, shipped_relevance
from nea_disco.model_file.relevance import RelevanceModel
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.model_file.tuned import read_start
from nea_disco.pretrained import ENCODER, TAGGERS
from nea_disco.progress import log
from nea_disco.scoring.calibration.rescaling import no_rescaling
from nea_disco.scoring.flags.drift import profile_of
from nea_disco.scoring.scored import ScoredEssays, Split
from nea_disco.text.elements import DISCOURSE_TYPES
from nea_disco.text.paragraph_functions import default_rules

_ORDER_NAMES = re.compile("cohesi|coheren|organi[sz]", re.IGNORECASE)
# The layers of a pre-trained encoder's heads that blocks of features read.
_CARRIED_LAYERS = ("coherence", "error_hidden", "error_logits")


@dataclass(frozen=True)
class Start:
    """A system's files. There is no `encoder` if it starts from nothing. It `reads_tagger` if it starts from one."""

    system: System
    encoder: ModelFile | None = None
    tagger: ModelFile | None = None
    relevance: RelevanceModel | None = None
    reads_tagger: bool = False
    language_model: LanguageModel | None = None

    @classmethod
    def of(cls, system: System) -> "Start":
        encoder = read_start(system.encoder) if system.encoder else None
        reads_tagger = bool(encoder and encoder.tagging)
        tagger = _tagger(system, encoder)
        language_model = encoder.language_model if encoder else None
        if system.language_model:
            language_model = language_model_of(system.language_model)
        if system.encoder in TAGGERS.values() and not system.freeze_encoder:
            # Beside the tagger's own encoder, this one brings an error-detection head and a coherence head.
            encoder = read_start(ENCODER)
        relevance = shipped_relevance() if system.relevance else None
        return cls(
            system, encoder, tagger, relevance=relevance, reads_tagger=reads_tagger, language_model=language_model
        )

    def scorer_on(self, encoder: ModelFile, data: ScoredEssays, split: Split) -> ModelFile:
        """The scorer before any training. It has no terms yet, and no weights for its branches."""
        system = self.system
        spec = ScorerSpec(
            scales=split.scales,
            branches=system.recipe.branches,
            pfe_rules=default_rules() if system.pfe_by_rules else None,
            pfe_tagger=bool(system.pfe_tagger),
            prompt_branch=system.prompt_encoder,
            uses_prompts=data.prompts is not None and (system.pfe_by_rules or system.prompt_encoder),
            reads_tagger=self.reads_tagger,
            order_traits=order_traits(system.recipe, split.scales.traits),
            profile=profile_of(data.corpus, encoder.tokenizer, split.fitted),
            rescaling=no_rescaling(split.scales),
        )
        model = ModelFile(
            tokenizer=encoder.tokenizer,
            encoder=encoder.encoder,
            heads={name: encoder.heads[name] for name in _CARRIED_LAYERS if name in encoder.heads},
            licence=joint_licence(self.encoder, self.tagger, self.relevance),
            nea=encoder.nea,
            spec=spec,
            tagger=self.tagger,
            relevance=self.relevance,
            language_model=self.language_model,
            training_essays=frozenset(data.hashes[essay] for essay in split.known),
            prompts=KnownPrompts.of(data.names_of_prompts(split.known)),
        )
        return replace(model, spec=replace(spec, blocks=blocks_to_fit(model, system.recipe.left_out_blocks)))


class SharedStarts:
    """Reads each choice of starting files once, however many folds and points of a grid begin with it."""

    def __init__(self) -> None:
        self._starts: dict[tuple[object, ...], Start] = {}

    def of(self, system: System) -> Start:
        files = system.encoder, system.freeze_encoder, system.pfe_tagger, system.language_model, system.relevance
        if files not in self._starts:
            self._starts[files] = Start.of(system)
        return replace(self._starts[files], system=system)


def _tagger(system: System, start: ModelFile | None) -> ModelFile | None:
    """The one that the scorer is to carry."""
    if not (start and start.tagging):
        return read_model(system.pfe_tagger, "tagger") if system.pfe_tagger else None
    if system.pfe_tagger and not set(start.tagging.types) <= set(DISCOURSE_TYPES):
        fault = "its types are not PERSUADE's, so they give no paragraph functions"
        raise ConfigError(f"{system.encoder}: {fault}. Set {argument('pfe_from')} to rules.")
    return start


def order_traits(config: ScorerConfig, traits: Sequence[str]) -> tuple[str, ...]:
    if config.order_traits is None:
        return tuple(trait for trait in traits if len(traits) == 1 or _ORDER_NAMES.search(trait))
    known = {trait.casefold() for trait in traits}
    unknown = [name for name in config.order_traits if name.casefold() not in known]
    if unknown:
        advice = f"Choose from: {', '.join(traits)}; or none."
        raise ConfigError(f'{argument("order_traits")} "{unknown[0][:60]}" is not among the traits. {advice}')
    return tuple(trait for trait in traits if trait.casefold() in map(str.casefold, config.order_traits))


def check_one_start(encoder: PathLike | None, embeddings: PathLike | None) -> None:
    if encoder is not None and embeddings is not None:
        raise ConfigError(f"{encoder} brings its own word vectors. Leave out either it or {argument('embeddings')}.")


def note_licence(licence: str) -> None:
    if licence:
        log.info(f"The starting encoder's licence, which also binds what is trained from it: {licence}")


def joint_licence(*models: ModelFile | RelevanceModel | None) -> str:
    return " ".join(dict.fromkeys(model.licence for model in models if model and model.licence))


def note_licences(systems: Iterable[System]) -> str:
    """Gives them all. Also raises the error for a file that is no model."""
    licences = []
    for encoder, tagger, relevance in dict.fromkeys((one.encoder, one.pfe_tagger, one.relevance) for one in systems):
        start = read_start(encoder) if encoder else None
        licence = joint_licence(start)
        note_licence(licence)
        licences.append(licence)
        if tagger and not (start and start.tagging):
            licences.append(read_start(tagger).licence)
            _note_carried("tagger", licences[-1], licence, f"{argument('pfe_from')} to rules")
        if relevance:
            licences.append(shipped_relevance().licence)
            _note_carried("relevance model", licences[-1], licence, f"{argument('relevance')} to none")
    return " ".join(dict.fromkeys(filter(None, licences)))


def _note_carried(model: str, own: str, licence: str, way_out: str) -> None:
    terms = ", under the same licence." if own == licence else f", and so inherit its licence: {own}"
    log.info(f"The scorer will carry the shipped {model}{terms} To avoid it, set {way_out}.")
