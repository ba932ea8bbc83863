"""Where a language model's files come from: Hugging Face's hub, or a folder. None is used before it is checked."""

import hashlib
import os
from pathlib import Path

from nea_disco.config import LANGUAGE_MODEL_FOLDER, ROBERTA_NAMES, PathLike
from nea_disco.errors import ConfigError, ModelFileError, argument, on_command_line
from nea_disco.model_file.language_model import Release
from nea_disco.progress import log

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"
_FILES = (CONFIG, TOKENIZER, WEIGHTS)

ROBERTA_BASE = Release(
    name="FacebookAI/roberta-base",
    revision="e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    checksums={
        CONFIG: "ef0185e2aae6e06c5f105a285006952c340e20c7dbf43c86ec82601b13fc45e9",
        TOKENIZER: "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
        WEIGHTS: "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
    },
)
DOWNLOAD_MEGABYTES = 500


def release_of(given: PathLike) -> tuple[Release, Path | None]:
    """What a user means by a name or a path, and the folder if it is one. A folder comes before a name."""
    folder = Path(given).expanduser()
    if folder.is_dir():
        checksums = {name: _checksum(folder / name) for name in _FILES}
        is_public = checksums == ROBERTA_BASE.checksums
        return ROBERTA_BASE if is_public else Release(folder.resolve().name, None, checksums), folder
    if given in ROBERTA_NAMES:
        return ROBERTA_BASE, None
    advice = f"Give roberta-base, or a folder with a model of its architecture: {_listed()}."
    raise ConfigError(f"{argument('language_model')} {given}: no such folder, and no model that is supported. {advice}")


def checked_folder(release: Release) -> Path:
    """The folder that the environment names, or else that of the download."""
    named = os.environ.get(LANGUAGE_MODEL_FOLDER)
    if not named:
        return _downloaded(release)
    folder = Path(named).expanduser()
    for name in _FILES:
        if _checksum(folder / name) != release.checksums.get(name):
            fault = f"this is not the file of {release.name} that the model was trained with: its checksum differs"
            raise ModelFileError(f"{folder / name}: {fault}. Copy it again.")
    return folder


def is_downloadable(release: Release) -> bool:
    """A model file cannot ask for any other download."""
    return release == ROBERTA_BASE


def _downloaded(release: Release) -> Path:
    if not is_downloadable(release):
        fault = f"The model reads the language model {release.name!r}, which is not on this computer"
        raise ModelFileError(f"{fault}.", _how_to_supply())
    # The hub's client reads the variable when it is imported, which it may have been already.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    log.info(f"Getting {release.name} ({DOWNLOAD_MEGABYTES} MB) from Hugging Face, once. No essay is sent.")
    for name in _FILES:
        try:
            path = Path(hf_hub_download(release.name, name, revision=release.revision, token=False))
        # Its releases differ in their HTTP library, and so in the errors that a lost connection raises.
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            page = f"https://huggingface.co/{release.name}/tree/{release.revision}"
            source = f"Without a network, copy {_listed()} from {page} into a folder."
            fault = f"{release.name} could not be downloaded ({cause:.200})"
            raise ModelFileError(f"{fault}.", f"{source} {_how_to_supply()}") from None
        if _checksum(path) != release.checksums[name]:
            path.resolve().unlink()
            path.unlink(missing_ok=True)
            raise ModelFileError(f"{path}: the download does not match its checksum, and was deleted. Try again.")
    return path.parent


def _how_to_supply() -> str:
    if on_command_line.get():
        return "Give its folder as --language-model DIR."
    return f"Name its folder in the environment variable {LANGUAGE_MODEL_FOLDER}."


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelFileError(f"{path}: {error.strerror}. A language model's folder must hold {_listed()}.") from None


def _listed() -> str:
    return f"{CONFIG}, {TOKENIZER} and {WEIGHTS}"
