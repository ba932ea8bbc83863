"""Putting the app together, and serving it."""

import errno
import os
import re
import socket
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from nea_disco import __version__
from nea_disco.app import service
from nea_disco.app.batching import Batcher
from nea_disco.app.guard import Guard, is_loopback, refusal
from nea_disco.app.intake.reading import is_for_the_log
from nea_disco.app.models import Unavailable
from nea_disco.app.routes import assignments, drafts, home, scorers, settings, sign_in, trying, uploads
from nea_disco.app.routes.web import page
from nea_disco.app.store.database import NotFound
from nea_disco.app.workspace import Workspace
from nea_disco.config import LANGUAGE_MODEL_FOLDER, PathLike
from nea_disco.errors import ConfigError, NeaDiscoError, OutputError, on_command_line
from nea_disco.features.language_model.cache import language_model_of
from nea_disco.progress import log

# FastAPI would report requests and their errors to any collector that the environment names.
_NO_TELEMETRY: Any = dict.fromkeys(("auto_configure", "tracing", "metrics", "logs"), False)
_TOKEN = re.compile(r"[\w.~+/=-]{16,}", re.ASCII)


def application(workspace: Workspace, token: str | None = None) -> FastAPI:
    # The usual pages of documentation would fetch their scripts from the internet.
    app = FastAPI(title="nea-disco", version=__version__, docs_url=None, redoc_url=None, telemetry=_NO_TELEMETRY)
    app.state.workspace = workspace
    app.state.batcher = Batcher()
    app.state.token = token
    app.state.tries = trying.Tries()
    app.include_router(service.router)
    for module in (home, sign_in, trying, assignments, settings, uploads, drafts, scorers):
        app.include_router(module.router, include_in_schema=False)
    for kind in (NeaDiscoError, HTTPException, RequestValidationError, OSError):
        app.add_exception_handler(kind, _failed)
    app.add_middleware(Guard, token=token)
    log.addFilter(is_for_the_log)
    return app


async def _failed(request: Request, error: Exception) -> Response:
    """The cause is named, but nothing of the request is repeated."""
    status = 404 if isinstance(error, NotFound) else 507 if isinstance(error, OutputError) else 422
    cause = str(error)
    if isinstance(error, Unavailable):
        status = 409
    elif isinstance(error, HTTPException):
        status = error.status_code
        cause = error.detail
    elif isinstance(error, OSError):
        status = 507
        cause = f"The workspace could not be used: {error.strerror}."
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part:.60}" for part in first["loc"][1:4]).lstrip(
            "."
        )
        cause = f"{place or 'the body'}: {first['msg']}."
        if first["type"] == "json_invalid" or isinstance(error.body, bytes):
            where = f", at character {place[1:-1]}" if place else ""
            cause = f"the body is not valid JSON{where}, or its Content-Type is not application/json."
        status = 413 if first["type"] in ("string_too_long", "too_long") else 422
    if request.url.path.startswith(("/v1/", "/health")):
        return refusal(status, cause)
    if isinstance(error, NeaDiscoError):
        cause = error.notice.cause
    return page("error.html", status, cause="There is no such page." if cause == "Not Found" else cause)


def serve(folder: Path, model: PathLike | None, host: str, port: int, token: str | None, opens_browser: bool) -> None:
    """Until it is interrupted."""
    if token is None and not is_loopback(host):
        raise ConfigError(f"--host {host} lets other computers reach the essays. Set NEA_DISCO_TOKEN, or give --token.")
    if token is not None and not _TOKEN.fullmatch(token):
        raise ConfigError("the token must be 16 or more letters, digits and marks such as - and _, with no spaces.")
    if os.environ.get(LANGUAGE_MODEL_FOLDER):
        # So a wrong folder shows now, and no request has to wait for its conversion.
        language_model_of(os.environ[LANGUAGE_MODEL_FOLDER])
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            advice = "If nea-disco is running in another terminal, use that one. Otherwise give another --port."
            raise ConfigError(f"cannot listen on port {port}, which is already in use. {advice}") from None
        raise ConfigError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Give another --port or --host."
        ) from None
    # Its connections inherit this, without which each small answer would wait for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, closing(Workspace(folder, model)) as workspace:
        workspace.models.adviser(workspace.models.chosen or "language")
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        url = f"http://{shown}:{listener.getsockname()[1]}/"
        app = application(workspace, token)
        print(f"nea-disco is at {url}\nYour work is kept in {folder}. Press Ctrl+C to stop.", flush=True)
        if opens_browser:
            Thread(target=webbrowser.open, args=[url], daemon=True).start()
        on_command_line.set(False)
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
