"""The first page, trying one essay, getting the large scorers, and signing in."""

from fastapi import APIRouter, Request, Response

from nea_disco.app.guard import COOKIE, SIGN_IN, is_token
from nea_disco.app.web import Form, Own, context_of, go_to, page, text_in
from nea_disco.errors import InputError
from nea_disco.features.language_model.cache import is_converted, roberta_base
from nea_disco.features.language_model.sources import DOWNLOAD_MEGABYTES
from nea_disco.features.language_model.store import own_store
from nea_disco.feedback.overview import Class, Student
from nea_disco.io.cells import document_of

router = APIRouter()


@router.get("/")
def home(workspace: Own, model: str = "") -> Response:
    return page("home.html", assignments=workspace.database.assignments(), models=workspace.models(), chosen=model)


@router.get("/try")
def try_form(workspace: Own) -> Response:
    return page(
        "try.html", models=workspace.models(), typed={"essay": "", "prompt": "", "model": ""}, student=None, error=None
    )


@router.post("/try")
def try_essay(workspace: Own, form: Form) -> Response:
    """Nothing is stored: the form carries the draft before."""
    typed = {name: text_in(form, name) for name in ("essay", "prompt", "model", "before")}
    values = {"models": workspace.models(), "typed": typed}
    if workspace.awaits_download(typed["model"]):
        return page("try.html", 409, student=None, error=None, awaits_download=True, **values)
    adviser = workspace.adviser(typed["model"])
    try:
        context = context_of(adviser.scorer, typed["prompt"])
    except InputError as error:
        return page("try.html", 422, student=None, error=str(error), **values)
    texts = list(dict.fromkeys([typed["essay"], typed["before"] or typed["essay"]]))
    with own_store():
        (feedback, _), *earlier = adviser.advise(list(map(document_of, texts)), [context] * len(texts))
    student = Student("", feedback, before=earlier[0][0] if earlier else None)
    return page("try.html", student=student, group=Class.of("", "", [student]), error=None, **values)


@router.get("/large-scorers")
def large_scorers(workspace: Own) -> Response:
    is_ready = is_converted(roberta_base())
    return page("large_scorers.html", download=workspace.download, is_ready=is_ready, megabytes=DOWNLOAD_MEGABYTES)


@router.post("/large-scorers")
def download_language_model(workspace: Own) -> Response:
    workspace.download.start()
    return go_to("/large-scorers")


@router.get("/large-scorers/progress")
def download_progress(workspace: Own) -> dict[str, object]:
    return {"is_running": workspace.download.is_running}


@router.get(SIGN_IN)
def sign_in_form() -> Response:
    return page("sign_in.html", is_wrong=False)


@router.post(SIGN_IN)
def sign_in(request: Request, form: Form) -> Response:
    token = request.app.state.token
    if token and not is_token(text_in(form, "token"), token):
        return page("sign_in.html", 401, is_wrong=True)
    response = go_to("/")
    response.set_cookie(COOKIE, token or "", httponly=True, samesite="strict")
    return response
