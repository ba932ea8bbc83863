"""The scoring of the drafts that wait for it, behind the pages. They are stored first, so a crash loses none."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from threading import Event, Lock, Thread

from nea_disco.app.store.assignments import Assignment, Assignments
from nea_disco.app.store.records import Draft
from nea_disco.app.store.students import Scored, Students
from nea_disco.errors import InputError, NeaDiscoError
from nea_disco.features.corpus import analyse
from nea_disco.features.language_model.states import states_of
from nea_disco.features.language_model.store import own_store
from nea_disco.feedback.adviser import Adviser
from nea_disco.io.cells import document_of
from nea_disco.proofreading.mistake import Mistake
from nea_disco.scoring.predictor import Context, ScorerPredictor

# Between two reports of progress.
_ESSAYS_A_STEP = 4


@dataclass(eq=False)
class _Scoring:
    essays: int = 0
    done: int = 0
    is_stopped: bool = False
    ended: Event = field(default_factory=Event)


class Scorings:
    """An assignment has at most one, which goes on until none of its drafts waits."""

    def __init__(self, assignments: Assignments, students: Students, adviser_of: Callable[[str], Adviser]) -> None:
        self._assignments = assignments
        self._students = students
        self._adviser_of = adviser_of
        self._lock = Lock()
        # The language model uses every core, so classes take turns with it.
        self._language_model = Lock()
        self._running: dict[int, _Scoring] = {}
        self._faults: dict[int, str] = {}

    def waiting(self, assignment: Assignment) -> list[Draft]:
        drafts = (draft for student in self._students.of(assignment.id) for draft in student.drafts)
        return [draft for draft in drafts if draft.revision != assignment.revision]

    def start(self, assignment: int) -> Event:
        """The event is set when the scoring has ended."""
        with self._lock:
            self._faults.pop(assignment, None)
            if assignment not in self._running:
                self._running[assignment] = _Scoring()
                Thread(target=self._score_all, args=[assignment, self._running[assignment]], daemon=True).start()
            return self._running[assignment].ended

    def _score_all(self, number: int, scoring: _Scoring) -> None:
        try:
            while True:
                with self._lock:
                    assignment = self._assignments.get(number)
                    drafts = self.waiting(assignment)
                    if scoring.is_stopped or not drafts:
                        self._forget(number, scoring)
                        return
                self._score(assignment, drafts, scoring)
        except Exception as error:
            with self._lock:
                if not scoring.is_stopped:
                    self._faults[number] = in_words(error)
                self._forget(number, scoring)
        finally:
            scoring.ended.set()

    def _forget(self, number: int, scoring: _Scoring) -> None:
        if self._running.get(number) is scoring:
            del self._running[number]

    def _score(self, assignment: Assignment, drafts: list[Draft], scoring: _Scoring) -> None:
        """The language model's work comes first, a few essays at a time, since it takes nearly all the time."""
        adviser = self._adviser_of(assignment.model)
        model = adviser.scorer.model
        documents = [draft.hand_in.document for draft in drafts]
        mistakes = list[list[Mistake]]()
        scoring.done = 0
        scoring.essays = len(documents)
        with own_store():
            while scoring.done < len(documents) and not scoring.is_stopped:
                step = documents[scoring.done : scoring.done + _ESSAYS_A_STEP]
                written = [document for document in step if document.text]
                with self._language_model if model.language_models else nullcontext():
                    if written:
                        for language_model in model.language_models:
                            states_of(language_model, analyse(written), written)
                    mistakes += adviser.finder.find(step)
                scoring.done += len(step)
            if scoring.is_stopped:
                return
            predictions = adviser.predict(documents, [context_of(adviser.scorer, assignment.prompt)] * len(documents))
            found = zip(drafts, adviser.whole_feedback(predictions, mistakes), predictions, strict=True)
        scored = (Scored(draft.id, feedback, prediction.signature) for draft, feedback, prediction in found)
        self._students.set_feedback(scored, model.fingerprint, assignment.revision)

    def progress(self, assignment: int) -> dict[str, object]:
        scoring = self._running.get(assignment)
        if scoring is None:
            return {"is_running": False, "fault": self._faults.get(assignment)}
        stage = f"{scoring.done:,} of {scoring.essays:,} essays read." if scoring.essays else "Starting."
        return {"is_running": True, "share": scoring.done / (scoring.essays + 1), "stage": stage}

    def cancel(self, assignment: int) -> Event | None:
        with self._lock:
            scoring = self._running.pop(assignment, None)
            if scoring is None:
                return None
            scoring.is_stopped = True
            return scoring.ended

    def stop(self) -> None:
        for ended in [self.cancel(assignment) for assignment in list(self._running)]:
            if ended:
                ended.wait()


def context_of(scorer: ScorerPredictor, prompt: str) -> Context:
    if scorer.spec.scales.column:
        raise InputError("This scorer has a scale for each prompt, which the web app cannot choose among.")
    cleaned = document_of(prompt).text
    if not cleaned and scorer.spec.uses_prompts:
        raise InputError("This scorer reads the question. Type in the question that the essay answers.")
    return Context(cleaned)


def in_words(error: Exception) -> str:
    """No request is there to fail, so a page must tell of any fault."""
    return error.notice.cause if isinstance(error, NeaDiscoError) else f"It failed with {type(error).__name__}."
