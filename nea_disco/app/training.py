"""The queue of a teacher's scorers that wait to be trained, and the process that trains each."""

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

import msgspec

from nea_disco.app.database import Database
from nea_disco.app.outcome import outcome_of
from nea_disco.app.training_job import ESSAYS, FOLDS, PROMPT, RUN, WRITER, Message, TrainingJob
from nea_disco.errors import InputError
from nea_disco.evaluation.verdict import FEWEST_ESSAYS
from nea_disco.io.labels.origins import writer_keys
from nea_disco.io.labels.scales import Scale
from nea_disco.io.output.files import write_bytes
from nea_disco.io.output.writing import write_table
from nea_disco.scoring.clusters import first_places

_STOPPED = "The training was stopped from outside, or the computer ran out of memory."
# A trait cannot have the name of another column of the examples, or of the scorer's output.
_TAKEN_NAMES = ("text", "essay_id", "flags", WRITER, PROMPT)


@dataclass(frozen=True)
class Examples:
    """A teacher's `scores` of some `texts`, by trait. A missing one is None.

    `scales` and `levels` are as in `TrainingJob`. Any `writers` and `prompts` have an entry for each text.
    """

    texts: Sequence[str]
    scores: Mapping[str, Sequence[object]]
    scales: Sequence[Scale] = ()
    levels: Sequence[str] = ()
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
        if writers and (students := len(set(first_places(writers)))) < FOLDS:
            fault = f"The essays are by too few students: {students}, and training needs {FOLDS}"
            raise InputError(f"{fault}. To tell whether it agrees with you, it needs {FEWEST_ESSAYS}.")


class Trainings:
    """One runs at a time. Any that a crash has cut short begins again when the app next starts."""

    def __init__(self, folder: Path, database: Database) -> None:
        self._folder = folder
        self._database = database
        self._lock = RLock()
        self._running: tuple[int, subprocess.Popen[bytes]] | None = None
        self._round = 0
        self._is_stopped = False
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
        job = TrainingJob(
            traits=tuple(map(_column_name, examples.scores)),
            scales=tuple(examples.scales),
            levels=tuple(examples.levels),
            has_writers=bool(examples.writers),
            has_prompts=bool(examples.prompts),
        )
        columns = {"text": examples.texts, WRITER: examples.writers, PROMPT: examples.prompts}
        columns = {name: cells for name, cells in columns.items() if cells}
        with self._lock:
            number = self._database.add_scorer(name, job)
            rows = zip(*columns.values(), *examples.scores.values(), strict=True)
            try:
                write_table(self._work(number) / ESSAYS, [*columns, *job.traits], rows)
            except Exception:
                self.delete(number)
                raise
            self._start_next()
        return number

    def _work(self, number: int) -> Path:
        return self._folder / f"scorer-{number}"

    def _start_next(self) -> None:
        with self._lock:
            jobs = {one.id: one.job for one in self._database.scorers().values() if one.job}
            if not jobs or self._running or self._is_stopped:
                return
            number = min(jobs)
            work = self._work(number)
            work.mkdir(parents=True, exist_ok=True)
            _remove(work / RUN)
            self._running = number, _started(jobs[number], work)
            self._round = 0
            Thread(target=self._follow, args=self._running, daemon=True).start()

    def _follow(self, number: int, process: "subprocess.Popen[bytes]") -> None:
        error = _STOPPED
        with process:
            for line in process.stdout or ():
                message = msgspec.json.decode(line, type=Message)
                if message.error:
                    # The teacher has never seen that file.
                    error = message.error.removeprefix(ESSAYS).lstrip(":, ")
                else:
                    self._round = message.round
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
            write_bytes(work.with_suffix(".h5"), (work / RUN / "scorer.h5").read_bytes())
            metrics = json.loads((work / RUN / "metrics.json").read_bytes())
            self._database.end_training(number, "ready", outcome_of(metrics))
        _remove(work)

    def progress(self, number: int) -> dict[str, object]:
        state = self._database.scorer(number).state
        found = {"state": state, "is_running": state == "training"}
        running = self._running
        if not running or running[0] != number:
            return found | {"share": 0, "stage": "Waiting for another training to end."}
        if self._round == 0:
            stage = "Starting."
        elif self._round <= FOLDS:
            stage = f"Checking on essays that it has not seen: round {self._round} of {FOLDS}."
        else:
            stage = "Learning from all your essays."
        return found | {"share": (self._round + 0.3) / (FOLDS + 2), "stage": stage}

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
        running = self._running
        if running:
            self._running = None
            running[1].kill()
            running[1].wait()


def _column_name(trait: str) -> str:
    name = " ".join(trait.split())
    return f"{name} score" if name.lower() in _TAKEN_NAMES else name


def _started(job: TrainingJob, folder: Path) -> "subprocess.Popen[bytes]":
    # It must find this very package, though it works in another folder.
    paths = filter(None, (str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")))
    process = subprocess.Popen(
        [sys.executable, "-m", "nea_disco.cli.child"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin is not None
    process.stdin.write(msgspec.json.encode(job) + b"\n")
    process.stdin.flush()
    return process


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
