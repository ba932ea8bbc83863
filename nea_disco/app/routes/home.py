"""The first page, and getting the large scorers."""

from fastapi import APIRouter, Response

from nea_disco.app.routes.web import Own, go_to, page
from nea_disco.features.language_model.cache import is_converted, roberta_base
from nea_disco.features.language_model.sources import DOWNLOAD_MEGABYTES

router = APIRouter()


@router.get("/")
def home(workspace: Own, model: str = "") -> Response:
    return page("home.html", assignments=workspace.assignments.all(), models=workspace.models.titles(), chosen=model)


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
