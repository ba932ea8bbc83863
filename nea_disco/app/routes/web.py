"""What the web app's routes share."""

import secrets
from collections.abc import AsyncIterator, Callable
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from starlette.datastructures import FormData, UploadFile

from nea_disco.app.guard import BODY_BYTES, has_token
from nea_disco.app.intake import reading
from nea_disco.app.workspace import Workspace
from nea_disco.errors import InputError
from nea_disco.feedback.pages import environment, file_names
from nea_disco.feedback.settings import Task
from nea_disco.io import limits
from nea_disco.report.page import rendered


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace  # type: ignore[no-any-return]


async def _form(request: Request) -> AsyncIterator[FormData]:
    most = 3 * reading.MOST_ESSAYS
    async with request.form(max_files=most, max_fields=most, max_part_size=BODY_BYTES) as form:
        yield form


Own = Annotated[Workspace, Depends(_workspace)]
Form = Annotated[FormData, Depends(_form)]
Choices = Annotated[reading.Choices, Depends()]


def text_in(form: FormData, name: str) -> str:
    """With plain line ends, as it was typed."""
    value = form.get(name, "")
    if not isinstance(value, str) or len(value) > limits.ESSAY_CHARACTERS:
        raise InputError(f"The {name} must be a text of {limits.ESSAY_CHARACTERS:,} characters at most.")
    return value.replace("\r\n", "\n").strip()


def task_in(form: FormData) -> Task | None:
    return next((task for task in Task if task == form.get("task")), None)


def uploaded(workspace: Workspace, owner: str, form: FormData) -> str:
    """Keeps the form's files until they are confirmed, and gives their token."""
    files = ((one.filename or "", one.file) for one in form.getlist("files") if isinstance(one, UploadFile))
    return workspace.uploads.add(owner, files)


def done_once(workspace: Workspace, form: FormData, work: Callable[[], str]) -> RedirectResponse:
    """Each showing of a form has its own `once` field, so the same fields again are a second press of its button."""
    fields = hash(tuple(form.multi_items()))
    return go_to(workspace.once.do(fields, work) if "once" in form else work())


def page(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    shared = {"once": secrets.token_hex(8), "can_sign_out": has_token.get()}
    return HTMLResponse(rendered(environment("nea_disco.app"), template, **shared, **values), status)


def go_to(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def download(content: bytes, title: str, suffix: str) -> Response:
    name = quote(next(file_names([title])) + suffix)
    return Response(
        content,
        headers={"content-disposition": f"attachment; filename*=UTF-8''{name}"},
        media_type="application/octet-stream",
    )
