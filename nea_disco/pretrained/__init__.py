"""The weights that ship with the package, and when they are used. README.md is their model card."""

import os
from pathlib import Path

from nea_disco.config import PathLike
from nea_disco.progress import log

ENCODER, SCORER = (str(Path(__file__).with_name(name)) for name in ("encoder.h5", "scorer.h5"))
# What users may write in place of an encoder's path.
NAMES = {"shipped": ENCODER, "none": None}


def named_encoder(given: PathLike | None) -> PathLike | None:
    return NAMES.get(given, given) if isinstance(given, str) else given


def starting_files(
    encoder: PathLike | None, embeddings: PathLike | None, preset: str
) -> tuple[PathLike | None, PathLike | None]:
    """With no encoder named, ours; but a published recipe, or a choice of word vectors, asks for a new one."""
    embeddings = None if embeddings == "none" else embeddings
    is_ours = encoder is None and embeddings is None and preset == "default"
    return ENCODER if is_ours else named_encoder(encoder), embeddings


def encoder_to_use(given: PathLike | None) -> PathLike:
    return ENCODER if given is None or given == "shipped" else given


def scorer_to_use(given: PathLike | None) -> PathLike:
    if given is not None:
        return given
    log.info(
        "Using the shipped scorer, which learned from English learners in grades 8 to 12, on a scale of 1 to 5. "
        f"Its accuracy, limits and non-commercial licence: {Path(SCORER).with_name('README.md')}"
    )
    return SCORER


class EncoderPath(str):
    """The path of an encoder, with that of the `original` that it was tuned from, if the user has named one."""

    original: PathLike | None = None


def with_original(path: PathLike, original: PathLike | None) -> EncoderPath:
    named = EncoderPath(os.fspath(path))
    named.original = original
    return named
