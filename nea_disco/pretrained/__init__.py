"""The weights that ship with the package, and when they are used. README.md is their model card."""

import os
from pathlib import Path

from nea_disco.config import PathLike
from nea_disco.progress import log

ENCODER, SCORER, ARGUMENT, RELEVANCE = (
    str(Path(__file__).with_name(f"{name}.h5")) for name in ("encoder", "scorer", "argument", "relevance")
)
SAFEGUARDING_SCREEN = str(Path(__file__).with_name("safeguarding.h5"))
SCORERS = {"language": SCORER, "argument": ARGUMENT}
# What users may write in place of an encoder's path.
NAMES = {"shipped": ENCODER, "argument": ARGUMENT, "none": None}
# The shipped encoder's digests in formats 1 and 2. Its weights are the same, so a run may go on from either.
UPGRADED = (
    "0e4955c1fd491ee88c83b5e4be37794a8dce9c4138dd4806eaf8b4c78a33f727",
    "391252383580c783fba0cdbd1dfa1955d08903fd4efd16abb0dc729765bdc1dd",
)


def named_encoder(given: PathLike | None, original: PathLike | None = None) -> PathLike | None:
    named = NAMES.get(given, given) if isinstance(given, str) else given
    return encoder_to_use(named, original) if named and original else named


def starting_files(
    encoder: PathLike | None, embeddings: PathLike | None, preset: str
) -> tuple[PathLike | None, PathLike | None]:
    """With no encoder named, ours; but a published recipe, or a choice of word vectors, asks for a new one."""
    embeddings = None if embeddings == "none" else embeddings
    is_ours = encoder is None and embeddings is None and preset == "default"
    return ENCODER if is_ours else named_encoder(encoder), embeddings


def pfe_tagger(source: str | None, preset: str) -> PathLike | None:
    """The tagger that gives the paragraph functions, or None for the rules, which a published recipe has by default."""
    return ARGUMENT if source == "tagger" or (source is None and preset == "default") else None


def uses_relevance(source: str | None, preset: str) -> bool:
    """With the prompt branch. A published recipe does without by default."""
    return source == "shipped" or (source is None and preset == "default")


def scorer_to_use(given: PathLike | None) -> PathLike:
    if given is None or (given == "language" and not os.path.isfile(given)):
        _introduce("the shipped scorer, which learned from English learners in grades 8 to 12, on a scale of 1 to 5")
        return SCORER
    return tagger_to_use(given)


def tagger_to_use(given: PathLike | None) -> PathLike:
    """A user's own file of that name comes before the shipped model."""
    if given is not None and (given != "argument" or os.path.isfile(given)):
        return given
    _introduce("the shipped argument model, which learned from argumentative essays of grades 6 to 12")
    return ARGUMENT


def _introduce(model: str) -> None:
    card = Path(__file__).with_name("README.md")
    log.info(f"Using {model}. Its accuracy, limits and non-commercial licence: {card}")


class EncoderPath(str):
    """The path of an encoder, with that of the `original` that it was tuned from, if the user has named one."""

    original: PathLike | None = None


def encoder_to_use(given: PathLike | None, original: PathLike | None = None) -> EncoderPath:
    path = EncoderPath(ENCODER if given is None or given == "shipped" else os.fspath(given))
    path.original = original
    return path
