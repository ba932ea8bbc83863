"""A teacher's folder: the database, their scorers, and the uploads that await confirmation."""

import re
import sys
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from threading import Lock

from filelock import FileLock, Timeout

from nea_disco.app.download import Download
from nea_disco.app.intake.uploads import Uploads
from nea_disco.app.models import Models
from nea_disco.app.once import Once
from nea_disco.app.roster import Roster
from nea_disco.app.scorings import Scorings
from nea_disco.app.store.assignments import Assignments
from nea_disco.app.store.database import Database
from nea_disco.app.store.scorers import Scorers
from nea_disco.app.store.students import Students
from nea_disco.app.training.queue import Trainings
from nea_disco.config import PathLike
from nea_disco.errors import OutputError
from nea_disco.io.output.files import as_unwritable, check_folder_writable

_OWN_NAMES = re.compile(r"\.lock|uploads|scorers|workspace\.sqlite.*")
_DATABASE = "workspace.sqlite"
_PRIVATE_FOLDER = 0o700
_PRIVATE_FILE = 0o600
_VERBATIM = "\\\\?\\"


class Workspace:
    """One server at a time may have it. Whoever reads its students in order to change them holds `changing`."""

    def __init__(self, folder: Path, model: PathLike | None = None) -> None:
        self.folder = folder
        check_folder_writable(folder)
        _make_private(folder)
        self._lock = FileLock(folder / ".lock", blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise OutputError(
                f"{folder}: nea-disco is serving this workspace already. Stop that, or give another."
            ) from None
        database = Database(folder / _DATABASE)
        self.assignments = Assignments(database)
        self.students = Students(database)
        self.scorers = Scorers(database)
        self.changing = Lock()
        self.once = Once()
        self.uploads = Uploads(_for_any_name(folder / "uploads"))
        self.uploads.discard_all()
        self.models = Models(folder / "scorers", self.assignments, self.scorers, model)
        self.trainings = Trainings(folder / "scorers", self.scorers)
        self.download = Download()
        self.scorings = Scorings(self.assignments, self.students, self.models.adviser)
        for assignment in self.assignments.with_drafts_waiting():
            self.scorings.start(assignment)

    def close(self) -> None:
        self.trainings.stop()
        self.scorings.stop()
        self.uploads.discard_all()
        self._lock.release()

    def roster(self, number: int) -> Roster:
        assignment = self.assignments.get(number)
        traits = self.models.traits(assignment.model) or assignment.kept_traits
        return Roster(assignment, self.students.of(number), traits)

    def score_waiting(self, number: int) -> None:
        """It returns when the assignment is scored, or at once if the scorer is a large one, which takes long."""
        model = self.assignments.get(number).model
        if self.models.fault_of(model) is None:
            ended = self.scorings.start(number)
            if not self.models.adviser(model).scorer.model.language_models:
                ended.wait()

    def delete_scorer(self, number: int) -> None:
        """Its assignments keep their scores, and the scales that they are on."""
        scorer = self.scorers.get(number)
        if scorer.state == "ready":
            self.assignments.keep_traits(scorer.model, self.models.traits(scorer.model))
        self.trainings.delete(number)
        self.models.forget(scorer.model)


def _for_any_name(folder: Path) -> Path:
    """The folder's path, in a form under which a file may have whatever name it was handed in with."""
    return Path(verbatim(PureWindowsPath(folder.resolve()))) if sys.platform == "win32" else folder


def verbatim(path: PureWindowsPath) -> str:
    """An absolute path that Windows takes as it stands: with no limit of 260 characters, and "aux.docx" as a file."""
    if path.drive.startswith(_VERBATIM):
        return str(path)
    if path.drive.startswith("\\\\"):
        return f"{_VERBATIM}UNC{str(path)[1:]}"
    return f"{_VERBATIM}{path}"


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
