"""The slow work of the large scorers, which goes on behind the pages: their download, and the scoring of a class."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock, Thread
from uuid import uuid4

import msgspec

from nea_disco.errors import NeaDiscoError
from nea_disco.features.corpus import analyse
from nea_disco.features.language_model.cache import network_of, roberta_base
from nea_disco.features.language_model.states import states_of
from nea_disco.features.language_model.store import own_store
from nea_disco.io.output.files import write_bytes
from nea_disco.model_file.contents import ModelFile
from nea_disco.text.document import Document

# Between two reports of progress.
_ESSAYS_A_STEP = 4


class Download:
    """Of the language model that the shipped large scorers read. Only a teacher's say starts it."""

    def __init__(self) -> None:
        self.is_running = False
        self.fault: str | None = None
        self._lock = Lock()

    def start(self) -> None:
        with self._lock:
            if not self.is_running:
                self.is_running = True
                self.fault = None
                Thread(target=self._fetch, daemon=True).start()

    def _fetch(self) -> None:
        try:
            network_of(roberta_base())
        except Exception as error:
            self.fault = _in_words(error)
        finally:
            self.is_running = False


@dataclass
class NotAdded:
    """Essays that the teacher confirmed, and that are not in their assignment."""

    students: list[str]
    cause: str = "The app was closed before the scoring ended."


@dataclass(eq=False)
class _Scoring:
    """Its `note` is a file that holds a `NotAdded` until the essays are stored, and so tells of a crash too."""

    note: Path
    students: list[str]
    documents: Sequence[Document]
    done: int = 0
    is_stopped: bool = False


class Scorings:
    """Classes wait their turn, since the language model uses every core. Their notes lie among the `uploads`."""

    def __init__(self, uploads: Path) -> None:
        self._uploads = uploads
        self._pool = ThreadPoolExecutor(1)
        self._unfinished: list[_Scoring] = []

    def start(
        self, assignment: int, model: ModelFile, students: Sequence[tuple[str, Document]], add: Callable[[], object]
    ) -> None:
        """`add` scores and stores the essays. It is called once their states are known, and so is quick."""
        scoring = _Scoring(
            note=self._folder(assignment) / f"{uuid4().hex}.json",
            students=[name for name, _ in students],
            documents=[document for _, document in students if document.text],
        )
        write_bytes(scoring.note, msgspec.json.encode(NotAdded(scoring.students)))
        self._unfinished.append(scoring)
        self._pool.submit(self._score, scoring, model, add)

    def _score(self, scoring: _Scoring, model: ModelFile, add: Callable[[], object]) -> None:
        try:
            with own_store():
                while scoring.done < len(scoring.documents) and not scoring.is_stopped:
                    step = scoring.documents[scoring.done : scoring.done + _ESSAYS_A_STEP]
                    for language_model in model.language_models:
                        states_of(language_model, analyse(step), step)
                    scoring.done += len(step)
                if not scoring.is_stopped:
                    add()
                    scoring.note.unlink(missing_ok=True)
        except Exception as error:
            if not scoring.is_stopped:
                write_bytes(scoring.note, msgspec.json.encode(NotAdded(scoring.students, _in_words(error))))
        finally:
            self._unfinished.remove(scoring)

    def _folder(self, assignment: int) -> Path:
        return self._uploads / f"assignment-{assignment}"

    def _running(self, assignment: int) -> list[_Scoring]:
        folder = self._folder(assignment)
        return [one for one in list(self._unfinished) if one.note.parent == folder and not one.is_stopped]

    def progress(self, assignment: int) -> dict[str, object]:
        own = self._running(assignment)
        done = sum(one.done for one in own)
        essays = sum(len(one.documents) for one in own)
        return {"is_running": bool(own), "share": done / (essays + 1), "stage": f"{done:,} of {essays:,} essays read."}

    def _failed(self, assignment: int) -> list[Path]:
        running = {one.note for one in self._running(assignment)}
        return sorted(set(self._folder(assignment).glob("*.json")) - running)

    def not_added(self, assignment: int) -> Iterator[NotAdded]:
        for note in self._failed(assignment):
            with suppress(OSError, msgspec.DecodeError):
                yield msgspec.json.decode(note.read_bytes(), type=NotAdded)

    def dismiss(self, assignment: int) -> None:
        for note in self._failed(assignment):
            note.unlink(missing_ok=True)

    def cancel(self, assignment: int) -> None:
        for scoring in self._running(assignment):
            scoring.is_stopped = True
            scoring.note.unlink(missing_ok=True)

    def stop(self) -> None:
        for scoring in list(self._unfinished):
            scoring.is_stopped = True
        self._pool.shutdown()


def _in_words(error: Exception) -> str:
    """No request is there to fail, so a page must tell of any fault."""
    return str(error) if isinstance(error, NeaDiscoError) else f"It failed with {type(error).__name__}."
