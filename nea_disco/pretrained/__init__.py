"""The weights that ship with the package, and when they are used. README.md is their model card."""

import json
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from nea_disco.config import PathLike
from nea_disco.errors import ConfigError
from nea_disco.progress import log

_FOLDER = Path(__file__).parent
ENCODER = str(_FOLDER / "encoder.h5")
SCORER = str(_FOLDER / "scorer.h5")
ARGUMENT = str(_FOLDER / "argument.h5")
LANGUAGE_LARGE = str(_FOLDER / "language-large.h5")
ARGUMENT_LARGE = str(_FOLDER / "argument-large.h5")
RELEVANCE = str(_FOLDER / "relevance.h5")
SAFEGUARDING_SCREEN = str(_FOLDER / "safeguarding.h5")
GRAMMAR = str(_FOLDER / "grammar.h5")
TAGGERS = {"argument": ARGUMENT, "argument-large": ARGUMENT_LARGE}
SCORERS = {"language": SCORER, "language-large": LANGUAGE_LARGE, **TAGGERS}
# What users may write in place of an encoder's path.
NAMES = {"shipped": ENCODER, **TAGGERS, "none": None}

_LEARNERS = "which learned from English learners in grades 8 to 12, on a scale of 1 to 5"
_ARGUMENTS = "which learned from argumentative essays of grades 6 to 12"
_INTRODUCTIONS = {
    "language": f"the shipped scorer, {_LEARNERS}",
    "language-large": f"the large shipped scorer, {_LEARNERS}",
    "argument": f"the shipped argument model, {_ARGUMENTS}",
    "argument-large": f"the large shipped argument model, {_ARGUMENTS}",
}


@cache
def shipped_vocabulary() -> frozenset[str]:
    """The words that the shipped encoder knows."""
    import h5py

    with h5py.File(ENCODER) as file:
        return frozenset(json.loads(file.attrs["vocabulary"]))


def named_encoder(given: PathLike | None, original: PathLike | None = None) -> PathLike | None:
    named = NAMES.get(given, given) if isinstance(given, str) else given
    return encoder_to_use(named, original) if named and original else named


def scorer_to_use(given: PathLike | None) -> PathLike:
    return _model_to_use(given, SCORERS, default="language")


def tagger_to_use(given: PathLike | None) -> PathLike:
    if given in SCORERS.keys() - TAGGERS and not os.path.isfile(str(given)):
        raise ConfigError(f"The model {given} finds no parts of an argument. Give one of: {', '.join(TAGGERS)}.")
    return _model_to_use(given, TAGGERS, default="argument")


def _model_to_use(given: PathLike | None, shipped: Mapping[str, str], default: str) -> PathLike:
    """A user's own file of that name comes before the shipped model."""
    if given is not None and (given not in shipped or os.path.isfile(given)):
        return given
    name = str(given or default)
    log.info(f"Using {_INTRODUCTIONS[name]}. Its accuracy, limits and non-commercial licence: {_FOLDER / 'README.md'}")
    return shipped[name]


class EncoderPath(str):
    """The path of an encoder, with that of the `original` that it was tuned from, if the user has named one."""

    original: PathLike | None = None


def encoder_to_use(given: PathLike | None, original: PathLike | None = None) -> EncoderPath:
    path = EncoderPath(ENCODER if given is None or given == "shipped" else os.fspath(given))
    path.original = original
    return path
