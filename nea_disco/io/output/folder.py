"""Where a command's results go: a file that is no input, or a folder in which it replaces only its own files."""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath

from filelock import FileLock, Timeout

from nea_disco.errors import FileInUse, OutputError
from nea_disco.io.output import files
from nea_disco.progress import log

# The hidden folder that holds each command's record of its files, and its files that are not finished.
RECORDS = ".nea-disco"

# The device and inode of each file that a command reads, which stay the same under any link or spelling.
Inputs = Collection[tuple[int, int]]
# Each file's SHA-256 digest, by its path within the folder.
Record = dict[str, str]


def identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def check_output_file(path: Path, inputs: Inputs) -> None:
    """Raise an error if the file is an input, is read-only, is in use, or cannot be made."""
    _check_replaceable(path, inputs)
    files.check_not_in_use(path)


def _check_replaceable(path: Path, inputs: Inputs) -> None:
    if _is_input(path, inputs):
        raise OutputError(f"{path}: this is one of the input files, and would be lost. Give another --out.")
    files.check_file_writable(path)


class OutputFolder:
    """One command's files in a folder, which may also hold other commands' files and the user's.

    The command writes into `staging`, and `publish` puts all of that in place of what it wrote before, or else none
    of it. A record of names and digests tells which files it wrote. One that has since been edited is the user's.
    """

    def __init__(self, folder: Path, command: str, inputs: Inputs = ()) -> None:
        self.folder = folder
        self._command = command
        self._inputs = inputs
        self._scratch = folder / RECORDS / command
        self.staging = self._scratch / "new"
        self._set_aside = self._scratch / "old"
        self._journal = self._scratch / "moves.json"
        self._record_name = f"{RECORDS}/{command}.json"
        self._overwritten: Record = {}
        self._published_early: set[str] = set()

    def record(self) -> Record:
        """The files that the command wrote here. It is empty if the record is missing or damaged."""
        try:
            stored = json.loads((self.folder / self._record_name).read_bytes())
            return {name: digest for name, digest in stored.items() if _stays_inside(name)}
        except (OSError, ValueError, AttributeError):
            return {}

    def overwrite(self, record: Record) -> None:
        """Count these files as the command's own, and replace them even if they were edited. The user has agreed."""
        self._overwritten = record

    def check(self, names: Iterable[str]) -> None:
        """Raise an error unless these files can be written without harm. Call it before the work starts."""
        files.check_folder_writable(self.folder)
        if self._journal.exists():
            with self.locked():
                log.warning(f"{self.folder}: an earlier {self._command} was cut off. The files before it are restored.")
        record = self.record()
        for name in names:
            self._check(name, record)
        for name in self._own_files():
            check_output_file(self.folder / name, self._inputs)

    def _check(self, name: str, record: Record) -> None:
        path = self.folder / name
        _check_replaceable(path, self._inputs)
        if not os.path.lexists(path) or name in self._overwritten or digest_of(path) == record.get(name, ""):
            return
        if name in record:
            cause = f"this file has been changed since {self._command} wrote it"
        else:
            cause = f"there is no record that {self._command} wrote this file"
        advice = "Give another --out, or move away the file and any older results that go with it."
        raise OutputError(f"{path}: {cause}, so it is not replaced. {advice}")

    def _own_files(self) -> list[str]:
        """Those that are still as they were written, and are not being read."""
        recorded = self._overwritten | self.record()
        unchanged = (name for name, digest in recorded.items() if digest_of(self.folder / name) == digest)
        return [name for name in unchanged if not _is_input(self.folder / name, self._inputs)]

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Give the folder to write into. Its files are published if the block ends well, and else are dropped."""
        with self.locked():
            self.drop_staged()
            try:
                yield self.staging
                self.publish()
            finally:
                self.drop_staged()

    @contextmanager
    def locked(self, name: str | None = None) -> Iterator[None]:
        """Keep out another process that takes the lock of this `name`, which by default is the command's.

        The system lets go of the lock however the process ends. A file system without locks is taken on trust.
        """
        lock = self.folder / RECORDS / f"{name or self._command}.lock"
        with ExitStack() as held:
            with files.as_unwritable(self.folder):
                for place in reversed((lock.parent, *lock.absolute().parents[1:])):
                    if not place.exists():
                        place.mkdir(exist_ok=True)
                        held.callback(_remove_if_empty, place)
            try:
                held.enter_context(FileLock(lock, blocking=False))
            except Timeout:
                raise OutputError(f"{self.folder}: another command is writing into this folder.") from None
            except (OSError, NotImplementedError):
                pass
            if os.name == "posix":
                held.callback(lock.unlink, missing_ok=True)
            self._undo_moves()
            yield

    def drop_staged(self) -> None:
        """Unless it still holds the files that an interrupted `publish` had set aside."""
        if not self._journal.exists():
            shutil.rmtree(self._scratch, ignore_errors=True)

    def publish_early(self, name: str) -> None:
        """Copy one staged file into the folder now, so that the user can watch a long run."""
        record = self.record()
        digest = digest_of(self.staging / name) or ""
        is_current = digest_of(self.folder / name) == digest
        if not is_current:
            self._check(name, record)
        record[name] = self._overwritten[name] = digest
        self._published_early.add(name)
        files.write_json(self.folder / self._record_name, record)
        if not is_current:
            files.write_bytes(self.folder / name, (self.staging / name).read_bytes())

    def publish(self) -> None:
        """Put the staged files in place of the command's earlier ones.

        The earlier ones all leave before the first new one arrives, so not even a power cut can mix the two. If the
        moves stop halfway they are undone, at once or by the command's next run. If a file in use stops them, the
        new files are kept in a subfolder, and the error says which.
        """
        staged = self._staged_files()
        watched = self._published_early & staged.keys()
        staged |= {name: self._last_update(name) for name in sorted(watched)}
        earlier = self.record()
        own = [name for name in self._own_files() if name not in watched]
        # Someone else's file that already holds the very same bytes can stay.
        same = {name for name in staged.keys() - own if digest_of(self.folder / name) == staged[name]}
        arriving = [name for name in staged if name not in same]
        for name in arriving:
            self._check(name, earlier)
        files.write_json(self.staging / self._record_name, staged)
        arriving.append(self._record_name)
        replaced = [name for name in arriving if os.path.lexists(self.folder / name)]
        leaving = list(dict.fromkeys([*own, *replaced]))
        with files.as_unwritable(self.folder):
            for name in replaced:
                files.keep_permissions(self.folder / name, self.staging / name)
            try:
                self._move_all(*self._by_subfolders(leaving, arriving))
            except PermissionError as error:
                kept = files.free_name(self.folder / "new")
                shutil.copytree(self.staging, kept, ignore=shutil.ignore_patterns(RECORDS))
                raise files.in_use(Path(error.filename or self.folder), kept) from None
        self.drop_staged()

    def _last_update(self, name: str) -> str:
        """Publish a watched file once more, and give its digest. If it is in use, the other files do not wait."""
        try:
            self.publish_early(name)
        except FileInUse as error:
            log.warning(error.notice)
        return digest_of(self.folder / name) or ""

    def _move_all(self, leaving: list[str], arriving: list[str]) -> None:
        files.write_json(self._journal, {"leaving": leaving, "arriving": arriving})
        try:
            for source, destination in self._moves(leaving, arriving):
                _move(source, destination)
            self._journal.unlink()
        finally:
            self._undo_moves()

    def _by_subfolders(self, leaving: list[str], arriving: list[str]) -> tuple[list[str], list[str]]:
        """The same moves, but a subfolder that holds nothing else moves in one step, however many pages it has."""
        tops = {name: name.partition("/")[0] for name in (*leaving, *arriving)}
        whole = set()
        for top in set(tops.values()) - tops.keys() - {RECORDS}:
            subfolder = self.folder / top
            inside = {path.relative_to(self.folder).as_posix() for path in subfolder.rglob("*")}
            if inside <= set(leaving) and not subfolder.is_symlink():
                whole.add(top)
                if (self.staging / top).exists():
                    files.keep_permissions(subfolder, self.staging / top)
        emptied = [top for top in whole if (self.folder / top).exists()]
        filled = [top for top in whole if (self.staging / top).exists()]
        return (
            [*emptied, *(name for name in leaving if tops[name] not in whole)],
            [*filled, *(name for name in arriving if tops[name] not in whole)],
        )

    def remove(self) -> None:
        """Remove the command's files, and the folder too if nothing else is in it."""
        with self.writing():
            pass
        (self.folder / self._record_name).unlink()
        _remove_if_empty(self.folder / RECORDS)
        _remove_if_empty(self.folder)

    def _staged_files(self) -> Record:
        paths = sorted(path for path in self.staging.rglob("[!.]*") if path.is_file())
        digests = {path.relative_to(self.staging).as_posix(): digest_of(path) or "" for path in paths}
        digests.pop(self._record_name, None)
        return digests

    def _moves(self, leaving: Iterable[str], arriving: Iterable[str]) -> list[tuple[Path, Path]]:
        out = [(self.folder / name, self._set_aside / name) for name in leaving if _stays_inside(name)]
        into = [(self.staging / name, self.folder / name) for name in arriving if _stays_inside(name)]
        return out + into

    def _undo_moves(self) -> None:
        if not self._journal.exists():
            return
        with files.as_unwritable(self.folder):
            for source, destination in reversed(self._moves(**json.loads(self._journal.read_bytes()))):
                if os.path.lexists(destination) and not os.path.lexists(source):
                    _move(destination, source)
            self._journal.unlink()


def digest_of(path: Path) -> str | None:
    """The SHA-256 digest of a file, or None if there is none that can be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def _is_input(path: Path, inputs: Inputs) -> bool:
    return os.path.isfile(path) and identity(path.stat()) in inputs


def _stays_inside(name: str) -> bool:
    """A folder may come from someone else, and its record must not reach the files around it."""
    path = PurePath(name)
    return not path.anchor and ".." not in path.parts


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        files.move(source, destination)
    except OSError as error:
        # Only a link to another disk calls for copying. After any other refusal, that would leave half a folder.
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, destination)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
