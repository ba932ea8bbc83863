"""The queue of a teacher's scorers that wait to be trained, and the process that trains each."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from itertools import filterfalse
from pathlib import Path
from threading import Event, RLock, Thread
from typing import NamedTuple

import msgspec

from nea_disco.app.store.scorers import Scorers
from nea_disco.app.training.examples import Criterion, Examples
from nea_disco.app.training.job import ESSAYS, FOLDS, PROMPT, RUN, WRITER, Message, TrainingJob
from nea_disco.app.training.outcome import outcome_of
from nea_disco.errors import OutputError
from nea_disco.io.output.files import write_bytes
from nea_disco.io.output.writing import write_table

_STOPPED = "The training was stopped from outside, or the computer ran out of memory."
# A trait cannot have the name of another column of the examples, or of the scorer's output.
_TAKEN_NAMES = ("text", "essay_id", "flags", WRITER, PROMPT)


class _Running(NamedTuple):
    """`has_ended` is set when its output closes.

    On Windows the `process` is only a launcher. The Python that it starts ends a moment later, and until then no file
    of the training can be deleted.
    """

    number: int
    process: "subprocess.Popen[bytes]"
    has_ended: Event


class Trainings:
    """One runs at a time. Any that a crash has cut short begins again when the app next starts."""

    def __init__(self, folder: Path, scorers: Scorers) -> None:
        self._folder = folder
        self._scorers = scorers
        self._lock = RLock()
        self._running: _Running | None = None
        self._round = 0
        self._is_stopped = False
        # What a crash has left of those that ended, or were deleted.
        for path in folder.glob("scorer-*"):
            if not re.fullmatch(r"scorer-\d+(\.h5)?", path.name):
                continue
            scorer = next((one for one in scorers.all() if one.model == path.stem), None)
            if scorer is None or (path.is_dir() and scorer.state != "training"):
                _remove(path)
        self._start_next()

    def add(self, name: str, examples: Examples) -> int:
        examples.check()
        job = TrainingJob(
            traits=tuple(_column_name(criterion.title) for criterion in examples.learned),
            scales=tuple(criterion.scale for criterion in examples.learned),
            has_writers=bool(examples.writers),
            has_prompts=bool(examples.prompts),
            left_out=tuple(examples.left_out),
        )
        columns = {"text": examples.texts, WRITER: examples.writers, PROMPT: examples.prompts}
        columns = {name: cells for name, cells in columns.items() if cells}
        with self._lock:
            number = self._scorers.add(name, job)
            cells = [*columns.values(), *map(_cells, examples.learned)]
            rows = ([column[at] for column in cells] for at in examples.used)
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
            jobs = {one.id: one.job for one in self._scorers.all() if one.job}
            if not jobs or self._running or self._is_stopped:
                return
            number = min(jobs)
            work = self._work(number)
            work.mkdir(parents=True, exist_ok=True)
            _remove(work / RUN)
            self._running = _Running(number, _started(jobs[number], work), Event())
            self._round = 0
            Thread(target=self._follow, args=[self._running], daemon=True).start()

    def _follow(self, running: _Running) -> None:
        try:
            error = self._read_messages(running.process)
        finally:
            running.has_ended.set()
        with self._lock:
            if self._running is running and not self._is_stopped:
                self._running = None
                self._end(running.number, error)
                self._start_next()

    def _read_messages(self, process: "subprocess.Popen[bytes]") -> str | None:
        """Until the process ends. Gives the reason if it has failed."""
        error = _STOPPED
        with process:
            for line in filterfalse(bytes.isspace, process.stdout or ()):
                message = msgspec.json.decode(line, type=Message)
                if message.error:
                    # The teacher has never seen that file.
                    error = message.error.removeprefix(ESSAYS).lstrip(":, ")
                else:
                    self._round = message.round
        return error if process.returncode else None

    def _end(self, number: int, error: str | None) -> None:
        """Only the scorer is kept, so that no copy of the essays stays behind."""
        work = self._work(number)
        if not error:
            try:
                write_bytes(work.with_suffix(".h5"), (work / RUN / "scorer.h5").read_bytes())
            except OutputError as unwritten:
                error = unwritten.notice.cause
        if error:
            self._scorers.end_training(number, "failed", {"error": error})
        else:
            metrics = json.loads((work / RUN / "metrics.json").read_bytes())
            self._scorers.end_training(number, "ready", outcome_of(metrics))
        _remove(work)

    def progress(self, number: int) -> dict[str, object]:
        state = self._scorers.get(number).state
        found = {"state": state, "is_running": state == "training"}
        running = self._running
        if not running or running.number != number:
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
            if self._running and self._running.number == number:
                self._kill()
            self._scorers.delete(number)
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
            running.process.kill()
            running.has_ended.wait()


def _cells(criterion: Criterion) -> list[object]:
    scale = criterion.scale
    marks = criterion.marks.tolist()
    return [None if math.isnan(mark) else scale.level(mark) if scale.levels else mark for mark in marks]


def _column_name(trait: str) -> str:
    name = " ".join(trait.split())
    return f"{name} score" if name.lower() in _TAKEN_NAMES else name


def _started(job: TrainingJob, folder: Path) -> "subprocess.Popen[bytes]":
    # It must find this very package, though it works in another folder.
    paths = filter(None, (str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH")))
    process = subprocess.Popen(
        [sys.executable, "-m", "nea_disco.cli.child"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # Ctrl+C must reach only the app, or it would count as a failure. The first setting sees to that on Linux and
        # macOS, and the second on Windows.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    assert process.stdin is not None
    with process.stdin as job_input:
        job_input.write(msgspec.json.encode(job))
    return process


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
