"""What every request passes first: its host, its origin, its token, its size, and the server's load."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nea_disco.feedback.pages import POLICY

BODY_BYTES, UPLOAD_BYTES = 10 * 10**6, 200 * 10**6
# Of the requests that bring work, no more are let in at once.
MOST_REQUESTS, MOST_BYTES = 256, 4 * BODY_BYTES
COOKIE, SIGN_IN = "nea-disco-token", "/sign-in"
_HEADERS = {
    "content-security-policy": f"{POLICY}; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_token(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode(errors="replace"))


def refusal(status: int, cause: str, **headers: str) -> Response:
    return JSONResponse({"detail": cause}, status, {name.replace("_", "-"): value for name, value in headers.items()})


class Guard:
    """Without a `token`, only this computer's own names are served, so that no web site can lend the server its own."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token, self._requests, self._bytes = app, token, 0, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, received = HTTPConnection(scope), 0
        is_upload = scope["path"].endswith("/uploads")
        most, stated = UPLOAD_BYTES if is_upload else BODY_BYTES, request.headers.get("content-length", "")
        too_large = f"The request is larger than the limit of {most // 10**6} MB. Send it in parts."
        size, is_work = int(stated) if stated.isdecimal() else most, scope["method"] == "POST"

        async def capped() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > most:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # An upload waits on the disk.
        held = size * (is_work and not is_upload)
        refused = self._stranger(request) or (refusal(413, too_large) if size > most else None)
        if not refused and is_work and (self._requests >= MOST_REQUESTS or self._bytes + held > MOST_BYTES):
            refused = refusal(503, "The server is busy. Try again in a moment.", Retry_After="1")
        if refused:
            await refused(scope, receive, with_headers)
            return
        self._requests, self._bytes = self._requests + is_work, self._bytes + held
        try:
            await self._app(scope, capped, with_headers)
        finally:
            self._requests, self._bytes = self._requests - is_work, self._bytes - held

    def _stranger(self, request: HTTPConnection) -> Response | None:
        host, origin, path = request.headers.get("host", ""), request.headers.get("origin"), request.scope["path"]
        try:
            is_own = "@" not in host and is_loopback(urlsplit(f"//{host}").hostname)
        except ValueError:
            is_own = False
        if not (is_own or self._token):
            return refusal(403, "The Host header is not this computer's. Use 127.0.0.1 or localhost.")
        is_from_elsewhere = request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if origin not in (None, f"http://{host}", f"https://{host}") or (
            is_from_elsewhere and request.scope["method"] != "GET"
        ):
            return refusal(403, "The Origin is another site, whose pages may not use this server.")
        if not self._token or path in ("/health", SIGN_IN):
            return None
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if is_token(bearer if scheme.lower() == "bearer" else request.cookies.get(COOKIE, ""), self._token):
            return None
        if "text/html" in request.headers.get("accept", "") and not path.startswith("/v1/"):
            return RedirectResponse(SIGN_IN, 303)
        return refusal(
            401, 'The token is missing or wrong. Send it as "Authorization: Bearer TOKEN".', WWW_Authenticate="Bearer"
        )
