"""Where a command finds a language model's files, and where it keeps that model's states."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from nea_disco.config import LANGUAGE_MODEL_FOLDER

_WRITING_A_FOLDER = ("train-scorer", "train-tagger", "crossval", "probe", "feedback")
_WRITING_A_FILE = ("score", "tag")
_STATES = ".language-model-states"


@contextmanager
def language_model_settings(args: argparse.Namespace) -> Iterator[None]:
    """Until the command ends well, the states lie in or beside its --out. So a second try goes on from the first."""
    from nea_disco.features.language_model.store import resumable

    if vars(args).get("language_model_folder"):
        os.environ[LANGUAGE_MODEL_FOLDER] = args.language_model_folder
    path = _states_file(args)
    with resumable(path) if path else nullcontext():
        yield


def _states_file(args: argparse.Namespace) -> Path | None:
    if args.command in _WRITING_A_FOLDER:
        return Path(args.out) / _STATES
    if args.command in _WRITING_A_FILE and args.out:
        return Path(args.out).parent / f".{Path(args.out).name}{_STATES}"
    return None
