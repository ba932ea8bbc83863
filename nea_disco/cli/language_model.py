"""Where a command finds a language model's files, and where it keeps that model's states."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from nea_disco.config import LANGUAGE_MODEL_FOLDER
from nea_disco.errors import ConfigError

_WRITING_A_FOLDER = ("train-scorer", "train-tagger", "crossval", "probe", "feedback")
_WRITING_A_FILE = ("score", "tag")
_STATES = ".language-model-states"


@contextmanager
def language_model_settings(args: argparse.Namespace) -> Iterator[None]:
    """Until the command ends well, the states lie in or beside its --out. So a second try goes on from the first."""
    from nea_disco.features.language_model.store import own_store

    if vars(args).get("language_model_folder"):
        _supply_folder(args)
    path = _states_file(args)
    with own_store(path) if path else nullcontext():
        yield


def _supply_folder(args: argparse.Namespace) -> None:
    from nea_disco.features.language_model.sources import release_of

    if args.command != "serve" and args.model in (None, "language", "argument"):
        advice = "Add --model language-large or argument-large."
        raise ConfigError(f"--language-model is for a large model, and this one reads none. {advice}")
    _, folder = release_of(args.language_model_folder)
    if folder:
        os.environ[LANGUAGE_MODEL_FOLDER] = str(folder)


def _states_file(args: argparse.Namespace) -> Path | None:
    from nea_disco.io.output.files import is_stream

    if args.command in _WRITING_A_FOLDER:
        return Path(args.out) / _STATES
    if args.command in _WRITING_A_FILE and args.out and not is_stream(Path(args.out)):
        out = Path(args.out).resolve()
        return out.parent / f".{out.name}{_STATES}"
    return None
