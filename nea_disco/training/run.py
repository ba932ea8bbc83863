"""A run's folder: its settings, history and checkpoints, and the guards against mixing two runs in it."""

import errno
import json
import os
import sys
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from nea_disco.backend import tf
from nea_disco.errors import NeaDiscoError
from nea_disco.files import PathLike, existing_file, partial_path, write_bytes, write_json
from nea_disco.progress import log
from nea_disco.reading.problems import Problems
from nea_disco.training.checkpoints import Checkpoint
from nea_disco.training.cluster import cluster, first_line
from nea_disco.writing import write_table

LAST_GOOD = "last-good.h5"
_RESULTS = ("encoder.h5", "encoder-stage1.h5", "scorer.h5", "predictions.csv", "metrics.json", LAST_GOOD)


class Run:
    """The folder of one training command. Only the chief looks at it, and nothing in it changes before `begin`.

    From `begin` to `finish` a marker stands among the checkpoints. Without it, results in the folder are final.
    """

    def __init__(self, folder: PathLike, resume: bool = False, overwrite: bool = False) -> None:
        self.folder, self._resume, self._overwrite = Path(folder), resume, overwrite
        self.cluster = cluster()
        self._checkpoints = self.folder / "checkpoints"
        self._marker = self._checkpoints / "unfinished"
        self._settings_path = self.folder / "settings.json"
        self._history: dict[str, Sequence[Mapping[str, float]]] = {}
        self._held = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._held.close()
        if isinstance(error, tf.errors.ResourceExhaustedError | MemoryError):
            raise NeaDiscoError("out of memory. Free some and add --resume, or give a smaller --batch-size.") from None
        if isinstance(error, tf.errors.OpError) and self.cluster.workers > 1:
            raise NeaDiscoError(
                f"lost touch with another worker ({first_line(error)}). Start all the workers again, with --resume."
            ) from None

    def is_done(self, settings: Mapping[str, Any]) -> bool:
        """Whether --resume finds this very run finished. Raises an error if the run may not go into this folder."""
        chiefs = json.loads(self.cluster.from_chief(lambda: json.dumps(settings).encode()))
        changed = _changed(chiefs, settings)
        if self.cluster.total(len(changed)):
            which = f"this worker has other values of: {', '.join(changed)}" if changed else "a worker has others"
            raise NeaDiscoError(f"all workers need the chief's files and settings, but {which}.")
        done = self.cluster.from_chief(lambda: self._verdict(settings).encode()) == b"done"
        if done:
            log.info(f"{self.folder}: this run has finished already, so there is nothing to resume.")
        return done

    def _verdict(self, settings: Mapping[str, Any]) -> str:
        """What to do with the folder: start a "new" run, "resume" the one in it, or find that one "done"."""
        if self.folder.exists() and not self.folder.is_dir():
            raise NeaDiscoError(f"{self.folder}: this is a file. Give a folder as --out.")
        has_results = any((self.folder / name).exists() for name in _RESULTS)
        if self._marker.exists():
            has_checkpoints = any(self._checkpoints.glob("*.state.npz"))
            if not (has_checkpoints or has_results) or (self._overwrite and not (self._resume and has_checkpoints)):
                return "new"
            if self._resume:
                self._check_same(settings)
                return "resume"
            raise NeaDiscoError(
                f"{self.folder} holds an unfinished run. Pass --resume to go on, or --overwrite to start anew."
            )
        if self._overwrite or not has_results:
            return "new"
        if self._resume and self._settings_path.exists():
            self._check_same(settings)
            return "done"
        raise NeaDiscoError(f"{self.folder} holds a finished run. Give another --out, or pass --overwrite.")

    def _check_same(self, settings: Mapping[str, Any]) -> None:
        try:
            changed = _changed(dict(json.loads(existing_file(self._settings_path).read_bytes())), settings)
        except (ValueError, TypeError):
            raise NeaDiscoError(f"{self._settings_path}: missing or damaged. Pass --overwrite to start anew.") from None
        if changed:
            raise NeaDiscoError(
                f"{self._settings_path}: the run began with other values of: {', '.join(changed)}. "
                "Repeat the first command with --resume, or pass --overwrite to start anew."
            )

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Take the folder, and record the settings of a new run."""

        def on_chief() -> None:
            self._lock()
            if self._verdict(settings) == "new":
                self._drop_checkpoints()
                write_bytes(self._marker, b"")
                write_json(self._settings_path, settings)

        self.write(on_chief)

    def _lock(self) -> None:
        """The system lets go of the lock however the process ends. A file system without locks is taken on trust."""
        if sys.platform != "win32":
            import fcntl

            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                descriptor = os.open(self.folder, os.O_RDONLY)
                self._held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if error.errno == errno.EWOULDBLOCK:
                    raise NeaDiscoError(f"{self.folder}: another command is training into this folder.") from None

    def write(self, work: Callable[[], None]) -> None:
        """Do on the chief alone what writes into the folder. The other workers wait for it."""
        self.cluster.from_chief(work)

    def note_left_out(self, problems: Problems) -> None:
        path, rows = self.folder / "left-out.csv", [(row.place, row.essay_id, row.reason) for row in problems.left_out]
        if rows:
            log.warning(
                f"{len(rows):,} rows are left out, and listed in {path}. The first is {rows[0][0]}: {rows[0][2]}"
            )
        self.write(
            lambda: write_table(path, ["place", "essay_id", "reason"], rows) if rows else path.unlink(missing_ok=True)
        )

    def finish(self, not_made: Sequence[str]) -> None:
        """Clear away the checkpoints, and an overwritten run's copies of the files that this run has `not_made`."""

        def on_chief() -> None:
            for name in (*not_made, LAST_GOOD):
                (self.folder / name).unlink(missing_ok=True)
                partial_path(self.folder / name).unlink(missing_ok=True)
            self._marker.unlink(missing_ok=True)
            self._drop_checkpoints()

        self.write(on_chief)

    def _drop_checkpoints(self) -> None:
        for path in self._checkpoints.glob("*.state*.npz"):
            path.unlink()
        with suppress(OSError):
            self._checkpoints.rmdir()

    def record(self, stage: str, history: Sequence[Mapping[str, float]]) -> None:
        self._history[stage] = history
        rows = [{"stage": name, **row} for name, epochs in self._history.items() for row in epochs]
        header = list(dict.fromkeys(name for row in rows for name in row))
        cells = ([row.get(name, "") for name in header] for row in rows)
        self.write(lambda: write_table(self.folder / "history.csv", header, cells))

    def save_checkpoint(self, stage: str, checkpoint: Checkpoint) -> None:
        """The chief goes by its own clock, so the other workers neither wait for this nor know of it."""
        if self.cluster.is_chief:
            write_bytes(self._checkpoints / f"{stage}.state.npz", checkpoint.packed())

    def load_checkpoint(self, stage: str, shapes: Sequence[tuple[int, ...]]) -> Checkpoint | None:
        path = self._checkpoints / f"{stage}.state.npz"
        if not path.exists():
            return None
        with suppress(OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
            checkpoint = Checkpoint.unpacked(path.read_bytes())
            if [value.shape for value in checkpoint.values] == list(shapes):
                return checkpoint
        raise NeaDiscoError(f"{path}: the checkpoint is damaged. Pass --overwrite to start anew.")


def _changed(before: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    return [name for name, value in json.loads(json.dumps(settings)).items() if before.get(name) != value]
