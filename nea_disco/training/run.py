"""A run's folder: its settings, history and checkpoints, and the guards against mixing two runs in it."""

import hashlib
import json
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from nea_disco.corpus.tables import write_table
from nea_disco.errors import NeaDiscoError
from nea_disco.files import PathLike, existing_file, whole_file, write_json

_RESULTS = ("encoder.h5", "encoder-stage1.h5", "scorer.h5", "predictions.csv", "metrics.json")


def fingerprint(path: PathLike | None) -> dict[str, str] | None:
    """An input file's name and digest, for `settings.json`."""
    if path is None:
        return None
    with existing_file(path).open("rb") as file:
        return {"name": Path(path).name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


class Run:
    """The folder of one training command. Nothing in it is touched before `begin`."""

    def __init__(self, folder: PathLike, resume: bool = False, overwrite: bool = False) -> None:
        self.folder = Path(folder)
        self._checkpoints = self.folder / "checkpoints"
        self._history: dict[str, Sequence[Mapping[str, float]]] = {}
        unfinished = any(self._checkpoints.glob("*.state.npz"))
        self._resuming = resume and unfinished
        if self.folder.exists() and not self.folder.is_dir():
            raise NeaDiscoError(f"{folder}: this is a file. Give a folder as --out.")
        if unfinished and not (resume or overwrite):
            raise NeaDiscoError(
                f"{folder} holds an unfinished run. Pass --resume to go on, or --overwrite to start anew."
            )
        if not unfinished and not overwrite and any((self.folder / name).exists() for name in _RESULTS):
            raise NeaDiscoError(f"{folder} holds a finished run. Give another --out, or pass --overwrite.")

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Record the settings of a new run, or hold those of a resumed one to the record."""
        path = self.folder / "settings.json"
        if not self._resuming:
            write_json(path, settings)
            self._drop_checkpoints()
            return
        try:
            before = json.loads(existing_file(path).read_bytes())
        except json.JSONDecodeError:
            raise NeaDiscoError(f"{path}: the file is damaged. Pass --overwrite to start anew.") from None
        changed = [name for name, value in json.loads(json.dumps(settings)).items() if before.get(name) != value]
        if changed:
            raise NeaDiscoError(
                f"{path}: the run began with other values of: {', '.join(changed)}. "
                "Repeat the first command with --resume, or pass --overwrite to start anew."
            )

    def finish(self, not_made: Sequence[str]) -> None:
        """Clear away the checkpoints, and an overwritten run's copies of the files that this run has `not_made`."""
        for name in not_made:
            (self.folder / name).unlink(missing_ok=True)
        self._drop_checkpoints()

    def _drop_checkpoints(self) -> None:
        for path in self._checkpoints.glob("*.state*.npz"):
            path.unlink()
        with suppress(OSError):
            self._checkpoints.rmdir()

    def record(self, stage: str, history: Sequence[Mapping[str, float]]) -> None:
        self._history[stage] = history
        rows = [{"stage": name, **row} for name, epochs in self._history.items() for row in epochs]
        header = list(dict.fromkeys(name for row in rows for name in row))
        write_table(self.folder / "history.csv", header, ([row.get(name, "") for name in header] for row in rows))

    def save_checkpoint(self, stage: str, state: Mapping[str, Any], arrays: Sequence[np.ndarray]) -> None:
        with whole_file(self._checkpoints / f"{stage}.state.npz") as partial:
            np.savez(partial, *arrays, state=json.dumps(state))

    def load_checkpoint(self, stage: str) -> tuple[dict[str, Any], list[np.ndarray]] | None:
        path = self._checkpoints / f"{stage}.state.npz"
        if not path.exists():
            return None
        try:
            with np.load(path) as saved:
                return json.loads(str(saved["state"])), [saved[f"arr_{number}"] for number in range(len(saved) - 1)]
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            raise NeaDiscoError(f"{path}: the checkpoint is damaged. Pass --overwrite to start anew.") from None
