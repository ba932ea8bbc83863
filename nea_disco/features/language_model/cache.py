"""Converted language models, in the user's cache and in memory. Each is fetched and converted once."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from nea_disco.config import CACHE_FOLDER, PathLike
from nea_disco.features.language_model.network import Network
from nea_disco.features.language_model.sources import ROBERTA_BASE, checked_folder, release_of
from nea_disco.io.output.files import whole_file
from nea_disco.model_file.language_model import LanguageModel

# As `measured_levels` gives them. They are shipped so that all users' models share one conversion.
_ROBERTA_BASE_LEVELS = Path(__file__).with_name("roberta_base_levels.npy")

_fetching = Lock()


def roberta_base() -> LanguageModel:
    return LanguageModel(ROBERTA_BASE, np.load(_ROBERTA_BASE_LEVELS))


def language_model_of(given: PathLike) -> LanguageModel:
    """The one that a user names, to train on."""
    release, folder = release_of(given)
    if folder is None or release == ROBERTA_BASE:
        language_model = roberta_base()
    else:
        language_model = LanguageModel(release, _levels_of(folder, *release.checksums.values()))
    if not is_converted(language_model):
        _convert(language_model, folder or checked_folder(release))
    return language_model


@cache
def _levels_of(folder: Path, *checksums: str) -> np.ndarray:
    """Measured once, for as long as the files stay as they are."""
    from nea_disco.features.language_model.conversion import measured_levels

    return measured_levels(folder)


def is_converted(language_model: LanguageModel) -> bool:
    """If so, it runs with no download."""
    return _cached(language_model) is not None


def network_of(language_model: LanguageModel) -> Network:
    """Its files are fetched if the cache lacks it, or has a damaged copy."""
    if not is_converted(language_model):
        with _fetching:
            if not is_converted(language_model):
                _convert(language_model, checked_folder(language_model.release))
    return _read(_path_of(language_model))


def _cached(language_model: LanguageModel) -> Network | None:
    with suppress(OSError, EOFError, ValueError, KeyError, BadZipFile):
        return _read(_path_of(language_model))
    return None


@cache
def _read(path: Path) -> Network:
    """The archive has a checksum for each array."""
    with np.load(path) as arrays:
        return Network.of(arrays)


def _convert(language_model: LanguageModel, folder: Path) -> None:
    from nea_disco.features.language_model.conversion import converted

    with whole_file(_path_of(language_model)) as stream:
        np.savez(stream, allow_pickle=False, **converted(folder, language_model.levels))


def _path_of(language_model: LanguageModel) -> Path:
    folder = os.environ.get(CACHE_FOLDER) or user_cache_path("nea-disco")
    return Path(folder).expanduser() / f"{language_model.key}.npz"
