"""A run's folder: its settings, history and checkpoints, and the checks against mixing two runs in it."""

import hashlib
import json
import os
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from nea_disco.backend import tf
from nea_disco.config import PathLike
from nea_disco.errors import ConfigError, OutputError, RunInterrupted, argument
from nea_disco.io import files, writing
from nea_disco.io.problems import Problems
from nea_disco.pretrained import UPGRADED
from nea_disco.progress import log
from nea_disco.report import page, runs
from nea_disco.training.checkpoints import Checkpoint
from nea_disco.training.cluster import cluster, first_line, note_devices

LAST_GOOD = "last-good.h5"
_MODELS = ("encoder.h5", "encoder-stage1.h5", "scorer.h5", "tagger.h5")
_RESULTS = (*_MODELS, "predictions.csv", "metrics.json", page.REPORT, LAST_GOOD)
_START_ANEW = "Pass --overwrite to start anew."

T = TypeVar("T")


class Run:
    """The folder of one training command. Only the chief looks at it, and nothing in it changes before `begin`.

    From `begin` to `finish` an empty file stands among the checkpoints. Without it, results in the folder are final.
    An earlier run of the command that this one `replaces` is overwritten without being asked.
    """

    def __init__(
        self, folder: PathLike, resume: bool = False, overwrite: bool = False, replaces: str | None = None
    ) -> None:
        self.folder, self._resume, self._overwrite, self._replaces = Path(folder), resume, overwrite, replaces
        # Called on the chief once the folder is ours, with whether the run is new.
        self.on_begin: Callable[[bool], None] = lambda is_new: None
        self.cluster = cluster()
        self._unfinished, self._settings_path = self.folder / files.UNFINISHED, self.folder / "settings.json"
        self._checkpoints = self._unfinished.parent
        self.history: dict[str, Sequence[Mapping[str, float]]] = {}
        self.settings: dict[str, Any] = {}
        self._held = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._held.close()
        if isinstance(error, tf.errors.ResourceExhaustedError | MemoryError):
            raise RunInterrupted(f"out of memory. Free some, or give a smaller {argument('batch_size')}.") from None
        if isinstance(error, tf.errors.OpError) and self.cluster.workers > 1:
            why = first_line(error)
            raise RunInterrupted(f"lost touch with another worker ({why}). Start all the workers again.") from None

    def is_done(self, settings: Mapping[str, Any]) -> bool:
        """Whether --resume finds this very run finished. Raises an error if the run may not go into this folder."""
        changed = _changed(self.cluster.told(lambda: settings), settings)
        if self.cluster.total(len(changed)):
            which = f"this worker has other values of: {', '.join(changed)}" if changed else "a worker has others"
            raise ConfigError(f"all workers need the chief's files and settings, but {which}.")
        if done := self.cluster.told(lambda: self._verdict(settings)) == "done":
            log.info(f"{self.folder}: this run has finished already, so there is nothing to resume.")
        return done

    def _verdict(self, settings: Mapping[str, Any]) -> str:
        """What to do with the folder: start a "new" run, "resume" the one in it, or find that one "done"."""
        files.check_out_folder(folder := self.folder)
        has_results = any((folder / name).exists() for name in _RESULTS)
        has_checkpoints = any(self._checkpoints.glob("[!.]*.state.*"))
        if self._replaces and not self._overwrite and (has_results or has_checkpoints):
            if files.recorded_command(folder) != self._replaces:
                raise OutputError(f"{folder} holds the results of another command. Give another, or pass --overwrite.")
            if not self._resume:
                return "new"
        if self._unfinished.exists():
            if not (has_checkpoints or has_results) or (self._overwrite and not (self._resume and has_checkpoints)):
                return "new"
            if self._resume:
                self._check_same(settings)
                return "resume"
            advice = "Pass --resume to go on, or --overwrite to start anew."
            raise OutputError(f"{folder} holds an unfinished run. {advice}")
        if self._overwrite or not has_results:
            return "new"
        if self._resume and self._settings_path.exists():
            self._check_same(settings)
            return "done"
        raise OutputError(f"{folder} holds a finished run. Give another --out, or pass --overwrite.")

    def _check_same(self, settings: Mapping[str, Any]) -> None:
        path = self._settings_path
        try:
            saved = _but_precision(files.existing_file(path).read_text("utf-8").replace(*UPGRADED))
            changed = _changed(dict(saved), _but_precision(json.dumps(settings)))
        except (ValueError, TypeError):
            raise OutputError(f"{path}: missing or damaged. {_START_ANEW}") from None
        if changed:
            advice = "Repeat the first command with --resume, or pass --overwrite to start anew."
            raise ConfigError(f"{path}: the run began with other values of: {', '.join(changed)}. {advice}")

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Take the folder, and record the settings of a new run."""
        self.settings = json.loads(json.dumps(settings))

        def on_chief() -> None:
            self._lock()
            if is_new := self._verdict(settings) == "new":
                self._drop_checkpoints()
                files.write_bytes(self._unfinished, b"")
                files.write_json(self._settings_path, settings)
            self.on_begin(is_new)

        self.write(on_chief)
        note_devices()

    def _lock(self) -> None:
        """The system lets go of the lock however the process ends. A file system without locks is taken on trust."""
        try:
            self._held.enter_context(FileLock(path := self.folder / ".lock", blocking=False))
            if os.name == "posix":
                self._held.callback(path.unlink, missing_ok=True)
        except Timeout:
            raise OutputError(f"{self.folder}: another command is training into this folder.") from None
        except (OSError, NotImplementedError):
            pass

    def write(self, work: Callable[[], T]) -> T | None:
        """Do on the chief alone what writes into the folder. The other workers wait for it, and get None."""
        results: list[T] = []
        self.cluster.from_chief(lambda: results.append(work()))
        return results[0] if results else None

    def note_left_out(self, problems: Problems) -> None:
        path, (header, rows) = self.folder / "left-out.csv", runs.left_out_table(problems).flat()
        if rows:
            place, _, reason = rows[0]
            log.warning(f"{len(rows):,} rows are left out, and listed in {path}. The first is {place}: {reason}")
        self.write(lambda: writing.write_table(path, header, rows) if rows else path.unlink(missing_ok=True))

    def finish(self, not_made: Sequence[str]) -> None:
        """Clear away the checkpoints, and an overwritten run's copies of the files that this run has `not_made`."""

        def on_chief() -> None:
            for name in (*not_made, LAST_GOOD):
                (self.folder / name).unlink(missing_ok=True)
            for path in self.folder.glob(files.partial_path(Path("*"), "*").name + ".*"):
                path.unlink()
            self._unfinished.unlink(missing_ok=True)
            self._drop_checkpoints()
            self._held.close()

        self.write(on_chief)

    def _drop_checkpoints(self) -> None:
        for path in self._checkpoints.glob("*.state.*"):
            path.unlink()
        with suppress(OSError):
            self._checkpoints.rmdir()

    def record(self, stage: str, history: Sequence[Mapping[str, float]]) -> None:
        self.history[stage] = history
        self.write(lambda: writing.write_table(self.folder / "history.csv", *runs.history_table(self.history).flat()))

    def once(self, stage: str, work: Callable[[], T]) -> T:
        """What `work` gives, which JSON must be able to hold. It is kept, with its history, for a resumed run."""
        path = self._state_path(stage, "json")

        def kept() -> Any:
            with suppress(OSError, ValueError, TypeError):
                result, history = json.loads(path.read_bytes())
                return result, history
            return None

        def keep() -> None:
            files.write_bytes(path, json.dumps([result, self.history.get(stage)]).encode())
            self._state_path(stage, "npz").unlink(missing_ok=True)

        if found := self.cluster.told(kept):
            log.info(f"{stage}: done already.")
            self.history |= {stage: found[1]} if found[1] else {}
            return found[0]  # type: ignore[no-any-return]
        result = work()
        self.write(keep)
        return result

    def _state_path(self, stage: str, suffix: str) -> Path:
        """A stage's name may hold a user's text."""
        name = stage if stage.isascii() and stage.isalpha() else hashlib.sha256(ascii(stage).encode()).hexdigest()[:24]
        return self._checkpoints / f"{name}.state.{suffix}"

    def save_checkpoint(self, stage: str, checkpoint: Checkpoint) -> None:
        """The chief goes by its own clock, so the other workers neither wait for this nor know of it."""
        if self.cluster.is_chief:
            files.write_bytes(self._state_path(stage, "npz"), checkpoint.packed())

    def load_checkpoint(self, stage: str, shapes: Sequence[tuple[int, ...]]) -> Checkpoint | None:
        path = self._state_path(stage, "npz")
        if not path.exists():
            return None
        with suppress(OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
            checkpoint = Checkpoint.unpacked(path.read_bytes())
            if [value.shape for value in checkpoint.values] == list(shapes):
                return checkpoint
        raise OutputError(f"{path}: the checkpoint is damaged, or from an earlier release. Remove it, and go on.")


def _but_precision(settings: str) -> Any:
    """A run may go on in another precision, as it does by default on another processor."""
    return json.loads(settings, object_hook=lambda fields: {k: v for k, v in fields.items() if k != "precision"})


def _changed(before: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    return [name for name, value in json.loads(json.dumps(settings)).items() if before.get(name) != value]
