"""A teacher's folder: the database, their scorers, and the uploads that await confirmation."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from threading import Lock

from filelock import FileLock, Timeout

from nea_disco.app.database import Database, NotFound
from nea_disco.app.large_models import Download, Scorings
from nea_disco.app.training import Trainings
from nea_disco.config import PathLike
from nea_disco.errors import InputError, ModelFileError, NeaDiscoError, OutputError
from nea_disco.features.language_model.cache import is_converted
from nea_disco.features.language_model.sources import DOWNLOAD_MEGABYTES, is_downloadable
from nea_disco.feedback.adviser import Adviser
from nea_disco.inference import load_adviser, load_scorer, read_scorer
from nea_disco.io.output.files import as_unwritable, check_folder_writable, write_bytes
from nea_disco.model_file.language_model import LanguageModel
from nea_disco.pretrained import ARGUMENT, SCORERS

_TITLES = {
    "argument": "Argument: essays that take a side, grades 6 to 12",
    "language": "English learners' language, grades 8 to 12",
    "argument-large": "Argument, large: more accurate, and slower",
    "language-large": "English learners' language, large: more accurate, and slower",
}
_UPLOAD = re.compile(r"[0-9a-f]{32}")
_OWN_NAMES = re.compile(r"\.lock|uploads|scorers|workspace\.sqlite.*")
_DATABASE = "workspace.sqlite"
_PRIVATE_FOLDER = 0o700
_PRIVATE_FILE = 0o600


class Unavailable(NeaDiscoError):
    """It is in the workspace, and cannot be had until the teacher has seen to it."""


class NotDownloaded(Unavailable):
    """It reads a language model that is not on this computer. No request fetches one unasked."""


class Workspace:
    """One server at a time may have it. A `model` of the user's is copied in, so that its assignments keep it."""

    def __init__(self, folder: Path, model: PathLike | None = None) -> None:
        self.folder = folder
        self.uploads = folder / "uploads"
        check_folder_writable(folder)
        _make_private(folder)
        self._lock = FileLock(folder / ".lock", blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise OutputError(
                f"{folder}: nea-disco is serving this workspace already. Stop that, or give another."
            ) from None
        self.database = Database(folder / _DATABASE)
        self._discard_uploads()
        self._argument = load_scorer(ARGUMENT)
        self._loading = Lock()
        self._advisers: dict[str, Adviser] = {}
        self._titles = dict(_TITLES)
        self.chosen = None if model is None else self._offered(model)
        self.trainings = Trainings(folder / "scorers", self.database)
        self.download = Download()
        self.scorings = Scorings(self.uploads)

    def _offered(self, model: PathLike) -> str:
        """Loading it fetches any language model that it reads."""
        if str(model) in SCORERS and not Path(model).is_file():
            load_scorer(SCORERS[str(model)])
            return str(model)
        name = f"file-{load_scorer(model).model.fingerprint}"
        write_bytes(self._path(name), Path(model).read_bytes())
        self._titles = {name: f"Yours: {Path(*Path(model).resolve().parts[-2:])}"} | self._titles
        return name

    def _path(self, name: str) -> Path:
        return self.folder / "scorers" / f"{name}.h5"

    def close(self) -> None:
        self.trainings.stop()
        self.scorings.stop()
        self._discard_uploads()
        self._lock.release()

    def models(self) -> dict[str, str]:
        """Each one's title by its name. The first is the usual choice for a class."""
        earlier = {
            path.stem: "A scorer that was given by --model" for path in sorted(self.folder.glob("scorers/file-*.h5"))
        }
        own = {one.model: f"Yours: {one.name}" for one in self.database.scorers().values() if one.state == "ready"}
        return (
            dict.fromkeys(filter(None, [self.chosen]), "")
            | self._titles
            | own
            | {name: title for name, title in earlier.items() if name not in self._titles}
        )

    def loaded(self, name: str) -> Adviser | None:
        return self._advisers.get(name)

    def adviser(self, name: str) -> Adviser:
        if name not in self._advisers:
            known = self.models()
            if name not in known and all(one.model != name for one in self.database.assignments()):
                raise NotFound(f"There is no model of that name. Choose from: {', '.join(known)}.")
            with self._loading:
                self._advisers[name] = self._advisers.get(name) or self._load(name)
        return self._advisers[name]

    def _load(self, name: str) -> Adviser:
        path = SCORERS.get(name, self._path(name))
        try:
            for language_model in read_scorer(path).language_models:
                _check_at_hand(language_model)
            return load_adviser(path, self._argument)
        except ModelFileError as error:
            cause = str(error).removeprefix(f"{path}: ").partition(". ")[0] if Path(path).exists() else "it is missing"
            raise Unavailable(
                f"The scorer's file, {Path(*Path(path).parts[-2:])} in the workspace, cannot be used: {cause}. "
                "Restore it from a backup, or make a new assignment with another scorer. "
                "The essays and scores that you have are safe."
            ) from None

    def fault_of(self, name: str) -> str | None:
        """Why this scorer cannot be used, and what to do, if its file is missing or damaged."""
        try:
            self.adviser(name)
        except Unavailable as error:
            return str(error)
        return None

    def awaits_download(self, name: str) -> bool:
        try:
            self.adviser(name)
        except Unavailable as error:
            return isinstance(error, NotDownloaded)
        return False

    def delete_scorer(self, number: int) -> None:
        name = self.database.scorer(number).model
        users = [one.name for one in self.database.assignments() if one.model == name]
        if users:
            raise InputError(f"These assignments use this scorer: {', '.join(users)}. Delete them first.")
        self.trainings.delete(number)
        self._advisers.pop(name, None)

    def upload(self, owner: str, token: str) -> Path:
        """The `owner` is the assignment that it is for, or the scorers."""
        if not (_UPLOAD.fullmatch(token) and (self.uploads / owner / token).is_dir()):
            raise NotFound("These files are no longer waiting: they were added or cancelled, or the app was restarted.")
        return self.uploads / owner / token

    def discard(self, owner: str, token: str) -> None:
        if _UPLOAD.fullmatch(token):
            shutil.rmtree(self.uploads / owner / token, ignore_errors=True)

    def discard_all(self, owner: str) -> None:
        shutil.rmtree(self.uploads / owner, ignore_errors=True)

    def _discard_uploads(self) -> None:
        for upload in self.uploads.glob("*/*"):
            self.discard(upload.parent.name, upload.name)


def _check_at_hand(language_model: LanguageModel) -> None:
    if is_converted(language_model):
        return
    advice = "start the app with its folder as --language-model DIR"
    if is_downloadable(language_model.release):
        fault = f"This scorer needs a language model of {DOWNLOAD_MEGABYTES} MB, which is not on this computer"
        raise NotDownloaded(f"{fault}. Get it on the page /large-scorers, or {advice}.")
    raise Unavailable(f"This scorer reads the language model {language_model.release.name!r}. To use it, {advice}.")


def _make_private(folder: Path) -> None:
    """Keep other users out of all that the workspace holds. A folder that holds other things too stays as it is."""
    with as_unwritable(folder):
        folder.mkdir(mode=_PRIVATE_FOLDER, parents=True, exist_ok=True)
        if all(_OWN_NAMES.fullmatch(path.name) for path in folder.iterdir()):
            with suppress(PermissionError):
                folder.chmod(_PRIVATE_FOLDER)
        for name in ("uploads", "scorers"):
            (folder / name).mkdir(mode=_PRIVATE_FOLDER, exist_ok=True)
            (folder / name).chmod(_PRIVATE_FOLDER)
        (folder / _DATABASE).touch(mode=_PRIVATE_FILE)
        (folder / _DATABASE).chmod(_PRIVATE_FILE)
