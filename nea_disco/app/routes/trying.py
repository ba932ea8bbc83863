"""Trying one essay. Each result has an address, so that the browser's Back button works."""

import secrets
from threading import Lock
from typing import NamedTuple

from cachetools import TTLCache
from fastapi import APIRouter, Request, Response

from nea_disco.app.routes.web import Form, Own, go_to, page, task_in, text_in
from nea_disco.app.scorings import context_of
from nea_disco.errors import InputError
from nea_disco.features.language_model.store import own_store
from nea_disco.feedback.overview import Class, Student
from nea_disco.feedback.settings import Settings, Task
from nea_disco.io.cells import document_of

router = APIRouter()
_MOST_TRIES = 100
_SECONDS_KEPT = 2 * 3600


class Typed(NamedTuple):
    essay: str = ""
    prompt: str = ""
    model: str = ""
    before: str = ""
    task: Task | None = None


class Tries:
    """What was typed lately. It is only ever in memory."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._typed: TTLCache[str, Typed] = TTLCache(_MOST_TRIES, _SECONDS_KEPT)

    def add(self, typed: Typed) -> str:
        key = secrets.token_hex(16)
        with self._lock:
            self._typed[key] = typed
        return key

    def get(self, key: str) -> Typed | None:
        with self._lock:
            return self._typed.get(key)


def _page(workspace: Own, status: int, typed: Typed, **values: object) -> Response:
    usual = {"student": None, "error": None, "awaits_download": False}
    return page("try.html", status, models=workspace.models.titles(), typed=typed, **(usual | values))


@router.get("/try")
def try_form(workspace: Own) -> Response:
    return _page(workspace, 200, Typed())


@router.post("/try")
def try_essay(request: Request, form: Form) -> Response:
    essay, prompt, model, before = (text_in(form, name) for name in ("essay", "prompt", "model", "before"))
    typed = Typed(essay, prompt, model, before, task_in(form))
    return go_to(f"/try/{request.app.state.tries.add(typed)}")


@router.get("/try/{key}")
def result(workspace: Own, request: Request, key: str) -> Response:
    typed = request.app.state.tries.get(key)
    if typed is None:
        return _page(workspace, 404, Typed(), error="That essay has been forgotten. Paste it in again.")
    if workspace.models.awaits_download(typed.model):
        return _page(workspace, 409, typed, awaits_download=True)
    adviser = workspace.models.adviser(typed.model)
    try:
        context = context_of(adviser.scorer, typed.prompt)
    except InputError as error:
        return _page(workspace, 422, typed, error=error.notice.cause)
    texts = list(dict.fromkeys([typed.essay, typed.before or typed.essay]))
    with own_store():
        found = adviser.advise(list(map(document_of, texts)), [context] * len(texts), Settings(typed.task))
    student, *earlier = (Student("", feedback) for feedback, _ in found)
    if earlier:
        student = student.following(earlier[0])
    scorer = workspace.scorers.named(typed.model)
    return _page(workspace, 200, typed, student=student, group=Class.of("", "", [student]), scorer=scorer)
