"""The scorers that a workspace offers: the shipped ones, the teacher's own, and any that were given as files."""

from pathlib import Path
from threading import Lock

from nea_disco.app.store.assignments import Assignments
from nea_disco.app.store.database import NotFound
from nea_disco.app.store.scorers import Scorers
from nea_disco.config import PathLike
from nea_disco.errors import ModelFileError, NeaDiscoError
from nea_disco.features.language_model.cache import is_converted
from nea_disco.features.language_model.sources import DOWNLOAD_MEGABYTES, is_downloadable
from nea_disco.feedback.adviser import Adviser
from nea_disco.feedback.essay import Trait
from nea_disco.inference import load_adviser, load_scorer, read_scorer
from nea_disco.io.labels.scales import ONE_GROUP
from nea_disco.io.output.files import write_bytes
from nea_disco.model_file.language_model import LanguageModel
from nea_disco.pretrained import ARGUMENT, SCORERS

_TITLES = {
    "argument": "Argument: essays that take a side, grades 6 to 12",
    "language": "English learners' language, grades 8 to 12",
    "argument-large": "Argument, large: more accurate, and slower",
    "language-large": "English learners' language, large: more accurate, and slower",
}


class Unavailable(NeaDiscoError):
    """It is in the workspace, and cannot be had until the teacher has seen to it."""


class NotDownloaded(Unavailable):
    """It reads a language model that is not on this computer. No request fetches one unasked."""


class Models:
    """A `model` of the user's is copied into the `folder`, so that its assignments keep it. It is then `chosen`."""

    def __init__(self, folder: Path, assignments: Assignments, scorers: Scorers, model: PathLike | None) -> None:
        self._folder = folder
        self._assignments = assignments
        self._scorers = scorers
        self._argument = load_scorer(ARGUMENT)
        self._loading = Lock()
        self._advisers: dict[str, Adviser] = {}
        self._titles = dict(_TITLES)
        self.chosen = None if model is None else self._offered(model)

    def _offered(self, model: PathLike) -> str:
        """Loading it fetches any language model that it reads."""
        if str(model) in SCORERS and not Path(model).is_file():
            load_scorer(SCORERS[str(model)])
            return str(model)
        name = f"file-{load_scorer(model).model.fingerprint}"
        write_bytes(self._path(name), Path(model).read_bytes())
        self._titles[name] = f"Yours: {Path(*Path(model).resolve().parts[-2:])}"
        return name

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.h5"

    def titles(self) -> dict[str, str]:
        """By their names. The first is the usual choice for a class."""
        titles = dict.fromkeys(filter(None, [self.chosen]), "") | self._titles
        for own in self._scorers.all():
            if own.state == "ready":
                titles[own.model] = f"Yours: {own.name} ({own.caution})" if own.caution else f"Yours: {own.name}"
        for path in sorted(self._folder.glob("file-*.h5")):
            titles.setdefault(path.stem, "A scorer that the app was once started with")
        return titles

    def loaded(self, name: str) -> Adviser | None:
        return self._advisers.get(name)

    def adviser(self, name: str) -> Adviser:
        if name not in self._advisers:
            known = self.titles()
            if name not in known and all(one.model != name for one in self._assignments.all()):
                raise NotFound(f"There is no model of that name. Choose from: {', '.join(known)}.")
            if name not in known and name.startswith("scorer-"):
                raise Unavailable("This scorer has been deleted. The essays and scores that you have are safe.")
            with self._loading:
                self._advisers[name] = self._advisers.get(name) or self._load(name)
        return self._advisers[name]

    def _load(self, name: str) -> Adviser:
        path = SCORERS.get(name, self._path(name))
        try:
            for language_model in read_scorer(path).language_models:
                _check_at_hand(language_model)
            return load_adviser(path, self._argument)
        except ModelFileError:
            raise Unavailable(
                f"The scorer's file, {Path(*Path(path).parts[-2:])} in the workspace, "
                f"{'is damaged, or from a newer release' if Path(path).exists() else 'is missing'}. "
                "Restore it from a backup, or choose another scorer. The essays and scores that you have are safe."
            ) from None

    def forget(self, name: str) -> None:
        self._advisers.pop(name, None)

    def fault_of(self, name: str) -> Unavailable | None:
        try:
            self.adviser(name)
        except Unavailable as error:
            return error
        return None

    def awaits_download(self, name: str) -> bool:
        return isinstance(self.fault_of(name), NotDownloaded)

    def traits(self, name: str) -> list[Trait]:
        """A scorer that cannot be used has none."""
        return [] if self.fault_of(name) else list(self.adviser(name).traits.get(ONE_GROUP, {}).values())


def _check_at_hand(language_model: LanguageModel) -> None:
    if is_converted(language_model):
        return
    remedy = "The app can be started with that model's folder as --language-model DIR."
    if is_downloadable(language_model.release):
        fault = f"This scorer needs a language model of {DOWNLOAD_MEGABYTES} MB, which is not on this computer"
        raise NotDownloaded(f"{fault}. Get it on the page /large-scorers.", remedy)
    name = language_model.release.name
    raise Unavailable(f"This scorer reads the language model {name!r}, which is not on this computer.", remedy)
