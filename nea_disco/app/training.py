"""Training a teacher's scorer, by `crossval` in a process of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import RLock, Thread
from typing import Any

from nea_disco.app.database import Database
from nea_disco.app.outcome import outcome_of
from nea_disco.errors import InputError
from nea_disco.evaluation.clusters import first_places
from nea_disco.evaluation.verdict import FEWEST_ESSAYS
from nea_disco.io.files import write_bytes
from nea_disco.io.origins import writer_keys
from nea_disco.io.writing import write_table

_FOLDS = 5
_STAGE = re.compile(r"Split (\d+) of|Fitting .* on all")
_ESSAYS = "essays.jsonl"
_WRITER = "writer_id"
_PROMPT = "prompt_id"
# Frozen, the encoder reads the essays once for all the folds.
_CROSSVAL = ("crossval", _ESSAYS, "--freeze-encoder", "--folds", str(_FOLDS), "--fit-all", "--out", "run")


@dataclass(frozen=True)
class Examples:
    """A teacher's `scores` of some `texts`, by trait. A missing one is None. `scale` has any flags that state it.

    `writers` and `prompts` have an entry for each text, if they are known.
    """

    texts: Sequence[str]
    scores: Mapping[str, Sequence[object]]
    scale: Sequence[str] = ()
    writers: Sequence[str] = ()
    prompts: Sequence[str] = ()

    def check(self) -> None:
        for trait, scores in self.scores.items():
            given = [score for score in scores if score is not None]
            if len(given) < FEWEST_ESSAYS:
                fault = f"There are too few essays: {len(given)} have your score for {trait}"
                raise InputError(f"{fault}, and training needs {FEWEST_ESSAYS}. A few hundred are far better.")
            if len(set(given)) < 2:
                raise InputError(f"Every essay has the same score for {trait}, so there is nothing to learn.")
        writers = writer_keys(self.writers)
        if writers and (students := len(set(first_places(writers)))) < _FOLDS:
            fault = f"The essays are by too few students: {students}, and training needs {_FOLDS}"
            raise InputError(f"{fault}. To tell whether it agrees with you, it needs {FEWEST_ESSAYS}.")


class Trainings:
    """One runs at a time. Any that a crash has cut short begins again when the app next starts."""

    def __init__(self, folder: Path, database: Database) -> None:
        self._folder, self._database, self._lock = folder, database, RLock()
        self._running: tuple[int, subprocess.Popen[str]] | None = None
        self._stage, self._is_stopped = 0, False
        scorers = database.scorers()
        # What a crash has left of those that ended, or were deleted.
        for path in folder.glob("scorer-*"):
            if not re.fullmatch(r"scorer-\d+(\.h5)?", path.name):
                continue
            scorer = next((one for one in scorers.values() if one.model == path.stem), None)
            if scorer is None or (path.is_dir() and scorer.state != "training"):
                _remove(path)
        self._start_next()

    def add(self, name: str, examples: Examples) -> int:
        examples.check()
        # A trait's name may hold what --score takes for its own marks, or be that of another column.
        traits = [
            re.sub(
                r"(?i)^(text|essay_id|flags|writer_id|prompt_id)$", r"\1 score", re.sub(r"[,=+\s]+", " ", trait).strip()
            )
            for trait in examples.scores
        ]
        flags = [
            f"--score={','.join(traits)}",
            "--text-column=text",
            "--id-column=none",
            "--scale-by=none",
            f"--writer-column={_WRITER if examples.writers else 'none'}",
            f"--prompt-column={_PROMPT if examples.prompts else 'none'}",
            *examples.scale,
        ]
        columns: dict[str, Sequence[object]] = {"text": examples.texts}
        columns |= {name: cells for name, cells in ((_WRITER, examples.writers), (_PROMPT, examples.prompts)) if cells}
        with self._lock:
            number = self._database.add_scorer(name, flags)
            rows = zip(*columns.values(), *examples.scores.values(), strict=True)
            try:
                write_table(self._work(number) / _ESSAYS, [*columns, *traits], rows)
            except Exception:
                self.delete(number)
                raise
            self._start_next()
        return number

    def _work(self, number: int) -> Path:
        return self._folder / f"scorer-{number}"

    def _start_next(self) -> None:
        with self._lock:
            waiting = [one for one in self._database.scorers().values() if one.state == "training"]
            if waiting and not self._running and not self._is_stopped:
                (work := self._work(waiting[-1].id)).mkdir(parents=True, exist_ok=True)
                _remove(work / "run")
                pipes: dict[str, Any] = {
                    "stdin": subprocess.PIPE,
                    "stdout": subprocess.DEVNULL,
                    "stderr": subprocess.PIPE,
                }
                command = [sys.executable, "-m", "nea_disco.cli.child", *_CROSSVAL, *waiting[-1].flags]
                # It must find this very package, though it works in another folder.
                paths = filter(None, (str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")))
                pipes["env"] = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
                process = subprocess.Popen(
                    command, cwd=work, text=True, errors="replace", start_new_session=True, **pipes
                )
                self._running, self._stage = (waiting[-1].id, process), 0
                Thread(target=self._follow, args=self._running, daemon=True).start()

    def _follow(self, number: int, process: "subprocess.Popen[str]") -> None:
        error = "The training was stopped from outside, or the computer ran out of memory."
        with process:
            for line in process.stderr or ():
                if stage := _STAGE.search(line):
                    self._stage = int(stage[1] or _FOLDS + 1)
                elif line.startswith("error: "):
                    error = line.removeprefix("error: ").removeprefix(_ESSAYS).lstrip(":, ").strip()
            process.wait()
        with self._lock:
            if self._running == (number, process) and not self._is_stopped:
                self._running = None
                self._end(number, error if process.returncode else None)
                self._start_next()

    def _end(self, number: int, error: str | None) -> None:
        """Only the scorer is kept, so that no copy of the essays stays behind."""
        work = self._work(number)
        if error:
            self._database.end_training(number, "failed", {"error": error})
        else:
            write_bytes(work.with_suffix(".h5"), (work / "run/scorer.h5").read_bytes())
            metrics = json.loads((work / "run/metrics.json").read_bytes())
            self._database.end_training(number, "ready", outcome_of(metrics))
        _remove(work)

    def progress(self, number: int) -> dict[str, object]:
        state, stage = self._database.scorer(number).state, self._stage
        if not (running := self._running) or running[0] != number:
            return {"state": state, "share": 0, "stage": "Waiting for another training to end."}
        said = "Starting." if not stage else f"Checking on essays that it has not seen: round {stage} of {_FOLDS}."
        return {
            "state": state,
            "share": (stage + 0.3) / (_FOLDS + 2),
            "stage": "Learning from all your essays." if stage > _FOLDS else said,
        }

    def delete(self, number: int) -> None:
        """It is cancelled, if it is still in training."""
        with self._lock:
            if self._running and self._running[0] == number:
                self._kill()
            self._database.delete_scorer(number)
            for path in (self._work(number), self._work(number).with_suffix(".h5")):
                _remove(path)
            self._start_next()

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            self._kill()

    def _kill(self) -> None:
        if running := self._running:
            self._running = None
            running[1].kill()
            running[1].wait()


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
