"""The weights that ship with the package, and when they are used. README.md is their model card."""

import json
import os
from functools import cache
from pathlib import Path

from nea_disco.config import PathLike
from nea_disco.progress import log

_FOLDER = Path(__file__).parent
ENCODER = str(_FOLDER / "encoder.h5")
SCORER = str(_FOLDER / "scorer.h5")
ARGUMENT = str(_FOLDER / "argument.h5")
RELEVANCE = str(_FOLDER / "relevance.h5")
SAFEGUARDING_SCREEN = str(_FOLDER / "safeguarding.h5")
SCORERS = {"language": SCORER, "argument": ARGUMENT}
# What users may write in place of an encoder's path.
NAMES = {"shipped": ENCODER, "argument": ARGUMENT, "none": None}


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
    card = _FOLDER / "README.md"
    log.info(f"Using {model}. Its accuracy, limits and non-commercial licence: {card}")


class EncoderPath(str):
    """The path of an encoder, with that of the `original` that it was tuned from, if the user has named one."""

    original: PathLike | None = None


def encoder_to_use(given: PathLike | None, original: PathLike | None = None) -> EncoderPath:
    path = EncoderPath(ENCODER if given is None or given == "shipped" else os.fspath(given))
    path.original = original
    return path
