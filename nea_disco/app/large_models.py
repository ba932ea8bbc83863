"""The slow work of the large scorers, which goes on behind the pages: their download, and the scoring of a class."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Lock, Thread

from nea_disco.errors import NeaDiscoError
from nea_disco.features.corpus import analyse
from nea_disco.features.language_model.cache import network_of, roberta_base
from nea_disco.features.language_model.states import states_of
from nea_disco.model_file.contents import ModelFile
from nea_disco.text.document import Document

# Between two reports of progress.
_ESSAYS_A_STEP = 4
_UNKNOWN_FAULT = "It stopped for a reason that the app's window may show."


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
                Thread(target=self._fetch, daemon=True).start()

    def _fetch(self) -> None:
        self.fault = _UNKNOWN_FAULT
        try:
            network_of(roberta_base())
            self.fault = None
        except NeaDiscoError as error:
            self.fault = str(error)
        finally:
            self.is_running = False


@dataclass(eq=False)
class _Scoring:
    assignment: int
    essays: int
    done: int = 0
    is_cancelled: bool = False


class Scorings:
    """Classes wait their turn, since the language model uses every core."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)
        self._unfinished: list[_Scoring] = []
        self._faults: dict[int, str] = {}

    def start(
        self, assignment: int, model: ModelFile, documents: Sequence[Document], add: Callable[[], object]
    ) -> None:
        """`add` scores and stores the essays. It is called once their states are known, and so is quick."""
        readable = [document for document in documents if document.text]
        scoring = _Scoring(assignment, len(readable))
        self._unfinished.append(scoring)
        self._faults.pop(assignment, None)
        self._pool.submit(self._score, scoring, model, readable, add)

    def _score(
        self, scoring: _Scoring, model: ModelFile, documents: Sequence[Document], add: Callable[[], object]
    ) -> None:
        try:
            while scoring.done < scoring.essays and not scoring.is_cancelled:
                step = documents[scoring.done : scoring.done + _ESSAYS_A_STEP]
                for language_model in model.language_models:
                    states_of(language_model, analyse(step), step)
                scoring.done += len(step)
            if not scoring.is_cancelled:
                add()
        # No request is there to fail, so the assignment's page must tell of any fault.
        except Exception as error:
            cause = str(error) if isinstance(error, NeaDiscoError) else f"The scoring failed ({type(error).__name__})."
            self._faults[scoring.assignment] = cause
        finally:
            self._unfinished.remove(scoring)

    def progress(self, assignment: int) -> dict[str, object]:
        own = [one for one in self._unfinished if one.assignment == assignment and not one.is_cancelled]
        done = sum(one.done for one in own)
        essays = sum(one.essays for one in own)
        return {"is_running": bool(own), "share": done / (essays + 1), "stage": f"{done:,} of {essays:,} essays read."}

    def fault_of(self, assignment: int) -> str | None:
        return self._faults.get(assignment)

    def cancel(self, assignment: int) -> None:
        self._faults.pop(assignment, None)
        for scoring in list(self._unfinished):
            scoring.is_cancelled |= scoring.assignment == assignment

    def stop(self) -> None:
        for scoring in list(self._unfinished):
            scoring.is_cancelled = True
        self._pool.shutdown()
